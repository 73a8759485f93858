"""The files that declare a Node.js workspace's packages, without anything that would run its code."""

from __future__ import annotations

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any

from truegreen.languages.external.tools import digest
from truegreen.languages.paths import below, folder_of, join, within
from truegreen.languages.splicing import Manifest, lookup
from truegreen.suite.environments.base import Declarations, without_credentials
from truegreen.workspace import Store, Tree
from truegreen.workspace.names import listed, parents

LOCKS = {
    "pnpm-lock.yaml": "pnpm",
    "yarn.lock": "yarn",
    "npm-shrinkwrap.json": "npm",
    "package-lock.json": "npm",
}
SECTIONS = ("dependencies", "devDependencies", "optionalDependencies", "peerDependencies")

_PACKAGE = Manifest("package.json", harness=())
_KEPT_KEYS = re.compile(
    r"name|version|private|bin|workspaces|overrides|resolutions|pnpm|\w*[dD]ependencies\w*"
)
_SETTINGS = (".npmrc", ".yarnrc", ".yarnrc.yml", "pnpm-workspace.yaml")
_RUNS_CODE = re.compile(r"""^["']?(yarnPath|plugins|configDependencies)["']? *:.*(\n[ -].*)*""", re.MULTILINE)
_RUNNER_OR_PLUGIN = re.compile(
    r"(vitest|jest|mocha|chai)(-.*)?|@(vitest|jest)/.*|(ts|babel)-jest|ava|tape?|uvu|expect|tsx|ts-node"
)
# Any protocol but those of the repository's own packages, and the short forms of git hosts.
_ELSEWHERE = re.compile(
    r"://|^\s*(?!(workspace|catalog|file|link|portal):)[\w+@.-]+:|^\s*[\w-]+/[\w.-]+(#.*)?$"
)
_YAML_PAIR = re.compile(r"""^ +["']?([^\s"']+)["']? *: +["']?([^\s"'#][^\r\n"']*)""", re.MULTILINE)
_LAST_NAME = re.compile(r"^(?:.*?[>/])??((?:@[\w.-]+/)?[\w.-]+)(?:@[^/]*)?$")  # of `a>b@1` or `**/@a/b`
_DOWNLOAD = re.compile(
    r"""\b(?:resolved|tarball|repo|resolution)["']?[:\s]+["']?(?:@?[\w./-]+@)?((?:[\w+]+://|https?:)[^\s"',}]+)"""
)
_PNPM_PACKAGE = re.compile(r"^  '?/?((?:@[\w.-]+/)?[\w.-]+)[@/](\d[\w.+-]*?)(?:[(_].*)?'?:", re.MULTILINE)
_YARN_PACKAGE = re.compile(
    r'^"?((?:@[\w.-]+/)?[\w.-]+)@(?!workspace:).*:\n  version:? "?([^"\s]+)', re.MULTILINE
)
_TOKEN = re.compile(r"(?i)(?:(?<=auth)|(?<=token)|(?<=password)|(?<=ident))\s*[=:]\s*[^\s,}]*")
# The newest pnpm that reads each version of the lock.
_PNPM_FOR_LOCK = {"5": "7", "6": "8", "9": "10"}


def workspace_root(store: Store, tree: Tree, folder: str) -> str:
    """The nearest folder with a lock file or a list of workspaces, at or above a package."""
    for place in dict.fromkeys([folder, *parents(folder), ""]):
        has_lock = any(store.trees.find(tree, join(place, name)) for name in LOCKS)
        if (has_lock and place == folder) or _lists_members(store, tree, place):
            return place
    return folder


def locked_versions(path: str, content: bytes) -> dict[str, frozenset[str]]:
    text = content.decode(errors="replace").replace("\r\n", "\n")
    if path.endswith(".json"):
        entries = _npm_entries(_PACKAGE.read(content))
        pairs = [(name, str(entry["version"])) for name, entry in entries if "version" in entry]
    else:
        pairs = (_YARN_PACKAGE if path.endswith("yarn.lock") else _PNPM_PACKAGE).findall(text)
    versions = defaultdict(set)
    for name, version in pairs:
        versions[name].add(version)
    return {name: frozenset(found) for name, found in versions.items()}


def is_from_elsewhere(wanted: str) -> bool:
    """Tell whether a requirement names a URL, a repository or another package in place of a range."""
    return bool(_ELSEWHERE.search(wanted))


