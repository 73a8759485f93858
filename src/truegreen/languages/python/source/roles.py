"""Decide, for one tree, whether a file is source, harness, or possibly either. See docs/changes.md."""

from __future__ import annotations

import re
from enum import Enum, auto
from fnmatch import fnmatchcase
from functools import cached_property

from truegreen.languages.base import FileKind
from truegreen.languages.paths import common_edit_kind, common_kind, folder_of, is_test_data, join, within
from truegreen.languages.python.source.inventory import Inventory, folders_of, matches, name_of
from truegreen.languages.python.source.offered_code import offered_code
from truegreen.languages.python.source.parsing import is_python, parse

_ALWAYS_TESTS = re.compile(r"tests|(unit|integration|functional|e2e)_?tests?|test_?data|__snapshots__")
_USUALLY_TESTS = re.compile(r"tests?|testing|testsuite|specs?", re.IGNORECASE)
_ABOUT_TESTS = re.compile(
    r"(.*[_-])?_?(tests?|testing)([_-].*|utils?|helpers?|support|lib|cases?|suite|apps?|proj(ect)?|site)?",
    re.IGNORECASE,
)
_TEST_SUPPORT = re.compile(r"(tests?|testing)_?(utils?|helpers?|support|lib|common|fixtures)\.py")
_SHIPPED_SUPPORT = re.compile(r"test(ing|utils?|cases?|helpers?|support|lib|client)\.py")
_TEST_SETTINGS = re.compile(r"(^|/)(test(s|ing)?_?settings|settings[_/]test(s|ing)?)\.py$")
_STARTS_TESTS = re.compile(r"noxfile\.py|toxfile\.py|run_?tests?\.py")
_EXPECTATIONS = re.compile(
    r"(^|/)(fixtures?|goldens?|expected|snapshots?|cassettes|baselines?)/"
    r"|(^|[/_.-])(expected|golden|test_?(data|cases))([_.-][^/]*)?$"
)
# A test function, a class or a name that takes its tests from elsewhere, or a call that makes tests.
_DEFINES_TESTS = re.compile(
    rb"^[ \t]*(async +)?def (test|load_tests\b)|^(Test|test_)\w* *=|^scenarios\("
    rb"|^from [\w.]*test[\w.]* import \*"
    rb"|^class (Test\w+|\w+Tests?|\w+TestCase)\((?!(\w+\.)*\w*TestCase\))[^)]*(Test|Mixin|Base)",
    re.MULTILINE,
)
_DECLARES = re.compile(rb"^(async def|def|class) |^\w+ *(:.*)?=", re.MULTILINE)
_USES_A_RUNNER = re.compile(
    rb"^(import|from) +(pytest|unittest|[\w.]+\.test\w*)\b|^class .*Test", re.MULTILINE
)
_IMPORTS_TESTS = re.compile(rb"^[ \t]*(import|from) (.*|.*\([^)]*)(test|spec)", re.MULTILINE)
_PACKAGING = ("pyproject.toml", "setup.cfg", "tox.ini", "Pipfile", "hatch.toml")
_SCAFFOLDING = ("conftest.py", "setup.py", "conf.py", "noxfile.py", "manage.py")
_ABOUT_THE_PROJECT = re.compile(
    r"(readme|licen[cs]e|change|news|history|contributing|authors)", re.IGNORECASE
)


class Role(Enum):
    SOURCE = auto()
    TEST = auto()
    CONFIG = auto()
    AMBIGUOUS = auto()  # source that may hold the tests' helpers or expectations
    READ_BY_TESTS = auto()  # prose or a picture that may be an expectation


