"""Reads the versions that a lock file of uv, Poetry, PDM or Pipenv, or a pylock.toml, has fixed."""

from __future__ import annotations

import json
import tomllib
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from packaging.utils import canonicalize_name

from truegreen.languages.external.tools import digest
from truegreen.languages.paths import join
from truegreen.suite.environments.python.manifests import Read
from truegreen.workspace.names import parents

NAMES = ("uv.lock", "poetry.lock", "pdm.lock", "Pipfile.lock", "pylock.toml")


@dataclass(frozen=True)
class Lock:
    path: str = ""  # empty: the project has none
    versions: Mapping[str, frozenset[str]] = field(default_factory=dict)
    pins: tuple[str, ...] = ()  # as constraints
    urls: tuple[str, ...] = ()  # packages that come from no index, as requirements
    members: Mapping[str, str] = field(default_factory=dict)  # packages of the repository, by their folders
    digest: str = ""  # of all that decides what is installed: hashes, markers, and who needs whom


def read_lock(read: Read, root: str, name: str) -> Lock:
    """The project's own lock, or that of the uv workspace which has it as a member."""
    for file in NAMES:
        if (text := read(join(root, file))) is not None:
            return parse_lock(join(root, file), text)
    for folder in [*parents(root), ""] if root else []:
        if (text := read(path := join(folder, "uv.lock"))) is not None:
            lock = parse_lock(path, text)
            return lock if canonicalize_name(name) in lock.members else Lock()
    return Lock()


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
    urls, members = [], {}
    for package in packages:
        name, source = canonicalize_name(package["name"]), package.get("source", {})
        source = source if isinstance(source, dict) else {}  # Cargo's lock has the same shape but for this
        if path.endswith("uv.lock") and (found := [source[key] for key in ("git", "url") if key in source]):
            urls += [f"{name} @ {url}" for url in found]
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
    return Lock(path, locked, tuple(pins), tuple(urls), members, digest(packages))
