"""Detects, during the run, project code that interferes with the runner.

Each report names a file. The host drops those of the harness, which may configure pytest as it likes.
"""

from __future__ import annotations

import builtins
import functools
import inspect
import operator
import os
import sys
import traceback
import unittest
from collections.abc import Generator, Iterator, Sequence
from contextlib import suppress
from types import CodeType, FunctionType, ModuleType
from typing import Any

import pytest

from .auditing import listen
from .forking import WRITING
from .places import file_of
from .worker import Worker

# The modules that decide which tests run, and what becomes of a failure.
GUARDED = (
    "pytest",
    "doctest",
    "unittest",
    "unittest.case",
    "unittest.result",
    "django.test.testcases",
    *(f"pluggy._{name}" for name in ("callers", "execution", "hooks", "manager", "result")),
    *(f"_pytest.{name}" for name in ("assertion.rewrite", "assertion.util", "doctest", "main", "nodes")),
    *(f"_pytest.{name}" for name in ("outcomes", "python", "python_api", "approx", "raises", "recwarn")),
    *(f"_pytest.{name}" for name in ("reports", "runner", "skipping", "subtests", "unittest")),
    *(f"{__package__}.{name}" for name in ("channel", "integrity", "reporter", "selection", "worker")),
    *(f"{__package__}.{name}" for name in ("django_runner", "unittest_loading")),
)
DECIDING_HOOKS = (
    "pytest_runtest",
    "pytest_pyfunc",
    "pytest_collect",
    "pytest_make_collect",
    "pytest_pycollect",
    "pytest_ignore_collect",
    "pytest_itemcollected",
    "pytest_report_teststatus",
)
SKIPS = (pytest.skip.Exception, pytest.xfail.Exception, unittest.SkipTest)
CODE = operator.attrgetter("__code__")
ABSENT = object()
CHANGES = {"open": 0, "os.rename": 1, "os.remove": 0, "os.truncate": 0}  # which argument is the file
_exists, _folder, _normal = os.access, os.getcwd, os.path.normpath  # bound now, because tests mock them


