"""Lists the dependencies that a change adds, removes or moves, from the manifests and locks that it edits."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from xml.etree import ElementTree

from packaging.utils import canonicalize_name

from truegreen.languages.paths import folder_of
from truegreen.languages.python.tox import read_tox
from truegreen.languages.splicing import Manifest as Table
from truegreen.suite.environments import node_declarations
from truegreen.suite.environments.base import without_credentials
from truegreen.suite.environments.python import locks
from truegreen.suite.environments.python.manifests import Manifest, read_manifest, requirement_lines
from truegreen.suite.environments.python.selection import parsed, text_of
from truegreen.workspace import Store, Tree

Pairs = Iterable[tuple[str, str]]  # a package, and a version or a range

_PYTHON_MANIFESTS = ("pyproject.toml", "setup.cfg", "setup.py", "Pipfile")
_GO_MODULE = re.compile(
    r"^\s*(?:require |replace )?([\w.-]+\.\w+/\S+) +(?:\S+ +)??((?:=> )?.+?)\s*(?://.*)?$", re.M
)
_GRADLE_MODULE = re.compile(r"""["']([\w.-]+:[\w.-]+):([^"'\s]+)["']""")


def changed_dependencies(store: Store, base: Tree, head: Tree, path: str) -> list[str]:
    """One line for each package that this file declares or locks differently after the change."""
    old, new = (_by_name(_declared(store, tree, path)) for tree in (base, head))
    lines = []
    for name in sorted({*old, *new}):
        if name not in old:
            lines.append(f"{name} {new[name]} (added)")
        elif name not in new:
            lines.append(f"{name} {old[name]} (removed)")
        elif old[name] != new[name]:
            lines.append(f"{name} {old[name]} to {new[name]}")
    return list(map(without_credentials, lines))


def _declared(store: Store, tree: Tree, path: str) -> Pairs:
    name, read = path.rpartition("/")[2], partial(text_of, store, tree)
    if name in _PYTHON_MANIFESTS:
        manifest = read_manifest(lambda other: read(other) if other == path else None, folder_of(path))
        sets = [
            manifest.runtime,
            manifest.build_requires,
            manifest.constraints,
            manifest.overrides,
            *manifest.extras.values(),
            *manifest.groups.values(),
        ]
        return _requirements(line for lines in sets for line in lines)
    if re.search(r"(requirements|constraints)[^/]*(/[^/]+)?\.(txt|in)$", path):
        return _requirements(requirement_lines(Manifest(), read(path) or "", lambda _: None, ""))
    if name in ("tox.ini", "tox.toml"):
        tox = read_tox(lambda other: store.read(tree, path) if other == name else None)
        return _requirements(tox.deps if tox else ())
    if name in (*locks.NAMES, "Cargo.lock"):
        lock = locks.parse_lock(path, read(path) or "")
        return [
            *_each(lock.versions),
            *((url.partition(" @ ")[0], url.partition(" @ ")[2]) for url in lock.urls),
        ]
    if name in node_declarations.LOCKS:
        return _each(node_declarations.locked_versions(path, store.read(tree, path) or b""))
    if name == "package.json":
        found = node_declarations.requirements_in(Table(name, ()).read(store.read(tree, path)))
        return [(package, wanted) for package, wanted, _ in found]
    if name == "Cargo.toml":
        return _crates(Table(name, ()).read(store.read(tree, path)))
    if name == "pom.xml":
        return _artifacts(store.read(tree, path) or b"")
    if name == "go.mod":
        return _GO_MODULE.findall(read(path) or "")
    return _GRADLE_MODULE.findall(read(path) or "") if re.search(r"\.gradle(\.kts)?$", name) else ()


def _requirements(lines: Iterable[str]) -> Pairs:
    return [(canonicalize_name(found.name), found.url or str(found.specifier)) for found in parsed(lines)]


def _each(versions: Mapping[str, Iterable[str]]) -> Pairs:
    return [(name, version) for name, found in versions.items() for version in found]


def _crates(table: Mapping[str, object]) -> Iterator[tuple[str, str]]:
    for key, value in table.items():
        if isinstance(value, dict) and key.endswith("dependencies"):
            yield from ((name, str(spec)) for name, spec in value.items())
        elif isinstance(value, dict):
            yield from _crates(value)


def _artifacts(pom: bytes) -> Iterator[tuple[str, str]]:
    with suppress(ElementTree.ParseError):
        project = ElementTree.fromstring(pom)
        values = {
            f"${{{each.tag.rpartition('}')[2]}}}": each.text for each in project.iterfind("{*}properties/*")
        }
        for each in [*project.iterfind(".//{*}dependency"), *project.iterfind(".//{*}plugin")]:
            version = each.findtext("{*}version", "")
            yield each.findtext("{*}artifactId", ""), values.get(version) or version


def _by_name(pairs: Pairs) -> dict[str, str]:
    found = defaultdict(set)
    for name, version in pairs:
        found[name].add(version or "(any)")
    return {name: " and ".join(sorted(versions)) for name, versions in found.items()}
