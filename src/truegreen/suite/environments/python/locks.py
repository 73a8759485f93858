"""Reads the versions that a lock file of uv, Poetry, PDM or Pipenv, or a pylock.toml, has fixed."""

from __future__ import annotations

import copy
import json
import re
import tomllib
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from truegreen.languages.external.tools import digest
from truegreen.languages.paths import join
from truegreen.suite.environments.python.manifests import Read
from truegreen.workspace.names import parents

NAMES = ("uv.lock", "poetry.lock", "pdm.lock", "Pipfile.lock", "pylock.toml")
_GIT_URL = re.compile(r"git\+(?P<repository>\w+://[^/]*/[^@#]*?)(\.git)?(@(?P<revision>[^#]*))?(#.*)?")


@dataclass(frozen=True)
class Lock:
    path: str = ""  # empty: the project has none
    versions: Mapping[str, frozenset[str]] = field(default_factory=dict)
    pins: tuple[str, ...] = ()  # as constraints
    urls: tuple[str, ...] = ()  # packages that come from no index, as requirements
    members: Mapping[str, str] = field(default_factory=dict)  # packages of the repository, by their folders
    commits: Mapping[str, str] = field(default_factory=dict)  # the URL of each git package's locked commit
    digest: str = ""  # of all that decides what is installed: hashes, markers, and who needs whom


@dataclass(frozen=True)
class _GitSource:
    url: str
    reference: str  # the branch, tag or commit that was asked for, if the lock says
    commit: str
    folder: str


def read_lock(read: Read, root: str, name: str) -> Lock:
    """Read the project's own lock, or that of the uv workspace which has it as a member."""
    for file in NAMES:
        if (text := read(join(root, file))) is not None:
            return parse_lock(join(root, file), text)
    for folder in [*parents(root), ""] if root else []:
        if (text := read(path := join(folder, "uv.lock"))) is not None:
            lock = parse_lock(path, text)
            return lock if canonicalize_name(name) in lock.members else Lock()
    return Lock()


def at_locked_commit(requirement: Requirement, lock: Lock) -> Requirement:
    """Point a git requirement at the lock's commit, unless it names another repository or revision."""
    name = canonicalize_name(requirement.name)
    wanted, locked = (_GIT_URL.fullmatch(url or "") for url in (requirement.url, lock.commits.get(name)))
    if not (wanted and locked and wanted["repository"] == locked["repository"]):
        return requirement
    revision = wanted["revision"] or "HEAD"
    recorded = re.search(rf"^{name} @ .*\?rev=(.*)#", "\n".join(lock.urls), re.MULTILINE)
    # Where the lock does not say what was asked for, a revision with a digit is taken for a tag or a commit.
    if revision != recorded[1] if recorded else re.search(r"\d", revision):
        return requirement
    pinned = copy.copy(requirement)
    pinned.url = locked[0]
    return pinned


@lru_cache(maxsize=8)
def parse_lock(path: str, text: str) -> Lock:
    try:
        return _lock(path, _packages(path, text))
    except (ValueError, TypeError, AttributeError, KeyError):
        return Lock()


def _packages(path: str, text: str) -> list[dict[str, Any]]:
    if not path.endswith("Pipfile.lock"):
        table = tomllib.loads(text)
        return list(table.get("package") or table.get("packages") or [])
    table = json.loads(text)
    return [
        {**entry, "name": name, "version": entry.get("version", "").lstrip("=")}
        for section in ("default", "develop")
        for name, entry in table.get(section, {}).items()
    ]


def _lock(path: str, packages: list[dict[str, Any]]) -> Lock:
    versions: defaultdict[str, dict[str, Any]] = defaultdict(dict)
    urls, members, commits = [], {}, {}
    for package in packages:
        name, source = canonicalize_name(package["name"]), package.get("source", {})
        source = source if isinstance(source, dict) else {}  # Cargo's lock has the same shape but for this
        if path.endswith("uv.lock") and (found := [source[key] for key in ("git", "url") if key in source]):
            urls += [f"{name} @ {url}" for url in found]
        elif git := _git_source(package, source):
            urls.append(f"{name} @ {git.url}{f'?rev={git.reference}' if git.reference else ''}#{git.commit}")
            inner = f"#subdirectory={git.folder}" if git.folder else ""
            commits[str(name)] = f"git+{git.url}@{git.commit}{inner}"
        elif url := _archive(package, source):
            urls.append(f"{name} @ {url}")
        elif folder := source.get("editable") or source.get("virtual") or source.get("directory"):
            members[str(name)] = join(path.rpartition("/")[0], folder)
            package.pop("version", None)  # a release of the project needs no new environment
        elif package.get("version") and source.get("type", "legacy") == "legacy":
            versions[name][str(package["version"])] = package.get("markers") or package.get("marker")
    pins = [
        f"{name}=={version}" + (f"; {marker}" if len(found) > 1 else "")
        for name, found in versions.items()
        for version, marker in found.items()
        # Without its marker, one of several versions cannot be chosen.
        if len(found) == 1 or (isinstance(marker, str) and "extra" not in marker)
    ]
    locked = {name: frozenset(found) for name, found in versions.items()}
    return Lock(path, locked, tuple(pins), tuple(urls), members, commits, digest(packages))


def _git_source(package: dict[str, Any], source: dict[str, Any]) -> _GitSource | None:
    if source.get("type") == "git":  # Poetry
        table, keys = source, ("url", "reference", "resolved_reference")
    elif "vcs" in package:  # pylock.toml
        table, keys = package["vcs"], ("url", "requested-revision", "commit-id")
    else:  # PDM, or else Pipenv, which records the commit alone
        table, keys = package, ("git", "ref", "revision") if "revision" in package else ("git", "", "ref")
    url, reference, commit, folder = (str(table.get(key, "")) for key in (*keys, "subdirectory"))
    return (
        _GitSource(url.removeprefix("git+"), reference, commit or reference or "HEAD", folder)
        if url
        else None
    )


def _archive(package: dict[str, Any], source: dict[str, Any]) -> str:
    """Return the URL of a package that is downloaded from no index."""
    table = source if source.get("type") == "url" else package.get("archive", package)
    url = str(table.get("url") or table.get("file") or "")
    return url if url.startswith(("http://", "https://")) else ""
