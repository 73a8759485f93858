"""Which files are the harness. A change cannot move an old file across that line by new configuration."""

from __future__ import annotations

import ast
import re
from collections import Counter
from collections.abc import Iterator
from fnmatch import fnmatchcase
from functools import cached_property

from truegreen.languages.base import FileKind, Project
from truegreen.languages.paths import below, common_kind, folder_of, join, within
from truegreen.languages.python.source.configuration import OWN_FILES, PYPROJECT, Configuration
from truegreen.languages.python.source.parsing import assigned_names, is_python, parse, statements
from truegreen.languages.splicing import lookup
from truegreen.workspace import Store, Tree

_RUNNER_FILE = re.compile(
    r"(^|/)(site|user)customize(\.[^/]+$|/)|\.pth$|(^|/)(\.coveragerc|pyvenv\.cfg)$"
    r"|\.(dist|egg)-info/entry_points\.txt$"  # it loads plugins from any folder on the import path
)
_RUNNER_MODULES = ("pytest", "_pytest", "pluggy", "iniconfig", "py", "unittest", "doctest", "coverage")
_ALWAYS_TESTS = re.compile(r"tests|(unit|integration|functional|e2e)_?tests?|test_?data|__snapshots__")
_MAYBE_TESTS = re.compile(r"(.*[_-])?(tests?|testing|testsuite|specs?)([_-].*)?", re.IGNORECASE)
_TEST_SUPPORT = re.compile(r"(tests?|testing)_?(utils?|helpers?|support|lib|common|fixtures)\.py")
_EXPECTATIONS = re.compile(
    r"(^|/)(fixtures?|goldens?|expected|snapshots?|cassettes)/"
    r"|(^|[/_.-])(expected|golden|test_?(data|cases))([_.-][^/]*)?$|\.(snap|ambr)$"
)
_DEFINES_TESTS = re.compile(rb"^[ \t]*(async +)?def test", re.MULTILINE)
_SCAFFOLDING = ("__init__.py", "conftest.py", "setup.py", "conf.py", "noxfile.py")
_DOCS_CONFIGURATION = re.compile(r"docs?/(source/)?conf\.py")


class Kinds:
    def __init__(self, store: Store, project: Project) -> None:
        self._root = project.root
        self._layouts = [_Layout(store, project, tree) for tree in project.trees or (store.empty,)]
        self._known: dict[str, FileKind | None] = {}

    def of(self, path: str) -> FileKind | None:
        if path not in self._known:
            self._known[path] = self._decide(below(self._root, path))
        return self._known[path]

    def holds_doctests(self, path: str) -> bool:
        """Whether the suite may run the examples in this file."""
        return any(layout.runs_examples(below(self._root, path)) for layout in self._layouts)

    def holds_inline_tests(self, path: str) -> bool:
        """Whether the runner collects test functions from this source file."""
        return any(layout.collects(below(self._root, path)) for layout in self._layouts)

    def _decide(self, path: str) -> FileKind | None:
        oldest = self._layouts[0]
        if _RUNNER_FILE.search(path) or _name(path) in OWN_FILES or self._shadows_runner(path):
            return FileKind.CONFIG
        for layout in [oldest] if path in oldest.files else self._layouts:
            if layout.is_test(path):
                return FileKind.TEST
            if path in layout.plugins:
                return FileKind.CONFIG
        if _DOCS_CONFIGURATION.fullmatch(path):
            return FileKind.DOCS
        if is_python(path) or (common_kind(path) is FileKind.TEST and oldest.in_package(path)):
            return FileKind.SOURCE
        return None

    def _shadows_runner(self, path: str) -> bool:
        """Unless the project had that module all along: it may be a part of pytest."""
        for folder in {folder for layout in self._layouts for folder in layout.import_path}:
            top = below(folder, path).partition("/")[0]
            if within(folder, path) and re.sub(r"(\.[\w-]+)?\.(pyc?|so)$", "", top) in _RUNNER_MODULES:
                return not any(within(join(folder, top), old) for old in self._layouts[0].files)
        return False


