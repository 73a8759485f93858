"""Loads test modules as unittest does: by their dotted names, and through their `load_tests`."""

from __future__ import annotations

import importlib
import os
import sys
import unittest
from collections import Counter
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

import pytest


def case_of(item: pytest.Item) -> unittest.TestCase | None:
    case = item.case if isinstance(item, LoadedTest) else getattr(item, "instance", None)
    if case is None and issubclass(getattr(item, "cls", None) or object, unittest.TestCase):
        case = item.cls(item.name)  # type: ignore[attr-defined]  # pytest 7 makes it only as the test starts
    return case if isinstance(case, unittest.TestCase) else None


class Loading:
    def __init__(self) -> None:
        self._tops: dict[Path, str] = {}

    def import_from(self, start: str, top: str) -> None:
        """Name the modules below `start` by their path from `top`."""
        self._tops[Path(start)] = top
        if top not in sys.path:
            sys.path.insert(0, top)

    @pytest.hookimpl(tryfirst=True)
    def pytest_pycollect_makemodule(self, module_path: Path, parent: pytest.Collector) -> Any:
        if module_path.name == "__init__.py" and pytest.version_tuple[0] == 7:
            return None  # there it stands for the package
        module = LoadedModule.from_parent(parent, path=module_path)
        top = next((self._tops[p] for p in (module_path, *module_path.parents) if p in self._tops), None)
        if top and module_path.is_relative_to(top):
            parts = module_path.relative_to(top).with_suffix("").parts
            if all(map(str.isidentifier, parts)):
                module.dotted = ".".join(parts).removesuffix(".__init__")
        return module

    def pytest_collect_file(self, file_path: Path, parent: pytest.Collector) -> Any:
        """Collect the tests that a package's `__init__.py` defines, as unittest does."""
        is_package = file_path.name == "__init__.py" and not parent.session.isinitpath(file_path)
        if is_package and file_path.parent.name.startswith("test") and b"def test" in file_path.read_bytes():
            return self.pytest_pycollect_makemodule(file_path, parent)
        return None

    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        def is_left_out(item: pytest.Item) -> bool:
            module = None if isinstance(item, LoadedTest) else item.getparent(LoadedModule)
            return bool(module and module.left_out and case_of(item) in module.left_out)

        items[:] = [item for item in items if not is_left_out(item)]


class LoadedModule(pytest.Module):
    dotted: str | None = None
    left_out: Collection[unittest.TestCase] = ()  # by `load_tests`

    def _getobj(self) -> Any:
        module = importlib.import_module(self.dotted) if self.dotted else None
        found = getattr(module, "__file__", None)
        if found and os.path.samefile(found, self.path):
            return module
        return super()._getobj()  # type: ignore[no-untyped-call]

    def collect(self) -> Iterator[Any]:
        """Tests that `load_tests` adds come after the module's own."""
        yield from super().collect()
        if self.path.name == "__init__.py" or not callable(getattr(self.obj, "load_tests", None)):
            return
        loader: Any = unittest.TestLoader()
        classes = [value for value in vars(self.obj).values() if isinstance(value, type)]
        own = [loader.loadTestsFromTestCase(cls) for cls in classes if issubclass(cls, unittest.TestCase)]
        standard = list(_cases(own))
        loaded = list(_cases(self.obj.load_tests(loader, loader.suiteClass(own), "test*.py") or ()))
        added = [case for case in loaded if not any(_same(case, other) for other in standard)]
        self.left_out = {case for case in standard if not any(_same(case, other) for other in loaded)}
        seen: Counter[str] = Counter()
        for case in added:
            name = case.id()
            seen[name] += 1
            yield LoadedTest.from_parent(self, name=name + f"[{seen[name]}]" * (seen[name] > 1), case=case)


class LoadedTest(pytest.Item):
    """A test that only `load_tests` knows, such as a doctest."""

    def __init__(self, *, case: unittest.TestCase, **rest: Any) -> None:
        super().__init__(**rest)
        self.case = case

    def runtest(self) -> None:
        result = _Result()
        unittest.TestSuite([self.case]).run(result)
        if result.raised:
            raise result.raised[0]
        if result.unexpectedSuccesses:
            pytest.fail("Unexpected success")
        if result.expectedFailures:
            pytest.xfail()
        if result.skipped:
            pytest.skip(result.skipped[0][1])


class _Result(unittest.TestResult):
    def __init__(self) -> None:
        super().__init__()
        self.raised: list[BaseException] = []

    def addError(self, test: Any, err: Any) -> None:
        self.raised.append(err[1])

    def addFailure(self, test: Any, err: Any) -> None:
        self.raised.append(err[1])

    def addSubTest(self, test: Any, subtest: Any, err: Any) -> None:
        self.raised += [err[1]] if err else []


def _cases(suite: Any) -> Iterator[unittest.TestCase]:
    for test in suite if not isinstance(suite, unittest.TestCase) else [suite]:
        yield from [test] if isinstance(test, unittest.TestCase) else _cases(test)


def _same(one: unittest.TestCase, other: unittest.TestCase) -> bool:
    """Whether two tests are the same, including the parameters that `load_tests` gave them."""
    return one is other or (one == other and _parameters(one) == _parameters(other))


def _parameters(case: unittest.TestCase) -> str:
    return repr({name: value for name, value in vars(case).items() if not name.startswith("_")})
