"""Give the same generated inputs to several solutions, and shrink an input on which they differ."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from truegreen.analysis.behaviour import symbolic
from truegreen.analysis.behaviour.recording import Recording, in_brief
from truegreen.analysis.behaviour.records import Input
from truegreen.analysis.results import Comparison, Difference
from truegreen.in_sandbox.calls.values import alike, kind_of, show
from truegreen.workspace import Tree

INPUTS = 300  # shared among the functions
CALL_SECONDS = 0.03  # of CPU; an input that takes longer is left out
MAX_SHRINKS = 20

Name = tuple[str, str]  # a module, and a function in it


@dataclass(frozen=True)
class Row:
    """One input, with the change's answer and the other solutions'."""

    input: Input
    ours: Any
    theirs: Sequence[Any]
    expected_errors: frozenset[Any]  # exceptions that tests expect; any other marks an invalid input

    @cached_property
    def disagreeing(self) -> list[int]:
        """Return the numbers of the solutions that answer otherwise than the change."""
        return [number for number, answer in enumerate(self.theirs) if self._disagrees(answer)]

    def excuse(self) -> str:
        """Say why two right solutions might differ here, if there is a reason."""
        if self.input.breaks:
            return f"no test, visible or held out, has an input with {self.input.breaks[0]}"
        outvoted = sum(alike(self.ours, answer) for answer in self.theirs) > len(self.disagreeing)
        return "most second solutions agree with the change" if outvoted else ""

    def _disagrees(self, answer: Any) -> bool:
        if not (_is_answer(self.ours) and _is_answer(answer)):
            return False
        if kind_of(answer) == "raises":
            return answer in self.expected_errors and kind_of(self.ours) != "raises"
        return not alike(self.ours, answer)


class Search:
    """Compares solutions. Only a recording of `held_out` tests can show that an input is invalid."""

    def __init__(self, recording: Recording, held_out: Recording | None = None) -> None:
        self._recording = recording
        self._runner = recording.runner
        self._examples = [*recording.calls, *(held_out.calls if held_out else ())]
        self._examined = {_name_of(call.steps) for call in held_out.calls} if held_out else set()
        self._expected_errors = frozenset(
            c.returned for c in recording.calls if kind_of(c.returned) == "raises"
        )

    def compare(self, others: Sequence[Tree], with_symbolic: bool) -> Comparison:
        rows = self.rows(others)
        gaps: list[str] = []
        if with_symbolic:
            seeds = {_name_of(steps): steps for steps in self._seeds}
            inputs, gaps = symbolic.find_inputs(self._recording, others, seeds)
            rows += self._rows(others, inputs, self._answers(self._runner.change.head, inputs))
        # For each function, the smallest input that has no excuse; failing that, the least unusual.
        differing = [row for row in rows if row.disagreeing]
        differing.sort(key=lambda row: (bool(self._excuse(row)), len(row.input.breaks)))
        chosen = {_name_of(row.input.steps): row for row in reversed(differing)}
        compared = [row for row in rows if _is_answer(row.ours) and any(map(_is_answer, row.theirs))]
        functions = list(dict.fromkeys(_name_of(row.input.steps)[1] for row in compared))
        differences = [self._difference(row, others) for row in chosen.values()]
        return Comparison(differences, functions, len(compared), [*self._gaps(rows, functions), *gaps])

    def rows(self, others: Sequence[Tree], **search: Any) -> list[Row]:
        runner = self._runner
        search = {
            "seeds": self._seeds,
            "untested": list(self._untested),
            "examined": list(self._examined),
            "pool": runner.constants,
            "seed": runner.settings.seed,
            "count": INPUTS,
        } | search
        return self._rows(others, *self._recording.ask(runner.change.head, CALL_SECONDS, search=search))

    def _rows(self, others: Sequence[Tree], inputs: list[Input], ours: list[Any]) -> list[Row]:
        table = zip(inputs, ours, *(self._answers(other, inputs) for other in others), strict=True)
        return [Row(made, answer, theirs, self._expected_errors) for made, answer, *theirs in table]

    def _answers(self, tree: Tree, inputs: list[Input]) -> list[Any]:
        episodes = [made.steps for made in inputs]
        return self._recording.ask(tree, CALL_SECONDS, episodes=episodes)[1] if episodes else []

    @cached_property
    def _seeds(self) -> list[list[Any]]:
        """Return the calls to vary. Skip new helpers, which may mean something else in another solution."""
        old = {(edit.after.path, name) for edit in self._runner.edits for name in edit.before.functions}
        shared = {(path, name) for path, name in old if _is_public(name)}
        path = self._recording.path
        return [
            call.steps for call in self._examples if call.direct or (path(call.file), call.function) in shared
        ]

    @cached_property
    def _untested(self) -> dict[Name, str]:
        """Return the changed public functions that no test reaches, with their paths."""
        recording = self._recording
        called = {(recording.path(call.file), call.function) for call in self._examples}
        return {
            (module, name): path
            for path, name in self._runner.functions
            if (path, name) not in called and _is_public(name) and "." not in name
            if (module := recording.module_of(path))
        }

    def _excuse(self, row: Row) -> str:
        return row.excuse() if _name_of(row.input.steps) in self._examined else ""

    def _difference(self, row: Row, others: Sequence[Tree]) -> Difference:
        function, excuse = _name_of(row.input.steps), self._excuse(row)
        if not excuse:
            row = self._shrunk(row, others[row.disagreeing[0]])
        homes = {_name_of(c.steps): (self._recording.path(c.file), c.function) for c in self._examples}
        path, name = homes.get(function) or (self._untested.get(function, ""), function[1])
        line = self._runner.line_of(path, name) or 1
        return Difference(
            path, line, row.input.text, show(row.ours), show(row.theirs[row.disagreeing[0]]), excuse
        )

    def _shrunk(self, row: Row, other: Tree) -> Row:
        function = _name_of(row.input.steps)
        seeds = [steps for steps in self._seeds if _name_of(steps) == function]
        for _ in range(MAX_SHRINKS):
            rows = self.rows([other], below=row.input.steps, seeds=seeds, untested=[function])
            less = next(
                (smaller for smaller in rows if smaller.disagreeing and not self._excuse(smaller)), None
            )
            if less is None:
                break
            row = less
        return row

    def _gaps(self, rows: Sequence[Row], functions: Sequence[str]) -> list[str]:
        gaps = []
        if not functions:
            why = self._recording.problem or "no call to changed code could be made outside its test"
            gaps.append(f"Agreement with another solution: {in_brief(why)}.")
        elif missed := [name for _, name in self._untested if name not in functions]:
            gaps.append(
                f"Agreement on {', '.join(missed)}: both solutions need it, with a test or type hints."
            )
        if slow := [r for r in rows if r.ours == ("ended", "hangs") and any(map(_is_answer, r.theirs))]:
            gaps.append(f"Agreement on {slow[0].input.text}: the change took too long to answer.")
        return gaps


def _name_of(steps: Sequence[Any]) -> Name:
    return steps[-1][0], steps[-1][1]


def _is_answer(answer: Any) -> bool:
    return kind_of(answer) != "ended"


def _is_public(name: str) -> bool:
    return not any(part.startswith("_") and not part.endswith("__") for part in name.split("."))