def requirements_in(manifest: dict[str, Any]) -> Iterator[tuple[str, str, str]]:
    """Each package with its range, and the section that names it."""
    for section in SECTIONS:
        table = manifest.get(section)
        yield from (
            ((name, str(wanted), section) for name, wanted in table.items())
            if isinstance(table, dict)
            else ()
        )


class NodeFiles:
    def __init__(self, store: Store, tree: Tree, root: str) -> None:
        self._store, self._tree, self._root = store, tree, root
        self.lock = next((path for name in LOCKS if self._read(path := join(root, name))), "")

    @cached_property
    def manifests(self) -> dict[str, dict[str, Any]]:
        """By folder."""
        paths = [join(self._root, "package.json")]
        if _lists_members(self._store, self._tree, self._root):
            paths += [
                path for path in self._below_root if _PACKAGE.is_at(path) and "node_modules/" not in path
            ]
        return {folder_of(path): _PACKAGE.read(self._read(path)) for path in paths}

    @cached_property
    def manager(self) -> str:
        if self.lock:
            return LOCKS[below(self._root, self.lock)]
        named = self._named_manager.partition("@")[0]
        return named if named in ("pnpm", "yarn") else "npm"

    @property
    def is_berry(self) -> bool:
        return self.manager == "yarn" and (
            "__metadata:" in self._lock_text or bool(re.match(r"yarn@[2-9]", self._named_manager))
        )

    @property
    def manager_packages(self) -> list[str]:
        """The versions of pnpm or Yarn to try."""
        named = re.findall(rf"^{self.manager}@(\d+\.\d+\.\d+)", self._named_manager)
        if self.manager == "pnpm":
            lock = re.search(r"^lockfileVersion: '?(\d+)", self._lock_text, re.MULTILINE)
            return [
                f"pnpm@{version}"
                for version in (*named, _PNPM_FOR_LOCK.get(lock[1] if lock else "9", "latest"))
            ]
        return [f"@yarnpkg/cli-dist@{version}" for version in (*named, "4")] if self.is_berry else ["yarn@1"]

    @cached_property
    def contents(self) -> dict[str, bytes]:
        """What the step with the network is given."""
        files = {self.lock: self._read(self.lock)} if self.lock else {}
        for folder, manifest in self.manifests.items():
            kept = {key: value for key, value in manifest.items() if _KEPT_KEYS.fullmatch(key)}
            files[join(folder, "package.json")] = json.dumps(kept).encode()
        files |= {path: text.encode() for path, text in self._settings.items()}
        # Patches to dependencies, and packages that are kept as archives.
        named = b"\n".join(files.values())
        extra = (path for path in self._below_root if path.endswith((".patch", ".tgz")))
        return files | {path: self._read(path) for path in extra if path.rpartition("/")[2].encode() in named}

    def requirements(self) -> Iterator[tuple[str, str, str, bool]]:
        """Each folder's packages, with their ranges and whether an install must have them."""
        for folder, manifest in self.manifests.items():
            for name, wanted, section in requirements_in(manifest):
                yield folder, name, wanted, section in SECTIONS[:2] and folder == self._root

    @cached_property
    def declarations(self) -> Declarations:
        direct = _by_name((name, wanted) for _, name, wanted, _ in self.requirements())
        locked = locked_versions(self.lock, self._read(self.lock)) if self.lock else {}
        replaced = _by_name((_LAST_NAME.sub(r"\1", selector), wanted) for selector, wanted in self._replaced)
        asked = [*((name, wanted) for _, name, wanted, _ in self.requirements()), *self._replaced]
        sensitive = [
            *_runners(direct, locked, replaced),
            *(f"From a URL: {name} {wanted}" for name, wanted in asked if is_from_elsewhere(wanted)),
            *sorted(self._origins),
            *(
                f"{path}: {_TOKEN.sub('=...', line.strip())}"
                for path, text in self._settings.items()
                for line in text.splitlines()
                if re.match(r"\s*[^\s#;]", line) and ("://" in line or not path.endswith("workspace.yaml"))
            ),
            *(
                f"Installs {path} ({digest(content)[:12]})"
                for path, content in self.contents.items()
                if path.endswith((".patch", ".tgz"))
            ),
        ]
        return Declarations(
            digest(self.contents, self.manager_packages),
            direct,
            locked,
            tuple(dict.fromkeys(map(without_credentials, sensitive))),
            self.lock or join(self._root, "package.json"),
            replaced,
        )

    @cached_property
    def _replaced(self) -> list[tuple[str, str]]:
        """Overrides and pnpm's catalogues: what selects a package, with the range that it then gets."""
        tables = [
            lookup(manifest, key)
            for manifest in self.manifests.values()
            for key in ("overrides", "resolutions", "pnpm.overrides", "pnpm.packageExtensions")
        ]
        workspace = self._settings.get(join(self._root, "pnpm-workspace.yaml"), "")
        return [*(pair for table in tables for pair in _leaves("", table)), *_YAML_PAIR.findall(workspace)]

    @property
    def _origins(self) -> Iterable[str]:
        if self.lock.endswith(".json"):
            return _npm_origins(self._read(self.lock))
        return map(_origin, _DOWNLOAD.findall(self._lock_text))

    @cached_property
    def _settings(self) -> dict[str, str]:
        texts = {
            path: self._read(path).decode(errors="replace")
            for path in (join(self._root, n) for n in _SETTINGS)
        }
        return {path: _RUNS_CODE.sub("", text) for path, text in texts.items() if text}

    @cached_property
    def _lock_text(self) -> str:
        return self._read(self.lock).decode(errors="replace") if self.lock else ""

    @property
    def _named_manager(self) -> str:
        return str(self.manifests[self._root].get("packageManager", ""))

    @property
    def _below_root(self) -> list[str]:
        return [path for path in self._store.files(self._tree) if within(self._root, path)]

    def _read(self, path: str) -> bytes:
        return self._store.read(self._tree, path) or b""


