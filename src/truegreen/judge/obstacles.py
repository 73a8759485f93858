"""Decide which failures our copy, our limits or the environment may have caused, rather than the change."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from truegreen.concurrency import shared
from truegreen.judge.change import Change
from truegreen.judge.failure_groups import by_cause, cause_key, headline, same_error
from truegreen.judge.gap_search import IDENTITY, SYSTEM, GapSearch, advice, sentences_once
from truegreen.judge.outcomes import fails, failure_of
from truegreen.judge.runs import Runs
from truegreen.languages.base import EditKind
from truegreen.languages.gaps import Gap
from truegreen.languages.results import Cause, Failure, TestRun
from truegreen.sandbox.script import HOME
from truegreen.suite.suite import Suite
from truegreen.text import plural

MAX_GAPS = 3  # named for one cause; the likeliest come first
NEAR_THE_LIMIT = 0.5  # a test that took this share of `test_timeout` before may pass it on a busy machine

_AUTHORS = (Cause.BUILD, Cause.MISSING_SYMBOL)  # faults that no gap in the data explains

TIME_LIMIT = Gap(
    "The setting `test_timeout` cut it short.", "If the test is only slow, raise `test_timeout`."
)


@dataclass(frozen=True)
class Obstacle:
    gaps: tuple[Gap, ...]
    certain: bool  # the error itself shows that the test could not run here

    @property
    def what(self) -> str:
        return sentences_once(gap.what for gap in self.gaps[:MAX_GAPS])

    @property
    def remedy(self) -> str:
        return advice(self.gaps[:MAX_GAPS])


class Obstacles:
    """The obstacles of the tests that fail with the change."""

    def __init__(self, suite: Suite, change: Change, runs: Runs) -> None:
        self._suite, self._change, self._runs = suite, change, runs
        self.search = GapSearch(
            suite,
            change.head,
            lambda asked: runs.run("failures with coverage", change.head, asked),
            change.base,
        )

    def __contains__(self, test: str) -> bool:
        return test in self._found

    def get(self, test: str) -> Obstacle | None:
        return self._found.get(test)

    @shared
    def _found(self) -> dict[str, Obstacle]:
        head = self._runs.head
        failures = head.failures
        old = {test for test in failures if fails(self._runs.base, test)}
        searched = [test for test in failures if test in old or self._is_unexplained(test, failures[test])]
        touched = self.search.in_code_run_by(_quick(head, searched))
        found = {}
        for test, failure in failures.items():
            if test in old:
                obstacle = of_old_failure(self.search, test, failure, touched.get(test, []))
            else:
                obstacle = self._of_new_failure(test, failure, touched.get(test, []))
            if obstacle:
                found[test] = obstacle
        return found

    def _is_unexplained(self, test: str, failure: Failure) -> bool:
        """Whether a new test fails in the same way without the change, or does not get as far there."""
        without = self._runs.old_source
        before = failure_of(without, test)
        if before is None or self._runs.base.passed(test):
            return False
        return (
            same_error(failure, before) or before.cause is Cause.MISSING_SYMBOL or test not in without.results
        )

    def _of_new_failure(self, test: str, failure: Failure, touched: list[Gap]) -> Obstacle | None:
        """Find a new failure's obstacle. This takes stronger signs, as the change is the likelier cause."""
        before = self._runs.base.results.get(test)
        if failure.cause is Cause.TIMEOUT:
            was_quick = (
                before and before.seconds < NEAR_THE_LIMIT * self._suite.checkouts.settings.test_timeout
            )
            return (
                None if was_quick or test not in self._runs.head.results else Obstacle((TIME_LIMIT,), False)
            )
        if failure.setting or (failure.cause is Cause.ENVIRONMENT and self._is_uninstalled(failure)):
            return _obstacle(_stated(failure), [*touched, *self.search.general])
        named = [] if before else self.search.in_test(test)
        named += (
            self.search.general
            if failure.cause not in _AUTHORS and self._is_unexplained(test, failure)
            else []
        )
        return _obstacle([], [*self.search.in_error(failure), *named, *touched])

    def _is_uninstalled(self, failure: Failure) -> bool:
        """Whether a missing module is a dependency, rather than a name that the change made up."""
        if failure.declared or self.search.general:
            return True
        if cause_key(failure) in map(cause_key, self._runs.base.failures.values()):
            return True
        return EditKind.DEPENDENCIES in self._change.edits


def of_old_failure(search: GapSearch, test: str, failure: Failure, touched: Sequence[Gap]) -> Obstacle | None:
    """Return None only if nothing points at the sandbox, its limits or the environment."""
    if failure.cause is Cause.TIMEOUT:
        return Obstacle((TIME_LIMIT,), True)
    named = [*search.in_error(failure), *search.in_text(failure.output), *search.in_test(test), *touched]
    named += [IDENTITY] if str(HOME) in f"{failure.message}\n{failure.output}" else []
    stated = _stated(failure)
    system = [SYSTEM] if not (stated or named) and search.depends_on_system(failure) else []
    return _obstacle(stated, [*search.general, *named, *system])


def describe_failures(search: GapSearch, run: TestRun) -> tuple[str, str]:
    """Return the commonest error of a run that has no change in it, and the advice for all its failures."""
    groups = sorted(by_cause(run, run.failures), key=len, reverse=True)
    firsts = [tests[0] for tests in groups]
    touched = search.in_code_run_by(_quick(run, firsts))
    obstacles = [of_old_failure(search, test, run.failures[test], touched.get(test, [])) for test in firsts]
    gaps = [gap for obstacle in obstacles if obstacle for gap in obstacle.gaps[:MAX_GAPS]]
    hints = [text for gap in [*search.general, *gaps] for text in (gap.what, gap.remedy)]
    where = "the suite" if firsts[0] == "." else firsts[0]
    alike = f" ({plural(len(groups[0]) - 1, 'other')} too)" if len(groups[0]) > 1 else ""
    return f"{where}{alike}: {headline(run.failures[firsts[0]])}", sentences_once(hints)


def _stated(failure: Failure) -> list[Gap]:
    """Return the obstacle that the runner recognised in the error."""
    if failure.setting:
        what = f"The setting `{failure.setting}` is in its way."
        return [Gap(what, failure.remedy or f"Change the setting `{failure.setting}`.")]
    if failure.cause is Cause.ENVIRONMENT:
        return [Gap("", failure.remedy or "Install what it needs.")]
    return []


def _obstacle(stated: list[Gap], possible: list[Gap]) -> Obstacle | None:
    gaps = tuple(dict.fromkeys([*stated, *possible]))
    return Obstacle(gaps, bool(stated)) if gaps else None


def _quick(run: TestRun, tests: Iterable[str]) -> list[str]:
    """Drop the tests that timed out, since a rerun would only time out again."""
    failures = run.failures
    return [test for test in tests if failures[test].cause is not Cause.TIMEOUT]
