"""Chooses, among all that a Python project declares, the requirements that its tests need."""

from __future__ import annotations

import ast
import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from truegreen.languages.base import Project
from truegreen.languages.external.tools import digest
from truegreen.languages.paths import below, join, within
from truegreen.languages.python.detection import test_modules
from truegreen.languages.python.tox import read_tox
from truegreen.suite.environments.base import Declarations, without_credentials
from truegreen.suite.environments.python import poetry
from truegreen.suite.environments.python.locks import Lock, read_lock
from truegreen.suite.environments.python.manifests import Manifest, read_manifest, requirement_lines
from truegreen.workspace import Store, Tree

_FOR_TESTS = re.compile(r"(unit[-_]?|py)?test(s|ing)?")
_FOR_DEVELOPERS = re.compile(r"dev(el(op(ment)?)?)?|local|ci")
_FOR_RUNNING = re.compile(r"|base|common|main")
# The one word that says what a requirements file is for.
_REQUIREMENTS_FILE = re.compile(
    r"requirements[-_./]?(\w*)\.txt|(\w+)[-_/]requirements\.txt|requirements/requirements[-_](\w+)\.txt"
)
_IMPORT = re.compile(rb"""^\s*(?:import|from) (\w+)|importorskip\(\s*["'](\w+)""", re.MULTILINE)
_RUNNER_OR_PLUGIN = re.compile(r"pytest(-.*)?|.*-pytest|pluggy")
_LOCAL = re.compile(r"\./([^\[]*)(?:\[(.*)\])?")


@dataclass(frozen=True)
class Wanted:
    """What the test command itself asks for, as in `uv run --group test --with httpx`."""

    groups: tuple[str, ...] = ()  # "*" stands for all
    extras: tuple[str, ...] = ()
    packages: tuple[str, ...] = ()


@dataclass
class Plan:
    """All that goes into one environment."""

    manifest: Manifest
    lock: Lock
    requirements: list[Requirement] = field(default_factory=list)
    groups: list[str] = field(default_factory=list)
    extras: list[str] = field(default_factory=list)
    packages: dict[str, Manifest] = field(default_factory=dict)  # the repository's own, by their folders
    files: list[str] = field(default_factory=list)
    optional: list[Requirement] = field(default_factory=list)  # of groups and extras that were not chosen
    imported: set[str] = field(default_factory=set)  # those of them that a test imports

    @cached_property
    def declarations(self) -> Declarations:
        manifest, lock = self.manifest, self.lock
        direct = _by_name(self.requirements)
        limits = list(parsed([*manifest.constraints, *manifest.overrides]))
        constraints = _by_name(limits)
        locked = dict(lock.versions)
        for name, _, url in (line.partition(" @ ") for line in lock.urls):
            locked[name] = locked.get(name, frozenset()) | {url}
        runners = [
            f"Test runner or plugin: {name} {_version(name, locked, direct, constraints)}"
            for name in sorted({*direct, *locked, *constraints})
            if _RUNNER_OR_PLUGIN.fullmatch(name)
        ]
        building = [line for package in self.packages.values() for line in package.build_requires]
        named = [*self.requirements, *limits, *parsed([*building, *(p for p in lock.pins if "@" in p)])]
        sensitive = [
            *runners,
            *(f"From a URL: {line}" for line in (*(found for found in named if found.url), *lock.urls)),
            *(f"Index: {option.partition('=')[2]}" for option in manifest.indexes),
        ]
        chosen = (sorted(direct.items()), self.groups, self.extras, lock.digest)
        return Declarations(
            digest(chosen, manifest.constraints, manifest.overrides, manifest.indexes, manifest.python),
            direct,
            locked,
            tuple(dict.fromkeys(map(without_credentials, sensitive))),
            ", ".join(dict.fromkeys(filter(None, [lock.path, *self.files]))),
            constraints,
            _by_name(self.optional),
            frozenset(self.imported),
        )


def _by_name(requirements: Iterable[Requirement]) -> dict[str, str]:
    found = defaultdict(set)
    for requirement in requirements:
        found[str(canonicalize_name(requirement.name))].add(str(requirement))
    return {name: " or ".join(sorted(lines)) for name, lines in found.items()}