class _Layout:
    """One tree's files and configuration. Paths are relative to the project's root."""

    def __init__(self, store: Store, project: Project, tree: Tree) -> None:
        self._store, self._project, self._tree = store, project, tree

    @cached_property
    def files(self) -> set[str]:
        root = self._project.root
        return {below(root, path) for path in self._store.files(self._tree) if within(root, path)}

    @cached_property
    def configuration(self) -> Configuration:
        return Configuration.read(self._store, self._project, self._tree)

    @property
    def import_path(self) -> tuple[str, ...]:
        return ("", "src", *self.configuration.pythonpath)

    def in_package(self, path: str) -> bool:
        return any(join(folder, "__init__.py") in self.files for folder in _folders(path))

    def is_test(self, path: str) -> bool:
        if _name(path) == "conftest.py" or self._is_test_file(path):
            return True
        supports = _TEST_SUPPORT.fullmatch(_name(path)) if is_python(path) else _EXPECTATIONS.search(path)
        if supports and not self.in_package(path):
            return True
        return any(map(self._is_test_folder, _folders(path)))

    def collects(self, path: str) -> bool:
        configuration = self.configuration
        return path in (*configuration.arguments, *configuration.testpaths) or any(
            _matches(path, pattern) for pattern in configuration.python_files
        )

    def runs_examples(self, path: str) -> bool:
        if is_python(path):
            configured = any(word.endswith("doctest-modules") for word in self.configuration.arguments)
        else:
            globs = self.configuration.values("--doctest-glob")
            configured = self.collects(path) or any(_matches(path, glob) for glob in globs)
        return configured or self._tests_use_doctest

    @cached_property
    def plugins(self) -> set[str]:
        """Modules that the runner loads by name, except where such a plugin is the project's product."""
        shipped = lookup(PYPROJECT.read(self._read(PYPROJECT.name)), "project.entry-points.pytest11")
        products = {str(name).partition(".")[0] for name in shipped.values()} if type(shipped) is dict else ()
        return {
            join(folder, name.replace(".", "/") + suffix)
            for name in (*self.configuration.values("-p"), *self._declared_plugins())
            if name.partition(".")[0] not in products
            for folder in self.import_path
            for suffix in (".py", "/__init__.py")
        }

    def _declared_plugins(self) -> Iterator[str]:
        for path in self.files:
            content = self._read(path) if _name(path) == "conftest.py" else b""
            if b"pytest_plugins" in content and (module := parse(content)):
                for statement in statements(module.tree):
                    if "pytest_plugins" in assigned_names(statement):
                        yield from (str(n.value) for n in ast.walk(statement) if isinstance(n, ast.Constant))

    def _is_test_file(self, path: str) -> bool:
        name = _name(path)
        if not name.endswith(".py"):
            return fnmatchcase(name, "test*.txt") and b">>>" in self._read(path)
        # A pattern that takes every module says nothing about any.
        patterns = ("test_*.py", "*_test.py", *self.configuration.python_files)
        if any(_matches(path, pattern) and not fnmatchcase("module.py", pattern) for pattern in patterns):
            return True
        if path not in self.files:
            return name in ("test.py", "tests.py") and not self.in_package(path)
        return bool(re.match(r"test|.*tests?\.py", name) and _DEFINES_TESTS.search(self._read(path)))

    def _is_test_folder(self, folder: str) -> bool:
        name = _name(folder)
        if _ALWAYS_TESTS.fullmatch(name) or (name == "test" and not self.in_package(folder)):
            return True
        if _MAYBE_TESTS.fullmatch(name) and not self.in_package(folder):
            return self._tests_under[folder] > 0 and self._modules_under[folder] < self._modules_under[""]
        if _MAYBE_TESTS.fullmatch(name) or folder in self.configuration.testpaths:
            # Such a folder may be a package with its tests inside, as numpy.testing is.
            modules = self._modules_under[folder]
            return self._tests_under[folder] > modules and modules < self._modules_under[""]
        return False

    @cached_property
    def _test_files(self) -> set[str]:
        return {path for path in self.files if path.endswith(".py") and self._is_test_file(path)}

    @cached_property
    def _tests_under(self) -> Counter[str]:
        return Counter(folder for path in self._test_files for folder in _folders(path))

    @cached_property
    def _modules_under(self) -> Counter[str]:
        others = (path for path in self.files - self._test_files if path.endswith(".py"))
        # A package's only module may be its __init__.py, which counts for the project as a whole.
        return Counter(
            folder
            for path in others
            for folder in ("", *_folders(path))
            if _name(path) not in _SCAFFOLDING or (not folder and self._is_top_package(path))
        )

    def _is_top_package(self, path: str) -> bool:
        return _name(path) == "__init__.py" and not self._tests_under[folder_of(path)]

    @cached_property
    def _tests_use_doctest(self) -> bool:
        tests = (path for path in self.files if path.endswith(".py") and self.is_test(path))
        return any(re.search(rb"(import|from) +(doctest|sybil)\b", self._read(path)) for path in tests)

    def _read(self, path: str) -> bytes:
        return self._store.read(self._tree, join(self._project.root, path)) or b""


def _name(path: str) -> str:
    return path.rpartition("/")[2]


def _folders(path: str) -> Iterator[str]:
    while path := path.rpartition("/")[0]:
        yield path


def _matches(path: str, pattern: str) -> bool:
    """As pytest does: a pattern with a slash is for the end of the path, any other for the name."""
    return fnmatchcase(f"/{path}", f"*/{pattern}") if "/" in pattern else fnmatchcase(_name(path), pattern)
