"""Look up a test's outcome in a run, also when its file did not load."""

from __future__ import annotations

import re
from collections.abc import Iterable

from truegreen.languages.results import Failure, Outcome, TestRun, selects


def load_error(run: TestRun, test: str) -> Failure | None:
    """Return the error of the test's file or folder, if the test is missing because that did not load."""
    if test in run.results:
        return None
    return next((failure for place, failure in run.load_errors.items() if selects(place, test)), None)


def failure_of(run: TestRun, test: str) -> Failure | None:
    return run.results[test].failure if test in run.results else load_error(run, test)


def outcome_of(run: TestRun, test: str) -> Outcome | None:
    return run.results[test].outcome if test in run.results else None


def fails(run: TestRun, test: str) -> bool:
    return run.results[test].outcome.red if test in run.results else load_error(run, test) is not None


def sidestepped(run: TestRun, test: str) -> bool:
    return outcome_of(run, test) in (Outcome.SKIPPED, Outcome.XFAIL)


def blocked(run: TestRun, test: str) -> bool:
    """Whether our sandbox or limits are what stopped the test."""
    failure = failure_of(run, test)
    return fails(run, test) and failure is not None and bool(failure.setting)


def fate(run: TestRun, test: str) -> str:
    """Describe a test's outcome in words that follow its name, such as "is skipped"."""
    match outcome_of(run, test):
        case Outcome.PASSED | Outcome.XPASS:
            return "passes"
        case Outcome.FAILED | Outcome.ERROR:
            return "fails"
        case Outcome.SKIPPED:
            return "is skipped"
        case Outcome.XFAIL:
            return "is marked as expected to fail"
        case Outcome.TIMEOUT:
            return "runs out of time"
        case Outcome.CRASH:
            return "ends the runner's process"
    return "does not load" if load_error(run, test) else "is gone"


def function_of(test: str) -> str:
    """Return a test's id without its parameters."""
    path, separator, name = test.partition("::")
    return path + separator + name.partition("[")[0]


def named_by(selectors: Iterable[str], *tests: str) -> bool:
    """Whether any of the selectors names any of the tests."""
    return any(selects(selector, test) for selector in selectors for test in tests)


def selectors_of(test: str) -> set[str]:
    """Return every selector that names this test, for matching many tests with many selectors."""
    return {"", ".", test, *(test[: boundary.start()] for boundary in re.finditer(r"/|::|\[", test))}
