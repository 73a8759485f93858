"""The files that declare a Node.js workspace's packages, without anything that would run its code."""

from __future__ import annotations

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from typing import Any

from truegreen.languages.environments.base import Declarations, without_credentials
from truegreen.languages.external.tools import digest
from truegreen.languages.paths import below, folder_of, join, within
from truegreen.languages.splicing import Manifest
from truegreen.workspace import Store, Tree
from truegreen.workspace.names import parents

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
_RUNS_CODE = re.compile(r"^(yarnPath|plugins|configDependencies):.*(\n[ -].*)*", re.MULTILINE)
_RUNNER_OR_PLUGIN = re.compile(
    r"(vitest|jest|mocha|chai)(-.*)?|@(vitest|jest)/.*|(ts|babel)-jest|ava|tape?|uvu|expect|tsx|ts-node"
)
_ELSEWHERE = re.compile(r"://|^(npm|git|github|gitlab|bitbucket):|^git@|^[\w-]+/[\w.-]+(#.*)?$")
_DOWNLOAD = re.compile(
    r"""\b(?:resolved|tarball|repo|resolution)"?:? "?(?:@?[\w./-]+@)?([\w+]+://[^\s",}]+)"""
)
_PNPM_PACKAGE = re.compile(r"^  '?/?((?:@[\w.-]+/)?[\w.-]+)[@/](\d[\w.+-]*?)(?:[(_].*)?'?:", re.MULTILINE)
_YARN_PACKAGE = re.compile(
    r'^"?((?:@[\w.-]+/)?[\w.-]+)@(?!workspace:).*:\n  version:? "?([^"\s]+)', re.MULTILINE
)
_TOKEN = re.compile(r"(?i)(?:(?<=auth)|(?<=token)|(?<=password)|(?<=ident))\s*[=:].*")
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
        table = _PACKAGE.read(content)
        packages = table.get("packages") or {
            f"node_modules/{k}": v for k, v in table.get("dependencies", {}).items()
        }
        pairs = [
            (place.rpartition("node_modules/")[2], str(entry["version"]))
            for place, entry in packages.items()
            if "node_modules/" in place and isinstance(entry, dict) and "version" in entry
        ]
    else:
        pairs = (_YARN_PACKAGE if path.endswith("yarn.lock") else _PNPM_PACKAGE).findall(text)
    versions = defaultdict(set)
    for name, version in pairs:
        versions[name].add(version)
    return {name: frozenset(found) for name, found in versions.items()}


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
        named = self._named_manager.partition("@")[0]
        return (
            LOCKS[below(self._root, self.lock)]
            if self.lock
            else named
            if named in ("pnpm", "yarn")
            else "npm"
        )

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
        ranges = defaultdict(set)
        for _, name, wanted, _ in self.requirements():
            ranges[name].add(wanted)
        direct = {name: " or ".join(sorted(found)) for name, found in ranges.items()}
        locked = locked_versions(self.lock, self._read(self.lock)) if self.lock else {}
        sensitive = [
            f"Test runner or plugin: {name} {', '.join(sorted(locked.get(name, [wanted])))}"
            for name, wanted in sorted(direct.items())
            if _RUNNER_OR_PLUGIN.fullmatch(name)
        ]
        replaced = [
            json.dumps([m.get(key) for key in ("overrides", "resolutions", "pnpm")])
            for m in self.manifests.values()
        ]
        values = [*direct.items(), *re.findall(r'"([^"]+)": "([^"]+)"', " ".join(replaced))]
        sensitive += [f"From a URL: {name} {wanted}" for name, wanted in values if _ELSEWHERE.search(wanted)]
        sensitive += sorted(map(_origin, _DOWNLOAD.findall(self._lock_text)))
        sensitive += [
            f"{path}: {_TOKEN.sub('=...', line.strip())}"
            for path, text in self._settings.items()
            for line in text.splitlines()
            if re.match(r"\s*[^\s#;]", line) and ("://" in line or not path.endswith("workspace.yaml"))
        ]
        sensitive += [f"Installs {path}" for path in self.contents if path.endswith((".patch", ".tgz"))]
        return Declarations(
            digest(self.contents, self.manager_packages),
            direct,
            locked,
            tuple(dict.fromkeys(map(without_credentials, sensitive))),
            self.lock or join(self._root, "package.json"),
        )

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


def _lists_members(store: Store, tree: Tree, folder: str) -> bool:
    listed = "workspaces" in _PACKAGE.read(store.read(tree, join(folder, "package.json")))
    return listed or b"packages:" in (store.read(tree, join(folder, "pnpm-workspace.yaml")) or b"")


def _origin(url: str) -> str:
    """A registry by its host; any other download in full."""
    registry = re.match(r"(\w+://[^/]+)/.+/-/.+\.tgz", url)
    return f"Index: {registry[1]}" if registry else f"From a URL: {url}"