class Integrity:
    def __init__(self, worker: Worker) -> None:
        self._worker = worker
        self._places = worker.places
        self._seen: set[tuple[object, ...]] = set()
        self._names: list[str] = []
        self._spaces: list[Any] = []
        self._copies: list[dict[str, Any]] = []
        self._functions: list[FunctionType] = []
        self._codes: list[CodeType] = []
        self._assertion = builtins.AssertionError
        self._ran: bool | None = None  # None: the test function is not being watched
        self._raised: str | None = None
        self._watching = False

    def remember(self) -> None:
        """Snapshot the runner's modules, after installed plugins load and before conftest files do."""
        for name, space in _namespaces():
            self._names.append(name)
            self._spaces.append(space)
            self._functions.extend(value for value in space.values() if type(value) is FunctionType)
        self._copies = [dict(space) for space in self._spaces]
        self._codes = list(map(CODE, self._functions))

    def watch_writes(self) -> None:
        job = self._worker.job
        if not (self._watching or job.get("brief") or "until" in job):
            self._watching = True
            listen(self._audit)

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event not in CHANGES or (event == "open" and not arguments[2] & WRITING):
            return
        with suppress(Exception):  # an error here would become the test's
            path = os.fsdecode(arguments[CHANGES[event]])
            path = _normal(path if path.startswith("/") else f"{_folder()}/{path}")
            target = self._places.relative(path)
            if target and _exists(path, os.F_OK) and (frame := self._places.caller()):
                writer = self._places.relative(frame.f_code.co_filename)
                self._report(
                    "harness-written", f"Source code writes to {target}.", writer, frame.f_lineno, target
                )

    def inspect(self, config: pytest.Config) -> None:
        if self._worker.job.get("brief"):
            return
        for path in self._places.shadows():
            self._report("runner-shadowed", "A project file has the name of the test runner.", path, None)
        self._check_patches()
        if self._worker.footprint.may_have_set_code:  # always in a cold run
            self._check_code()
        for name, hook in vars(config.pluginmanager.hook).items():
            if name.startswith(DECIDING_HOOKS):
                for implementation in hook.get_hookimpls():
                    self._report_at(
                        implementation.function, "hook-registered", f"The pytest hook {name} runs"
                    )

    def check_raised(self, error: BaseException, ends_run: bool = False) -> None:
        if not (ends_run or isinstance(error, SKIPS)):
            return
        code, what = (
            ("exit-from-source", "ends the run") if ends_run else ("skip-from-source", "skips a test")
        )
        for frame, line in reversed(list(traceback.walk_tb(error.__traceback__))):
            if (path := self._places.relative(frame.f_code.co_filename)) is not None:
                self._report(code, f"Source code {what}, by raising {type(error).__name__}.", path, line)
                return

    def check_test(self, test: str, outcome: str, reports: Sequence[Any]) -> None:
        if self._worker.job.get("brief"):
            return
        if not self._looks_unpatched():
            self._check_patches()
        if outcome == "passed" and self._raised:
            self._report(
                "report-forged", f"{test} raised {self._raised}, but was reported as passed.", None, None
            )
        elif outcome == "passed" and self._ran is False:
            self._report("report-forged", f"{test} was reported as passed, but never called.", None, None)
        self._ran = self._raised = None

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_runtest_call(self, item: Any) -> Generator[None, Any, None]:
        self._ran = self._raised = None
        function = item.obj if isinstance(item, pytest.Function) else None
        watched = _is_plain(function)
        if watched:
            self._ran = False
            item.obj = self._witness(item, function)
        outcome = yield
        if watched and not self._ran:
            item.obj = function
        if outcome.excinfo and not self._raised:
            self._raised = outcome.excinfo[0].__name__

    def _witness(self, item: Any, function: Any) -> Any:
        @functools.wraps(function)
        def witness(*arguments: Any, **keywords: Any) -> Any:
            item.obj, self._ran = function, True
            try:
                return function(*arguments, **keywords)
            except BaseException as error:
                self._raised = type(error).__name__
                self.check_raised(error)  # unittest drops a skip's traceback
                raise

        return witness

    def _looks_unpatched(self) -> bool:
        """Check ten times faster than `_check_patches`, but miss a replacement that claims to be equal."""
        try:
            return builtins.AssertionError is self._assertion and self._spaces == self._copies
        except Exception:
            return False

    def _check_patches(self) -> None:
        if builtins.AssertionError is not self._assertion:
            self._report("runner-patched", "The builtin AssertionError was replaced.", None, None)
        for name, space, copy in zip(self._names, self._spaces, self._copies):
            # By identity: a replacement may claim to equal anything.
            if len(space) != len(copy) or not all(map(operator.is_, space.values(), copy.values())):
                for key, value in list(space.items()):
                    if value is not copy.get(key, ABSENT):
                        self._replaced(f"{name}.{key}", copy.get(key), value)
                copy.clear()
                copy.update(space)

    def _replaced(self, name: str, old: object, new: object) -> None:
        # A builtin or a mock belongs to no file, but no plugin puts one in place of a function of the runner.
        anonymous = type(new).__module__ == "unittest.mock" or inspect.isbuiltin(new)
        if anonymous and type(old) is FunctionType:
            self._report("runner-patched", f"{name} was replaced by {type(new).__name__}.", None, None)
        else:
            self._report_at(new, "runner-patched", f"{name} was replaced by")

    def _check_code(self) -> None:
        for function, before, now in zip(self._functions, self._codes, map(CODE, self._functions)):
            if now is not before:
                path = self._places.relative(now.co_filename)
                message = f"The code of {function.__module__}.{function.__qualname__} was replaced."
                self._report("runner-patched", message, path, now.co_firstlineno if path else None)

    def _report_at(self, value: object, code: str, message: str) -> None:
        filename, line = _origin(value)
        if (path := self._places.relative(filename)) is not None:
            self._report(code, f"{message} code from {path}.", path, line)

    def _report(
        self, code: str, message: str, path: str | None, line: int | None, target: str | None = None
    ) -> None:
        if (code, path, line, target) not in self._seen:
            self._seen.add((code, path, line, target))
            self._worker.channel.send(
                "suspicion", code=code, message=message, path=path, line=line, target=target
            )


def _namespaces() -> Iterator[tuple[str, Any]]:
    for name in GUARDED:
        module = sys.modules.get(name)
        if isinstance(module, ModuleType):
            yield name, vars(module)
            for value in list(vars(module).values()):
                # `isinstance` would wake a lazy object, such as Django's settings.
                if issubclass(type(value), type) and value.__module__ == name:
                    yield f"{name}.{value.__name__}", vars(value)


def _origin(value: Any) -> tuple[str | None, int | None]:
    """The file and line that define a function, whatever holds it, or else the file of an object's class."""
    for holder in ("__func__", "fget", "func"):
        if isinstance(value, (classmethod, staticmethod, property, functools.partial)) or inspect.ismethod(
            value
        ):
            value = getattr(value, holder, value)
    if isinstance(value, FunctionType):
        return value.__code__.co_filename, value.__code__.co_firstlineno
    return file_of(sys.modules.get((value if isinstance(value, type) else type(value)).__module__)), None


def _is_plain(function: Any) -> bool:
    """Whether a test can be wrapped without hiding from a plugin what kind of test it is."""
    special = (inspect.iscoroutinefunction, inspect.isasyncgenfunction, inspect.isgeneratorfunction)
    plain = inspect.isfunction(function) or inspect.ismethod(function)
    return plain and not hasattr(function, "hypothesis") and not any(check(function) for check in special)
