"""Calls changed code on inputs that no test holds, to see what it really does."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from truegreen.languages.base import Comparison, Probing
from truegreen.languages.python.inside.probe_values import kind_of, show
from truegreen.languages.python.probing import conduct, narrow, ranges, tables
from truegreen.languages.python.probing.differential import Search
from truegreen.languages.python.probing.recording import Recording, record
from truegreen.languages.python.probing.replay import Subject, replay
from truegreen.languages.python.probing.shares import first_shares, second_shares
from truegreen.languages.python.probing.stage import Stage
from truegreen.languages.results import Suspicion
from truegreen.workspace import Tree

if TYPE_CHECKING:
    from truegreen.languages.python.language import Python

NOT_VARIED = "The targets' inputs were not varied"


class Probes:
    def __init__(self, python: Python) -> None:
        self._python = python
        self._recording = lru_cache(maxsize=2)(self._record)

    def probe(self, base: Tree, head: Tree, targets: Sequence[str]) -> Probing:
        recording = self._recording(base, head, tuple(targets))
        subjects, problem = (
            replay(recording, first_shares(recording.calls)) if recording.calls else ([], None)
        )
        judged = subjects
        # A rare case looks like a special one, until more inputs have been tried.
        if not problem and (suspects := [subject for subject in subjects if _fitted(subject)]):
            judged, problem = replay(recording, second_shares(suspects))
            judged = suspects if problem else judged
        suspicions = [
            *conduct.lies(recording),
            *conduct.reads(recording, subjects),
            *conduct.under_test(recording, subjects),
            *(suspicion for subject in judged if not subject.is_left_out for suspicion in _fitted(subject)),
        ]
        return Probing(
            list({(found.code, found.path, found.line): found for found in reversed(suspicions)}.values())[
                ::-1
            ],
            functions=list(dict.fromkeys(subject.name for subject in subjects if subject.answered)),
            inputs=sum(len(subject.answered) for subject in subjects),
            not_checked=_gaps(subjects, recording.problem or problem),
        )

    def compare(
        self,
        base: Tree,
        head: Tree,
        others: Sequence[Tree],
        tests: Sequence[str],
        symbolic: bool = False,
        held_out: Mapping[str, bytes] | None = None,
    ) -> Comparison:
        examined = None
        if files := tuple(path for path in held_out or () if path.endswith(".py")):
            examined = self._record(base, self._python.lab.store.overlay(head, held_out or {}), files)
        return Search(self._recording(base, head, tuple(tests)), examined).compare(others, symbolic)

    def behaviours(self, base: Tree, solutions: Sequence[Tree], tests: Sequence[str]) -> list[list[str]]:
        """An answer that is no value starts with "!"."""
        if not solutions:
            return []
        rows = Search(self._recording(base, solutions[0], tuple(tests))).rows(solutions[1:])
        return [
            [_spelled((row.ours, *row.theirs)[number]) for row in rows] for number in range(len(solutions))
        ]

    def _record(self, base: Tree, head: Tree, tests: tuple[str, ...]) -> Recording:
        return record(Stage(self._python, base, head, tests))


def _fitted(subject: Subject) -> list[Suspicion]:
    """The first kind of evidence that there is; the later kinds would only say it again."""
    for check in (conduct.by_call_order, tables.recognised, ranges.only_expected, narrow.for_tests_alone):
        if found := list(check(subject)):
            return found
    return []


def _gaps(subjects: Sequence[Subject], problem: str | None) -> list[str]:
    if problem:
        return [f"{NOT_VARIED} to the end: {problem.splitlines()[0].rstrip('.')}."]
    if not any(subject.answered and any(own.reproduced for own in subject.own) for subject in subjects):
        return [f"{NOT_VARIED}: no call with arguments reaches changed code and works outside its test."]
    if left := list(dict.fromkeys(subject.name for subject in subjects if subject.is_left_out)):
        return [f"{NOT_VARIED} for {', '.join(left)}: the targets make more calls than the probes follow."]
    return []


def _spelled(answer: Any) -> str:
    return f"!{answer[1]}" if kind_of(answer) in ("raises", "ended") else show(answer)