class Roles(Inventory):
    def of(self, path: str) -> Role | None:
        """Return None for a file that the rules of all languages decide."""
        return self._of_module(path) if is_python(path) else self._of_data(path)

    def is_test_beside_source(self, path: str) -> bool:
        """Tell whether a module with tests lies in a package, and outside its test folders."""
        packaged = self.in_package(path) or self.ships(path)
        return packaged and self._is_test_file(path) and not any(map(self._is_test_folder, folders_of(path)))

    def offered_by(self, path: str) -> list[str]:
        """Return the code of a test module that the project's users may call."""
        name = name_of(path)
        if not (module := parse(self.read(path))):
            return []
        subject = join(folder_of(path), re.sub(r"^test_|_test(?=\.py$)", "", name))
        has_subject = subject in self.files or self.is_package(subject.removesuffix(".py"))
        is_library = not has_subject and bool(_TEST_SUPPORT.fullmatch(name) or not self.imported_by(path))
        return offered_code(module.tree, is_library=is_library)

    def _of_module(self, path: str) -> Role:
        name, packaged = name_of(path), self.in_package(path) or self.ships(path)
        if name == "conftest.py":
            return Role.TEST
        if self._is_test_file(path):
            # A shipped module can have such a name and such functions, as jinja2.tests has.
            is_used = self.is_test_beside_source(path) and path in self._used_by_source
            return Role.AMBIGUOUS if is_used else Role.TEST
        if folder := next(filter(self._is_test_folder, folders_of(path)), None):
            return Role.AMBIGUOUS if self.in_package(folder) and path in self._used_by_source else Role.TEST
        if _TEST_SETTINGS.search(path) or (_STARTS_TESTS.fullmatch(name) and not packaged):
            return Role.AMBIGUOUS if path in self._used_by_source else Role.CONFIG
        if path in self.plugins:
            return Role.AMBIGUOUS if packaged else Role.CONFIG
        if _TEST_SUPPORT.fullmatch(name) and not packaged and path not in self._used_by_source:
            return Role.TEST
        return Role.AMBIGUOUS if name == "manage.py" or self._may_support_tests(path) else Role.SOURCE

    def _of_data(self, path: str) -> Role | None:
        in_tests = any(map(self._is_test_folder, folders_of(path)))
        if in_tests or (fnmatchcase(name_of(path), "test*.txt") and b">>>" in self.read(path)):
            return Role.TEST
        kind, packaged = common_kind(path), self.in_package(path)
        if (
            kind is FileKind.CONFIG
            or name_of(path) in _PACKAGING
            or (common_edit_kind(path) and not packaged)
        ):
            return None
        by_source = self._is_named(path, self._named_by_source)
        if is_test_data(path):
            return Role.AMBIGUOUS if name_of(path) in self._named_by_source else Role.TEST
        if kind is FileKind.TEST or _EXPECTATIONS.search(path):
            return Role.AMBIGUOUS if packaged or by_source else Role.TEST
        is_manual = path.startswith(("doc/", "docs/")) or _ABOUT_THE_PROJECT.match(name_of(path))
        if kind is FileKind.DOCS and by_source and not is_manual:
            return Role.SOURCE  # a prompt, a template or an icon
        if not by_source and (self._is_named(path, self._named_by_tests) or self._may_support_tests(path)):
            return Role.READ_BY_TESTS if kind is FileKind.DOCS else Role.AMBIGUOUS
        return None

    def _is_test_file(self, path: str) -> bool:
        name = name_of(path)
        if not name.endswith(".py"):
            return False
        # A pattern that takes every module says nothing about any.
        patterns = ("test_*.py", "*_test.py", *self.configuration.python_files)
        named = any(matches(path, pattern) and not fnmatchcase("module.py", pattern) for pattern in patterns)
        packaged = self.in_package(path) or self.ships(path)
        if path not in self.files:
            is_app = any(join(folder_of(path), mark) in self.files for mark in ("apps.py", "models.py"))
            return (
                named or (name in ("test.py", "tests.py") and not packaged) or (name == "tests.py" and is_app)
            )
        if not (named or re.match(r"test|.*tests?\.py", name)):
            return False
        content = self.read(path)
        if _DEFINES_TESTS.search(content):
            if not packaged:
                return True
            # In a package, `testing.py` with a method `test_client` is as likely to be shipped.
            if _SHIPPED_SUPPORT.fullmatch(name):
                return False
            return (named and self.searches(path)) or bool(_USES_A_RUNNER.search(content))
        if _TEST_SETTINGS.search(path) or not (named or name == "tests.py"):
            return False
        # An empty one waits for its tests, as that of a new Django app does.
        return not _DECLARES.search(content) or (named and not packaged and path not in self._used_by_source)

    def _is_test_folder(self, folder: str) -> bool:
        if folder not in self._folders:
            self._folders[folder] = self._decide_folder(folder)
        return self._folders[folder]

    @cached_property
    def _folders(self) -> dict[str, bool]:
        return {}

    def _decide_folder(self, folder: str) -> bool:
        name, packaged = name_of(folder), self.in_package(folder)
        if folder in self.shipped:
            return False
        if _ALWAYS_TESTS.fullmatch(name) or (name == "test" and not packaged):
            return True
        if name == "steps" and any(within(folder_of(folder), path) for path in self._features):
            return not packaged and bool(folder_of(folder))
        usual, about = _USUALLY_TESTS.fullmatch(name), _ABOUT_TESTS.fullmatch(name)
        if not (usual or about or folder in self.configuration.testpaths):
            return False
        tests = [path for path in self._test_files if within(folder, path)]
        others = [path for path in self._other_modules if within(folder, path)]
        if not tests or len(others) == len(self._other_modules):
            return False  # it holds all the source that there is
        if not others:
            return True
        if not self._used_by_source.isdisjoint(others):
            return False
        if packaged:
            # `pkg/test` is a test folder if the project keeps its tests there. `django/test` is none.
            holds_tests = any(folder_of(path) == folder for path in tests)
            return name == "test" and holds_tests and all("/test/" in f"/{p}" for p in self._test_files)
        return bool(usual or (about and not self.is_package(folder)))

    def _may_support_tests(self, path: str) -> bool:
        """Tell whether a file is named for tests, or lies among them and outside what is shipped."""
        places = [place for place in (path, *folders_of(path)) if place not in self.shipped]
        if any(_ABOUT_TESTS.fullmatch(name_of(place).removesuffix(".py")) for place in places):
            return True
        if self.ships(path):
            return False
        return any(
            folder in self.configuration.testpaths and (bool(self.shipped) or not self.in_package(path))
            for folder in folders_of(path)
            if folder != "src"
        )

    def _is_named(self, path: str, names: set[str]) -> bool:
        """Tell whether texts name a file, or a folder that is there to hold data such as it."""
        for folder in folders_of(path):
            if folder in self._code_folders or name_of(folder) in ("doc", "docs", "src", "lib"):
                break
            if name_of(folder) in names:
                return True
        return name_of(path) in names

    @cached_property
    def _code_folders(self) -> set[str]:
        packages = (path for path in self._source if name_of(path) == "__init__.py")
        return {folder for path in packages for folder in folders_of(path)}

    @cached_property
    def _features(self) -> list[str]:
        return [path for path in self.files if path.endswith(".feature") and is_test_data(path)]

    @cached_property
    def _test_files(self) -> set[str]:
        return set(filter(self._is_test_file, self.modules))

    @cached_property
    def _other_modules(self) -> list[str]:
        """Modules with code of their own that are no tests, nor in a folder that always holds tests."""
        return [
            path
            for path in self.modules
            if path not in self._test_files
            and name_of(path) not in _SCAFFOLDING
            and not any(_ALWAYS_TESTS.fullmatch(name_of(folder)) for folder in folders_of(path))
            and (name_of(path) != "__init__.py" or self.read(path).strip())
        ]

    @cached_property
    def _source(self) -> list[str]:
        """Modules that nothing in their path ties to tests or docs."""
        return [
            path
            for path in self.modules
            if name_of(path) not in _SCAFFOLDING
            and not path.startswith(("doc/", "docs/"))
            and not any(
                _ABOUT_TESTS.fullmatch(name := name_of(place).removesuffix(".py"))
                or _USUALLY_TESTS.fullmatch(name)
                or _ALWAYS_TESTS.fullmatch(name)
                for place in (path, *folders_of(path))
                if place not in self.shipped
            )
        ]

    @cached_property
    def _used_by_source(self) -> set[str]:
        """Modules that source imports, among those whose names speak of tests."""
        importers = (path for path in self._source if _IMPORTS_TESTS.search(self.read(path)))
        return {path for importer in importers for path in self.imported_by(importer)}

    @cached_property
    def _named_by_source(self) -> set[str]:
        """The build names the files that it compiles."""
        source = [path for path in self._source if path not in self._test_files]
        return self.names_in([*source, "setup.py"])

    @cached_property
    def _named_by_tests(self) -> set[str]:
        return self.names_in(path for path in self.modules if self._of_module(path) is Role.TEST)
