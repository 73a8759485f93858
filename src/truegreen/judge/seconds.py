"""Second solutions: which of them may be heard, and what their votes mean."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from truegreen.concurrency import overlap, shared
from truegreen.judge.held_out import run_held_out
from truegreen.languages.results import TestRequest, TestRun, file_of
from truegreen.record.receipt import HeldOutResult
from truegreen.workspace import Tree

if TYPE_CHECKING:
    from truegreen.judge.evidence import Evidence


@dataclass(frozen=True)
class Second:
    number: int  # from 1, in the order given
    tree: Tree  # its source, with the head's harness
    fails: Sequence[str]  # tests that the change passes, and it does not


def vote(passes: int, voters: int) -> HeldOutResult:
    """The fate of a model's held-out test that the change fails, when so many second solutions pass it."""
    if not voters:
        return "unvouched"
    return "failed" if passes else "dropped"


class Seconds:
    def __init__(self, evidence: Evidence) -> None:
        self._evidence = evidence

    @shared
    def given(self) -> list[Second]:
        evidence = self._evidence
        return overlap(self._examine, enumerate(evidence.case.seconds, 1), evidence.runs.width)

    @property
    def sound(self) -> list[Second]:
        """A solution that fails the targets vouches for nothing. The same solution twice has one vote."""
        return list({second.tree: second for second in self.given if not second.fails}.values())

    @shared
    def held_out(self) -> dict[int, list[TestRun]]:
        """For each sound solution, a run of each set of a model's held-out tests."""
        evidence = self._evidence
        sets = [tests for tests in evidence.case.held_out if not tests.by_user]

        def run(second: Second) -> list[TestRun]:
            name = f"held-out tests on second solution {second.number}"
            return [run_held_out(evidence, name, second.tree, tests) for tests in sets]

        runs = overlap(run, self.sound, evidence.runs.width)
        return {second.number: found for second, found in zip(self.sound, runs, strict=True)}

    @property
    def to_compare(self) -> list[Second]:
        """The solutions that differential search holds the change against."""
        return self.sound

    def _examine(self, numbered: tuple[int, Tree]) -> Second:
        evidence, (number, source) = self._evidence, numbered
        tree = evidence.suite.mix(source, evidence.change.head)
        tests = evidence.witnesses
        request = TestRequest(select=tuple(dict.fromkeys(map(file_of, tests))))
        run = evidence.runs.run(f"second solution {number}", tree, request)
        return Second(number, tree, [test for test in tests if not run.passed(test)])
