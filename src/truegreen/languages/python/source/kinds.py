"""Decide which files are the harness. For an old file, the base's configuration decides."""

from __future__ import annotations

import re
from functools import cached_property

from truegreen.languages.base import FileKind, Project
from truegreen.languages.paths import below, join, within
from truegreen.languages.python.source.configuration import OWN_FILES
from truegreen.languages.python.source.inventory import matches, name_of
from truegreen.languages.python.source.parsing import is_python
from truegreen.languages.python.source.roles import Role, Roles
from truegreen.workspace import Store

_RUNNER_FILE = re.compile(
    r"(^|/)(site|user)customize(\.[^/]+$|/)|\.pth$|(^|/)(\.coveragerc|pyvenv\.cfg)$|^tox\.toml$"
    r"|\.(dist|egg)-info/entry_points\.txt$"  # it loads plugins from any folder on the import path
)
_RUNNER_MODULES = ("pytest", "_pytest", "pluggy", "iniconfig", "py", "unittest", "doctest", "coverage")
_DOCS_CONFIGURATION = re.compile(r"docs?/(source/)?conf\.py")
_RECIPES = re.compile(r"(GNU)?[Mm]akefile|\.?[Jj]ustfile")
# A rule for a file or a pattern of files, or a call of a compiler.
_BUILDS = re.compile(
    rb"^(?!\.[A-Z_]+\s*:)(?![\w-]*\.?venv)[^\s:=#]*[.%][^\s:=]*[^\n:=]*:(?!=)"
    rb"|\$[({](CC|CXX)[)}]|^\s+(gcc|g\+\+|cc|clang|cython|protoc|swig)\s",
    re.MULTILINE,
)
_KINDS = {
    Role.SOURCE: FileKind.SOURCE,
    Role.TEST: FileKind.TEST,
    Role.CONFIG: FileKind.CONFIG,
    Role.AMBIGUOUS: FileKind.SOURCE,
}


class Kinds:
    def __init__(self, store: Store, project: Project) -> None:
        self._root = project.root
        self.trees = [Roles(store, project, tree) for tree in project.trees or (store.empty,)]
        self._known: dict[str, Role | None] = {}

    def of(self, path: str) -> FileKind | None:
        role, inner = self._role(path), below(self._root, path)
        if role is Role.SOURCE and _DOCS_CONFIGURATION.fullmatch(inner):
            return FileKind.DOCS
        return _KINDS.get(role) if role else None

    def is_ambiguous(self, path: str) -> bool:
        """Tell whether a file outside the harness may hold the tests' helpers or expectations."""
        return within(self._root, path) and self._role(path) in (Role.AMBIGUOUS, Role.READ_BY_TESTS)

    def holds_doctests(self, path: str) -> bool:
        """Whether the suite may run the examples in this file."""
        inner = below(self._root, path)
        return any(_runs_examples(tree, inner) for tree in self.trees) or self._tests_use_doctest

    def holds_inline_tests(self, path: str) -> bool:
        """Whether the runner collects test functions from this source file."""
        inner = below(self._root, path)
        return any(tree.collects(inner) or tree.is_test_beside_source(inner) for tree in self.trees)

    def _role(self, path: str) -> Role | None:
        if path not in self._known:
            self._known[path] = self._decide(below(self._root, path))
        return self._known[path]

    def _decide(self, path: str) -> Role | None:
        if _RUNNER_FILE.search(path) or name_of(path) in OWN_FILES or self._shadows_runner(path):
            return Role.CONFIG
        if _RECIPES.fullmatch(path):
            builds = any(_BUILDS.search(t.read(path)) or _build_runs_make(t) for t in self.trees)
            return Role.AMBIGUOUS if builds else Role.CONFIG
        holding = [tree for tree in self.trees if path in tree.files]
        role = (holding or self.trees[-1:])[0].of(path)
        if role is Role.TEST and self._may_alter_offered_code(path):
            return Role.AMBIGUOUS
        # New tests may be the first to read an old file.
        if role is None and holding[1:] and holding[-1].of(path) in (Role.AMBIGUOUS, Role.READ_BY_TESTS):
            return holding[-1].of(path)
        return role

    def _may_alter_offered_code(self, path: str) -> bool:
        """Tell whether the change edits what an old test module offers to users, or is yet to be written."""
        old, new = self.trees[0], self.trees[-1]
        if path not in old.files or (old is not new and old.read(path) == new.read(path)):
            return False
        if not old.is_test_beside_source(path) or not (offered := old.offered_by(path)):
            return False
        return old is new or offered != new.offered_by(path)

    def _shadows_runner(self, path: str) -> bool:
        """Tell whether a file is new, and would be imported in place of a module of the runner."""
        for folder in {folder for tree in self.trees for folder in tree.import_path}:
            top = below(folder, path).partition("/")[0]
            if within(folder, path) and re.sub(r"(\.[\w-]+)?\.(pyc?|so)$", "", top) in _RUNNER_MODULES:
                return not any(within(join(folder, top), old) for old in self.trees[0].files)
        return False

    @cached_property
    def _tests_use_doctest(self) -> bool:
        tests = (t.read(path) for t in self.trees for path in t.modules if t.of(path) is Role.TEST)
        return any(re.search(rb"(import|from) +(doctest|sybil)\b", content) for content in tests)


def _runs_examples(tree: Roles, path: str) -> bool:
    if is_python(path):
        return any(word.endswith("doctest-modules") for word in tree.configuration.arguments)
    globs = tree.configuration.values("--doctest-glob")
    return tree.collects(path) or any(matches(path, glob) for glob in globs)


def _build_runs_make(tree: Roles) -> bool:
    return bool(re.search(rb"""["']make["' ]""", tree.read("setup.py")))