def _by_name(pairs: Iterable[tuple[str, str]]) -> dict[str, str]:
    ranges = defaultdict(set)
    for name, wanted in pairs:
        ranges[name].add(wanted)
    return {name: " or ".join(sorted(found)) for name, found in ranges.items()}


def _leaves(name: str, value: object) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict):
        yield from (leaf for key in value for leaf in _leaves(name if key == "." else key, value[key]))
    elif isinstance(value, str):
        yield name, value


def _runners(
    direct: dict[str, str], locked: dict[str, frozenset[str]], replaced: dict[str, str]
) -> Iterator[str]:
    """Describe each runner and plugin. A runner has dozens of parts, which share one line."""
    parts = []
    for name in filter(_RUNNER_OR_PLUGIN.fullmatch, sorted({*direct, *locked, *replaced})):
        versions = [*sorted(locked.get(name, ())), *filter(None, (direct.get(name), replaced.get(name)))]
        if name in direct or name in replaced:
            yield f"Test runner or plugin: {name} {', '.join(versions)}"
        else:
            parts.append(f"{name} {', '.join(versions)}")
    yield from [f"Parts of the test runner: {listed(parts)} ({digest(parts)[:12]})"] if parts else []


def _npm_entries(table: dict[str, Any]) -> Iterator[tuple[str, dict[str, Any]]]:
    """Yield each package of an npm lock. The first version of the format nests them."""
    is_flat = bool(table.get("packages"))
    packages = table.get("packages" if is_flat else "dependencies")
    for place, entry in packages.items() if isinstance(packages, dict) else ():
        if isinstance(entry, dict) and (not is_flat or "node_modules/" in place):
            yield place.rpartition("node_modules/")[2], entry
            yield from () if is_flat else _npm_entries(entry)


def _npm_origins(lock: bytes) -> Iterator[str]:
    """A lock can give a runner another package's archive, so a runner's URL must hold its own name."""
    for name, entry in _npm_entries(_PACKAGE.read(lock)):
        url = str(entry.get("resolved") or entry.get("version") or "")
        if is_from_elsewhere(url) and not entry.get("link"):
            stems = (name, name.rpartition("/")[2])
            archives = tuple(f"/{name}/-/{stem}-{entry.get('version')}.tgz" for stem in stems)
            is_swapped = _RUNNER_OR_PLUGIN.fullmatch(name) and not url.endswith(archives)
            yield f"From a URL: {url}" if is_swapped else _origin(url)


def _lists_members(store: Store, tree: Tree, folder: str) -> bool:
    listed = "workspaces" in _PACKAGE.read(store.read(tree, join(folder, "package.json")))
    return listed or b"packages:" in (store.read(tree, join(folder, "pnpm-workspace.yaml")) or b"")


def _origin(url: str) -> str:
    """A registry by its host; any other download in full."""
    registry = re.match(r"(\w+://[^/]+)/.+/-/.+\.tgz", url)
    return f"Index: {registry[1]}" if registry else f"From a URL: {url}"