def _version(name: str, locked: Mapping[str, frozenset[str]], *declared: Mapping[str, str]) -> str:
    """Describe what decides a package's version. A range counts beside the lock, which may lag behind it."""
    ranges = [text for each in declared if (text := each.get(name, "")[len(name) :].strip())]
    return ", ".join([*sorted(locked.get(name, ())), *ranges]) or "(any)"


def plan_for(store: Store, tree: Tree, project: Project, wanted: Wanted) -> Plan:
    return _Selection(store, tree, project.root).plan(wanted)


def parsed(lines: Iterable[object]) -> Iterator[Requirement]:
    for line in lines:
        with suppress(InvalidRequirement, SyntaxError):
            # A line break inside a marker or a URL would start an option in the list that uv reads.
            if str(found := Requirement(str(line).strip())).isprintable():
                yield found


def text_of(store: Store, tree: Tree, path: str) -> str | None:
    content = None if path.startswith(("..", "/")) else store.read(tree, path)
    if content is None:
        return None
    # PowerShell writes `pip freeze > requirements.txt` as UTF-16.
    return content.decode(json.detect_encoding(content), errors="replace").replace("\r\n", "\n")


class _Selection:
    def __init__(self, store: Store, tree: Tree, root: str) -> None:
        self._store, self._tree, self._root = store, tree, root
        self._manifest = read_manifest(self._read, root)
        self._plan = Plan(self._manifest, read_lock(self._read, root, self._manifest.name))
        self._plan.files += [join(root, name) for name in self._manifest.files]
        self._expanded: set[tuple[str, str]] = set()

    def plan(self, wanted: Wanted) -> Plan:
        manifest, plan = self._manifest, self._plan
        self._add_package(self._root, ())
        if not manifest.runtime or not manifest.build_requires:
            self._add_files(_FOR_RUNNING)
        self._add_sets(wanted.groups, wanted.extras)
        self._add(wanted.packages, manifest, self._root)
        found = self._add_tox() or self._add_named(_FOR_TESTS) or self._add_nox()
        if plan.lock.path or not found:
            self._add_sets(manifest.default_groups, ())
        if not found:
            self._add_named(_FOR_DEVELOPERS)
        self._add_imported()
        return plan

    def _read(self, path: str) -> str | None:
        return text_of(self._store, self._tree, path)

    def _add(self, lines: Iterable[object], owner: Manifest, folder: str) -> None:
        for line in lines:
            if local := _LOCAL.fullmatch(str(line)):
                self._add_package(join("", local[1]), re.findall(r"[\w.-]+", local[2] or ""))
            for requirement in parsed([] if local else [line]):
                self._add_requirement(requirement, owner, folder)

    def _add_requirement(self, requirement: Requirement, owner: Manifest, folder: str) -> None:
        name = canonicalize_name(requirement.name)
        source = {canonicalize_name(key): value for key, value in owner.sources.items()}.get(name)
        source = source if isinstance(source, Mapping) else {}
        if name == canonicalize_name(owner.name):
            self._add_package(folder, requirement.extras)
        elif name in self._plan.lock.members:
            self._add_package(self._plan.lock.members[name], requirement.extras)
        elif "path" in source:
            self._add_package(join(folder, str(source["path"])), requirement.extras)
        elif "git" in source or "url" in source:
            self._plan.requirements += parsed(poetry.requirements({name: source}, folder))
        elif not (requirement.url or "").startswith("file:"):
            self._plan.requirements.append(requirement)

    def _add_package(self, folder: str, extras: Iterable[str]) -> None:
        """A package of the repository is never installed from an index. Its requirements are."""
        if folder not in self._plan.packages:
            is_own = folder == self._root
            self._plan.packages[folder] = self._manifest if is_own else read_manifest(self._read, folder)
            self._add(self._plan.packages[folder].runtime, self._plan.packages[folder], folder)
        package = self._plan.packages[folder]
        for extra in _among(package.extras, extras):
            if (folder, extra) not in self._expanded:
                self._expanded.add((folder, extra))
                self._plan.extras += [extra] if folder == self._root else []
                self._add(package.extras[extra], package, folder)

    def _add_sets(self, groups: Iterable[str], extras: Iterable[str]) -> None:
        for group in _among(self._manifest.groups, groups):
            if group not in self._plan.groups:
                self._plan.groups.append(group)
                self._add(self._manifest.groups[group], self._manifest, self._root)
        self._add_package(self._root, extras)

    def _add_named(self, purpose: re.Pattern[str]) -> bool:
        groups = [name for name, lines in self._manifest.groups.items() if lines and purpose.fullmatch(name)]
        extras = [name for name in self._manifest.extras if purpose.fullmatch(name)]
        self._add_sets(groups, extras)
        return self._add_files(purpose) or bool(groups or extras)

    def _add_files(self, purpose: re.Pattern[str]) -> bool:
        paths = [path for path, word in self._requirements_files.items() if purpose.fullmatch(word)]
        for path in paths:
            self._plan.files.append(path)
            self._add_text(self._read(path) or "", path)
        return bool(paths)

    def _add_text(self, text: str, path: str = "") -> None:
        self._add(
            requirement_lines(self._manifest, text, self._read, self._root, path), self._manifest, self._root
        )

    def _add_tox(self) -> bool:
        tox = read_tox(lambda path: self._store.read(self._tree, join(self._root, path)))
        if tox is None or not (tox.deps or tox.groups or tox.extras):
            return False
        self._plan.files.append(join(self._root, tox.file))
        self._add_sets(tox.groups, tox.extras)
        self._add_text("\n".join(tox.deps))
        return True

    def _add_nox(self) -> bool:
        """The literal arguments of `session.install` in the session that is named for tests."""
        try:
            module = ast.parse(self._read(path := join(self._root, "noxfile.py")) or "")
        except (SyntaxError, ValueError):
            return False
        words = [
            argument.value
            for session in module.body
            if isinstance(session, ast.FunctionDef) and _FOR_TESTS.fullmatch(session.name)
            for call in ast.walk(session)
            if isinstance(call, ast.Call) and getattr(call.func, "attr", "") == "install"
            for argument in call.args
            if isinstance(argument, ast.Constant) and isinstance(argument.value, str)
        ]
        self._plan.files += [path] if words else []
        self._add_text(re.sub(r"^(-[rce])\n", r"\1 ", "\n".join(words), flags=re.MULTILINE))
        return bool(words)

    def _add_imported(self) -> None:
        """Optional requirements that a test imports: without them it would fail or be skipped."""
        manifest = self._manifest
        chosen = {canonicalize_name(requirement.name) for requirement in self._plan.requirements}
        lines = [line for lines in (*manifest.extras.values(), *manifest.groups.values()) for line in lines]
        optional = [found for found in parsed(lines) if canonicalize_name(found.name) not in chosen]
        files = test_modules(self._store, self._tree, self._root) if optional else []
        found = (
            pair for path in files for pair in _IMPORT.findall(self._store.read(self._tree, path) or b"")
        )
        imported = {canonicalize_name((name or skipping).decode()) for name, skipping in found}
        self._plan.optional = optional
        for requirement in optional:
            name = canonicalize_name(requirement.name)
            if name not in chosen and imported & {name, re.sub(r"^(python-|py-?|django-)", "", name)}:
                chosen.add(name)
                self._plan.imported.add(name)
                self._add_requirement(requirement, manifest, self._root)

    @cached_property
    def _requirements_files(self) -> dict[str, str]:
        paths = (p for p in self._store.files(self._tree) if p.endswith(".txt") and within(self._root, p))
        matches = ((path, _REQUIREMENTS_FILE.fullmatch(below(self._root, path))) for path in paths)
        return {path: "".join(filter(None, match.groups())).lower() for path, match in matches if match}


def _among(declared: Iterable[str], wanted: Iterable[str]) -> list[str]:
    names = set(map(canonicalize_name, wanted))
    return [name for name in declared if "*" in names or canonicalize_name(name) in names]
