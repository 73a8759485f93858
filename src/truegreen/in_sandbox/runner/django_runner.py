"""Runs pytest's session inside Django's test runner, in place of unittest's loader and result.

The project's own entry point starts as it always does, so its settings, its runner class and its options
all hold. Where it reaches `DiscoverRunner.run_tests`, pytest collects and runs the tests.
"""

from __future__ import annotations

import fnmatch
import importlib
import os
import runpy
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from pathlib import Path
from types import TracebackType
from typing import Any

import pytest
from _pytest import main as pytest_main

from .django_calls import refuse_databases
from .unittest_loading import Loading, case_of
from .worker import Worker

NOT_REACHED = (
    "`python {}` ended without calling Django's DiscoverRunner.run_tests, so its tests cannot be followed. "
    "Name the command that runs them with --test-cmd."
)


class DjangoRunner:
    def __init__(
        self,
        worker: Worker,
        program: Sequence[str],
        loading: Loading,
        failed: Callable[[BaseException], None],
        call_alone: Callable[[Callable[[], None]], None],
    ) -> None:
        """`call_alone(prepare)` runs a job that has no tests, after calling `prepare`."""
        self._worker, self._program, self._loading = worker, program, loading
        self._failed, self._call_alone = failed, call_alone
        self._runner: Any = None
        self._django: Any = None
        self._labels: list[tuple[str, list[str]]] = []  # each one's file or folder, and the names in it
        self._unsearched: set[Path] = set()
        self._databases: Any = None
        self._error: tuple[Exception, TracebackType | None] | None = None

    @pytest.hookimpl(tryfirst=True)
    def pytest_cmdline_main(self, config: pytest.Config) -> int:
        def run_tests(runner: Any, test_labels: Sequence[str] = (), *_: Any, **__: Any) -> int:
            if self._runner is None:
                self._runner = runner
                self._run_session(config, test_labels)
            return 0

        try:
            self._django = importlib.import_module("django.test.runner")
            self._django.DiscoverRunner.run_tests = run_tests
            self._start_program()
            raise RuntimeError(NOT_REACHED.format(" ".join(self._program)))
        except (Exception, SystemExit) as error:
            if not config.pluginmanager.has_plugin("session"):
                self._failed(error)
        return 0

    def _start_program(self) -> None:
        is_module = self._program[0] == "-m"
        sys.argv[:] = self._program[is_module:]
        if is_module:
            runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
        else:
            script = os.path.abspath(sys.argv[0])
            self._worker.places.add(os.path.dirname(script))
            runpy.run_path(script, run_name="__main__")

    def _run_session(self, config: pytest.Config, labels: Sequence[str]) -> None:
        runner = self._runner
        runner.interactive, runner.parallel = False, 0
        runner.setup_test_environment()
        self._call_alone(refuse_databases)
        self._labels = [self._locate(label) for label in self._labels_of_runner(labels) or ["."]]
        paths = list(dict.fromkeys(Path(path) for path, _ in self._labels))
        config.args = [str(path) for path in paths if path.is_file() or set(path.parents).isdisjoint(paths)]
        try:
            pytest_main.pytest_cmdline_main(config)
        finally:
            if self._databases is not None:
                runner.teardown_databases(self._databases)
            runner.teardown_test_environment()

    def _labels_of_runner(self, labels: Sequence[str]) -> Sequence[str]:
        """Ask the project's runner for its labels, since it may choose them in `build_suite`."""
        chosen: list[str] = []

        def build_suite(runner: Any, test_labels: Sequence[str] = (), *_: Any, **__: Any) -> Any:
            chosen.extend(test_labels or ["."])
            return runner.test_suite()

        with self._replacing("build_suite", build_suite):
            self._runner.build_suite(labels)
        return chosen or labels

    def _locate(self, label: str) -> tuple[str, list[str]]:
        """Return the file or folder that a label names, and the class and method in it."""
        if os.path.exists(label):
            top = os.path.abspath(self._runner.top_level or label)
            while not self._runner.top_level and os.path.exists(f"{top}/__init__.py"):
                top = os.path.dirname(top)
            self._search(os.path.abspath(label), top)
            return os.path.abspath(label), []
        names = label.split(".")
        for count in range(len(names), 0, -1):
            with suppress(ModuleNotFoundError, AttributeError, ValueError):
                if spec := find_spec(".".join(names[:count])):
                    path = next(iter(spec.submodule_search_locations or ()), spec.origin) or ""
                    if os.path.isdir(path) and count < len(names):
                        break
                    self._search(path, str(Path(path).parents[count - 1]))
                    return path, names[count:]
        raise ModuleNotFoundError(f"No module named {label!r}", name=label)

    def _search(self, start: str, top: str) -> None:
        """Search only packages, as Django does. Where that finds no tests, other folders count too."""
        self._loading.import_from(start, top)
        others, found = set(), False
        for folder, inner, files in os.walk(start):
            found = found or bool(fnmatch.filter(files, self._runner.pattern or "test*.py"))
            others |= {Path(folder, name) for name in inner if not Path(folder, name, "__init__.py").exists()}
            inner[:] = [name for name in inner if Path(folder, name) not in others]
        self._unsearched |= others if found else set()

    def pytest_ignore_collect(self, collection_path: Path, config: pytest.Config) -> bool | None:
        if any(Path(path).is_relative_to(collection_path) for path, _ in self._labels):
            return None
        as_django = not config.getini("python_functions") and not self._worker.job.get("select")
        return True if as_django and collection_path in self._unsearched else None

    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        def rank(item: pytest.Item) -> int:
            kinds = self._runner.reorder_by
            return next((n for n, kind in enumerate(kinds) if isinstance(case_of(item), kind)), len(kinds))

        items[:] = sorted(filter(self._is_wanted, items), key=rank)

    def _is_wanted(self, item: pytest.Item) -> bool:
        runner, case = self._runner, case_of(item)
        if case is None:
            return True
        names = [names for path, names in self._labels if path == str(item.path)]
        patterns = getattr(runner, "test_name_patterns", None)
        tags = {*getattr(case, "tags", ()), *getattr(getattr(case, item.name, None), "tags", ())}
        return (
            (not names or any(item.nodeid.split("::")[1:][: len(wanted)] == wanted for wanted in names))
            and (not patterns or any(fnmatch.fnmatchcase(case.id(), pattern) for pattern in patterns))
            and (not runner.tags or not tags.isdisjoint(runner.tags))
            and tags.isdisjoint(runner.exclude_tags)
        )

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        """Create the databases now, before the checkpoint for mutants, so that those need no migrations."""
        self._worker.channel.send("loading", path=None)
        cases = list(map(case_of, session.items))
        try:
            needed = self._runner.get_databases(self._runner.test_suite(filter(None, cases)))
            if any(case is None for case in cases):
                needed = {**dict.fromkeys(self._aliases(), False), **needed}
            self._create_databases(needed)
            self._runner.run_checks(needed)
        except Exception as error:
            self._error = error, error.__traceback__

    def _aliases(self) -> list[str]:
        connections = importlib.import_module("django.db").connections
        return [name for name in connections if "dummy" not in connections[name].settings_dict["ENGINE"]]

    def _create_databases(self, needed: Any) -> None:
        serialized = {alias for alias in needed if not isinstance(needed, dict) or needed[alias]}
        self._databases = self._runner.setup_databases(aliases=needed, serialized_aliases=serialized)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> bool:
        """Run the tests within the runner's `run_suite`, which a project may wrap."""
        pending = [session]

        def run_suite(runner: Any, suite: Any, **_: Any) -> Any:
            while pending:
                pytest_main.pytest_runtestloop(pending.pop())
            return importlib.import_module("unittest").TestResult()

        with self._replacing("run_suite", run_suite):
            self._runner.run_suite(self._runner.test_suite())
        run_suite(self._runner, None)
        return True

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_setup(self) -> None:
        """A migration or a system check that fails keeps every test from running, as it does in Django."""
        if self._error:
            raise self._error[0].with_traceback(self._error[1])

    @contextmanager
    def _replacing(self, name: str, method: object) -> Iterator[None]:
        runner = self._django.DiscoverRunner
        original = getattr(runner, name)
        setattr(runner, name, method)
        try:
            yield
        finally:
            setattr(runner, name, original)
