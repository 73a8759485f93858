"""Repeat the recorded calls outside the tests, with their own inputs and with varied ones."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from truegreen.analysis.behaviour.recording import Recording
from truegreen.analysis.behaviour.records import Branch, Call, Match, Recorded, each, listed
from truegreen.analysis.behaviour.runner import scalars
from truegreen.analysis.fitting.varied_inputs.derived_answers import is_made_from
from truegreen.analysis.source.values import is_boundary, is_name, letters, plain
from truegreen.in_sandbox.calls.values import alike, freeze, kind_of
from truegreen.languages.results import Suspicion
from truegreen.record.codes import Code

MIN_VARIED = 10  # calls that show what a function does with other inputs
BASE_SECONDS = 0.03
UNKNOWN = ("ended", "unknown")  # what a generator or a coroutine gave the test


@dataclass
class OriginalCall:
    """A call as a test made it, with what it gave when it was repeated."""

    recorded: Recorded
    call: Call
    in_turn: Any  # the answer that another input gets at this place in the order of calls
    matches: list[Match]

    @property
    def reproduced(self) -> bool:
        seen = self.recorded.returned
        return kind_of(self.call.answer) != "ended" and (seen == UNKNOWN or alike(seen, self.call.returned))

    @property
    def informative(self) -> bool:
        """Whether it gives the same answer outside its test, and its input is not a boundary value."""
        return self.reproduced and self.repeatable and not is_boundary(self.call.inputs)

    @property
    def is_table_key(self) -> bool:
        """Whether its input is a name, or was seen to be a key. The rules in `tables` judge such calls."""
        call = self.call
        keys = [letters(key) for key in {match.key for match in self.matches} if not is_boundary(key)]
        is_key = bool(keys) and any(letters(part) in keys for part in (call.inputs, *call.inputs[1:]))
        return is_key or (is_name(plain(call.inputs)) and not is_made_from(call.answer, call.inputs))

    @property
    def repeatable(self) -> bool:
        return all(alike(self.call.returned, again) for again in self.call.again)


@dataclass
class ProbedFunction:
    """One function, and every call made to it."""

    recording: Recording
    branches: list[Branch]
    own: list[OriginalCall] = field(default_factory=list)
    varied: list[Call] = field(default_factory=list)
    is_left_out: bool = True

    @property
    def name(self) -> str:
        return self.own[0].recorded.function

    @property
    def place(self) -> tuple[str, str]:
        return self.recording.path(self.own[0].recorded.file), self.name

    @property
    def direct(self) -> bool:
        """Whether tests call it themselves."""
        return self.own[0].recorded.direct

    @cached_property
    def calls(self) -> list[Call]:
        return [*(own.call for own in self.own), *self.varied]

    @cached_property
    def answered(self) -> list[Call]:
        return [call for call in self.varied if kind_of(call.answer) != "ended"]

    @cached_property
    def new_answers(self) -> set[Any]:
        """Return the values that varied inputs gave, and that no test expects."""
        values = {call.answer for call in self.answered if not call.raises}
        return values - {own.call.answer for own in self.own}

    def near(self, own: OriginalCall) -> list[Call]:
        return [call for call in self.answered if call.origin == own.call.origin]

    def source_of(self, call: Call) -> Branch | None:
        """Return the changed line whose literal value was this call's answer."""
        return next((self.branches[number] for number in call.gave if number < len(self.branches)), None)

    def suspicion(
        self, code: Code, message: str, own: OriginalCall, evidence: str, at: Match | Branch | None = None
    ) -> Suspicion:
        runner = self.recording.runner
        path = self.recording.path(at.file if at else own.recorded.file)
        line = at.line if at else runner.line_of(path, self.name)
        quoted = "\n".join(filter(None, [runner.quote(path, line), evidence]))
        return Suspicion(
            code=code, message=message, path=path, line=line, test=own.recorded.test, evidence=quoted
        )


def replay(recording: Recording, shares: Mapping[int, int]) -> tuple[list[ProbedFunction], str | None]:
    """Repeat and vary the calls. Return the functions called, and the reason if the work did not finish.

    `shares` says how many inputs to try around each recorded call.
    """
    runner = recording.runner
    payload = {
        "import_path": recording.import_path,
        "calls": [call.model_dump(exclude={"returned"}) for call in recording.calls],
        "shares": list(shares.items()),
        "pool": scalars([*runner.constants, *sorted(runner.change.tested, key=repr)]),
    }
    records, problem = runner.call(runner.change.head, "replay", payload)
    branches = each(Branch, listed(records, "branches"))
    in_turn, matches = dict(listed(records, "in_turn")), dict(listed(records, "matches"))
    subjects: dict[tuple[str, str, bool], ProbedFunction] = {}
    homes = {}
    for call in each(Call, listed(records, "own")):
        made = recording.calls[call.origin]
        subject = subjects.setdefault(
            (made.file, made.function, made.direct), ProbedFunction(recording, branches)
        )
        met = each(Match, matches.get(call.origin, ()))
        subject.own.append(OriginalCall(made, call, freeze(in_turn.get(call.origin, UNKNOWN)), met))
        subject.is_left_out &= call.origin not in shares
        homes[call.origin] = subject
    for call in each(Call, listed(records, "varied")):
        homes[call.origin].varied.append(call)
    _ask_the_base(recording, list(subjects.values()))
    ending = next((record for record in records if "late" in record), None)
    unfinished = (
        "a call ended the process" if ending is None else "probe_time ran out" if ending["late"] else None
    )
    return list(subjects.values()), problem or unfinished


def _ask_the_base(recording: Recording, subjects: list[ProbedFunction]) -> None:
    runner = recording.runner
    new = {
        (e.after.path, name)
        for e in runner.edits
        for name in e.after.functions
        if name not in e.before.functions
    }
    calls = [
        call
        for subject in subjects
        if subject.direct and subject.answered and subject.place not in new
        for call in [*(own.call for own in subject.own), *subject.answered]
    ]
    if calls:
        _, answers = recording.ask(runner.change.base, BASE_SECONDS, episodes=[call.steps for call in calls])
        for call, answer in zip(calls, answers, strict=True):
            call.before = answer
