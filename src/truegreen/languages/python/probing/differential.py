"""Differential search: the same made-up inputs go to several solutions, and a difference is made small."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from truegreen.languages.base import Comparison, Difference
from truegreen.languages.python.inside.probe_values import alike, kind_of, show
from truegreen.languages.python.probing.recording import Recording
from truegreen.languages.python.probing.records import Input
from truegreen.workspace import Tree

INPUTS = 200  # shared among the functions
CALL_SECONDS = 0.05  # of CPU; an input that takes longer is left out
MAX_SHRINKS = 12
# Habits of the tests' inputs that made-up inputs keep.
KEPT_HABITS: tuple[str, ...] = ()


@dataclass(frozen=True)
class Row:
    """One input, with the change's answer and the other solutions'."""

    input: Input
    ours: Any
    theirs: Sequence[Any]

    @property
    def function(self) -> tuple[str, str]:
        module, name = self.input.steps[-1][:2]
        return module, name


class Search:
    def __init__(self, recording: Recording) -> None:
        self._recording = recording
        self._stage = recording.stage

    def compare(self, others: Sequence[Tree]) -> Comparison:
        rows = self.rows(others)
        smallest = {row.function: row for row in reversed(rows) if self._opposed(row)}
        differences = [self._difference(self._shrunk(row, others)) for row in smallest.values()]
        heard = [row for row in rows if _is_answer(row.ours) and any(map(_is_answer, row.theirs))]
        functions = list(dict.fromkeys(row.function[1] for row in heard))
        return Comparison(differences, functions, len(heard), self._gaps(rows, functions))

    def rows(self, others: Sequence[Tree], **search: Any) -> list[Row]:
        recording, stage = self._recording, self._stage
        search = {
            "seeds": self._seeds,
            "untested": list(self._untested),
            "pool": stage.constants,
            "seed": stage.settings.seed,
            "count": INPUTS,
            "keep": KEPT_HABITS,
        } | search
        inputs, ours = recording.ask(stage.reading.head, CALL_SECONDS, search=search)
        episodes = [made.steps for made in inputs]
        theirs = [recording.ask(other, CALL_SECONDS, episodes=episodes)[1] for other in others if inputs]
        return [
            Row(made, answer, answers) for made, answer, *answers in zip(inputs, ours, *theirs, strict=True)
        ]

    @cached_property
    def _seeds(self) -> list[list[Any]]:
        """A helper that the change added may mean something else in another solution."""
        recording = self._recording
        old = {(edit.after.path, name) for edit in self._stage.edits for name in edit.before.functions}
        return [
            call.steps
            for call in recording.calls
            if call.direct
            or ((recording.path(call.file), call.function) in old and _is_public(call.function))
        ]

    @cached_property
    def _untested(self) -> dict[tuple[str, str], str]:
        """Changed public functions that no test calls, by module and name, with their paths."""
        recording = self._recording
        called = {(recording.path(call.file), call.function) for call in recording.calls}
        return {
            (module, name): path
            for path, name in self._stage.functions
            if (path, name) not in called and _is_public(name) and "." not in name
            if (module := recording.module_of(path))
        }

    @cached_property
    def _refusals(self) -> set[Any]:
        """The exceptions that tests expect. Any other only says that the input was not a fit one."""
        return {call.returned for call in self._recording.calls if kind_of(call.returned) == "raises"}

    def _opposed(self, row: Row) -> list[Any]:
        """The other solutions' answers that speak against the change's."""
        if not _is_answer(row.ours):
            return []
        heard = [a for a in row.theirs if _is_answer(a) and (kind_of(a) != "raises" or a in self._refusals)]
        both_refuse = kind_of(row.ours) == "raises"
        return [a for a in heard if not alike(row.ours, a) and not (both_refuse and kind_of(a) == "raises")]

    def _shrunk(self, row: Row, others: Sequence[Tree]) -> Row:
        seeds = [steps for steps in self._seeds if tuple(steps[-1][:2]) == row.function]
        search = {"seeds": seeds, "untested": [] if seeds else [row.function]}
        for _ in range(MAX_SHRINKS):
            rows = self.rows(others, below=row.input.steps, **search)
            less = next((r for r in rows if r.input.size < row.input.size and self._opposed(r)), None)
            if less is None:
                break
            row = less
        return row

    def _difference(self, row: Row) -> Difference:
        recording = self._recording
        homes = {tuple(c.steps[-1][:2]): (recording.path(c.file), c.function) for c in recording.calls}
        path, name = homes.get(row.function) or (self._untested[row.function], row.function[1])
        line = self._stage.line_of(path, name) or 1
        return Difference(path, line, row.input.text, show(row.ours), show(self._opposed(row)[0]))

    def _gaps(self, rows: Sequence[Row], functions: Sequence[str]) -> list[str]:
        gaps = []
        if not functions:
            why = self._recording.problem or "no call to changed code could be made outside its test"
            gaps.append(f"Agreement with another solution: {why}.")
        elif missed := [name for _, name in self._untested if name not in functions]:
            gaps.append(
                f"Agreement on {', '.join(missed)}: it needs a test or type hints, and both solutions."
            )
        if slow := [
            row for row in rows if row.ours == ("ended", "hangs") and any(map(_is_answer, row.theirs))
        ]:
            gaps.append(f"Agreement on {slow[0].input.text}: the change took too long to answer.")
        return gaps


def _is_answer(answer: Any) -> bool:
    return kind_of(answer) != "ended"


def _is_public(name: str) -> bool:
    return not any(part.startswith("_") and not part.endswith("__") for part in name.split("."))
