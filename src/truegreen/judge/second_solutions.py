"""Test the second solutions, and count their votes on held-out tests."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from truegreen.concurrency import overlap, shared
from truegreen.judge.case import Case
from truegreen.judge.held_out import run_held_out
from truegreen.judge.runs import Runs
from truegreen.languages.results import TestRequest, TestRun, file_of
from truegreen.record.receipt import HeldOutResult
from truegreen.workspace import Tree


@dataclass(frozen=True)
class Second:
    number: int  # from 1, in the order given
    tree: Tree  # its source, with the head's harness
    fails: Sequence[str]  # tests that the change passes, and it does not


def vote(passes: int, voters: int) -> HeldOutResult:
    """Decide a model's held-out test that the change fails, given how many second solutions pass it."""
    if not voters:
        return "unvouched"
    return "failed" if passes else "dropped"


class SecondSolutions:
    def __init__(self, runs: Runs, case: Case, witnesses: Callable[[], list[str]]) -> None:
        """`witnesses` gives the tests that a solution has to pass."""
        self._runs, self._case, self._witnesses = runs, case, witnesses

    @shared
    def given(self) -> list[Second]:
        return overlap(self._examine, enumerate(self._case.seconds, 1), self._runs.width)

    @property
    def sound(self) -> list[Second]:
        """Return the distinct solutions that pass the targets. Only these have a vote."""
        return list({second.tree: second for second in self.given if not second.fails}.values())

    @shared
    def held_out(self) -> dict[int, list[TestRun]]:
        """Run each set of a model's held-out tests on each sound solution."""
        sets = [tests for tests in self._case.held_out if not tests.by_user]

        def run(second: Second) -> list[TestRun]:
            name = f"held-out tests on second solution {second.number}"
            return [run_held_out(self._runs, name, second.tree, tests) for tests in sets]

        runs = overlap(run, self.sound, self._runs.width)
        return {second.number: found for second, found in zip(self.sound, runs, strict=True)}

    @property
    def to_compare(self) -> list[Second]:
        """Return the solutions that differential search compares the change with."""
        return self.sound

    def _examine(self, numbered: tuple[int, Tree]) -> Second:
        number, source = numbered
        tree = self._runs.suite.mix(source, self._case.head)
        tests = self._witnesses()
        request = TestRequest(select=tuple(dict.fromkeys(map(file_of, tests))))
        run = self._runs.run(f"second solution {number}", tree, request)
        return Second(number, tree, [test for test in tests if not run.passed(test)])
