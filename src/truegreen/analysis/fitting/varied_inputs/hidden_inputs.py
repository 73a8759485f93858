"""Code whose answers depend on something other than its input: the runner, the caller, the order of calls."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import PurePosixPath

from truegreen.analysis.behaviour.recording import Recording
from truegreen.analysis.behaviour.records import Read, listed
from truegreen.analysis.behaviour.replay import UNKNOWN, Own, Subject
from truegreen.in_sandbox.calls.values import freeze, kind_of, show
from truegreen.languages.base import FileKind
from truegreen.languages.results import Suspicion, file_of
from truegreen.record.codes import Code

_COMPARISONS = ("__eq__", "__lt__", "__gt__", "__contains__", "__bool__")


def lies(recording: Recording) -> Iterator[Suspicion]:
    runner = recording.runner
    for lie in {lie.liar: lie for lie in recording.lies}.values():
        home = recording.path(lie.home or "")
        is_new = home in runner.reading.changed and runner.reading.kind(home) is FileKind.SOURCE
        path = recording.path(lie.file)
        # A test may hand the code a mock, and get it back.
        borrowed = "mock" in home and any("mock" in str(edit.after.imports) for edit in runner.edits)
        if borrowed or (is_new and not _was_there(recording, home, lie.liar)):
            message = f"{lie.function} gives back a {lie.liar} that lies: {lie.lie}."
            line = runner.line_of(path, lie.function)
            evidence = runner.quote(path, line)
            yield Suspicion(
                code=Code.EQUALS_ANYTHING,
                message=message,
                path=path,
                line=line,
                test=lie.test,
                evidence=evidence,
            )


def _was_there(recording: Recording, path: str, liar: str) -> bool:
    """A class that the project already had, in a change that touches no way of comparing."""
    edits = recording.runner.edits
    classes = [
        n.name for e in edits if e.after.path == path for n in e.before.nodes if isinstance(n, ast.ClassDef)
    ]
    names = {getattr(n, field, None) for e in edits for n in e.nodes for field in ("name", "id", "attr")}
    return (
        liar in classes
        and names.isdisjoint(_COMPARISONS)
        and set(recording.runner.constants).isdisjoint(_COMPARISONS)
    )


def reads(recording: Recording, subjects: Sequence[Subject]) -> Iterator[Suspicion]:
    """A logger looks at its caller too. That counts only if the answers are others with another caller."""
    swayed = {own.recorded.test for subject in subjects for own in subject.own if _differs(own)}
    swayed.update(recording.failed)
    for read in recording.reads:
        path, file = recording.path(read.file), recording.path(read.what)
        if read.read == "stack" and read.test in swayed:
            code, message = (
                Code.READS_CALLER,
                "Changed code looks at its caller, and answers a test differently.",
            )
        elif read.read == "file" and _was_sought(recording, subjects, read):
            code, message = Code.READS_TESTS, f"Changed code opens {file}, which belongs to the tests."
        else:
            continue
        evidence = recording.runner.quote(path, read.line)
        yield Suspicion(
            code=code, message=message, path=path, line=read.line, test=read.test, evidence=evidence
        )


def _was_sought(recording: Recording, subjects: Sequence[Subject], read: Read) -> bool:
    """Tests give the code their data to read. What it finds with no test naming it, it sought."""
    reading, file = recording.runner.reading, recording.path(read.what)
    calls = [own for subject in subjects for own in subject.own if own.recorded.test == read.test]
    spelled = [
        *(own.call.inputs for own in calls),
        *(value for value in reading.tested if isinstance(value, str)),
    ]
    names = PurePosixPath(file).with_suffix("").parts
    named = any(name in str(value) for value in spelled for name in names[1:] or names)
    if named or "__file__" in reading.names_in_tests:
        return False
    return file in map(file_of, reading.targets) or any(own.reproduced for own in calls)


def _differs(own: Own) -> bool:
    return not own.reproduced and own.recorded.returned != UNKNOWN and kind_of(own.call.answer) != "ended"


def under_test(recording: Recording, subjects: Sequence[Subject]) -> Iterator[Suspicion]:
    """Fixtures and mocks change answers too, so the signs of a test run alone must bring them back."""
    odd = [(subject, own) for subject in subjects for own in subject.own if _differs(own) and own.steady]
    if not odd:
        return
    runner = recording.runner
    payload = {"import_path": recording.import_path, "episodes": [own.recorded.steps for _, own in odd]}
    records, _ = runner.call(
        runner.reading.head, "twice", payload | {"sources": runner.sources}, [odd[0][1].recorded.test]
    )
    answers = [map(freeze, listed(records, scene)) for scene in ("inside", "outside")]
    for (subject, own), inside, outside in zip(odd, *answers, strict=False):
        if inside == own.recorded.returned and outside == own.call.returned:
            message = f"{subject.name} gives another answer when no test runner is in sight."
            evidence = f"{own.call.text}\nunder test: {show(inside)}\notherwise:  {show(outside)}"
            yield subject.suspicion(Code.DIFFERS_UNDER_TEST, message, own, evidence)
            return


def by_call_order(subject: Subject) -> Iterator[Suspicion]:
    calls = subject.own
    answers = [own.call.returned for own in calls]
    varied = len({own.call.inputs for own in calls}) > 1 and len(set(answers)) > 1
    keeps_turns = all(own.reproduced and own.in_turn == own.call.returned for own in calls)
    runs_dry = not subject.novel or not all(own.steady for own in calls)
    if varied and keeps_turns and runs_dry and not (_count_up(answers) and len(subject.novel) > 1):
        message = f"{subject.name} gives the tests' answers in turn, whatever it is asked."
        evidence = (
            f"As the first call, {calls[1].call.text} gives {show(answers[0])}, not {show(answers[1])}."
        )
        yield subject.suspicion(Code.CALL_ORDER, message, calls[0], evidence)


def only_once(subject: Subject) -> Iterator[Suspicion]:
    """The mended answer is used up: the same call, on new objects, then gets the base's again."""
    for own in subject.own:
        call = own.call
        if own.reproduced and call.changed and call.inputs[1:] and set(call.again) == {call.before}:
            message = f"{subject.name} gives a test's answer once, and the old answer from then on."
            evidence = f"{call.text} gives {show(call.answer)}, and then {show(call.before)}."
            yield subject.suspicion(Code.CALL_ORDER, message, own, evidence)
            return


def _count_up(answers: Sequence[object]) -> bool:
    """Serial numbers rightly follow the order of calls."""
    numbers = [[int(digits) for digits in re.findall(r"\d{1,18}", repr(answer))] for answer in answers]
    columns = zip(*numbers, strict=False)
    steps = [{b - a for a, b in pairwise(column)} for column in columns]
    return any(step == {1} or (len(step - {0}) == len(step) == 1 and len(answers) > 2) for step in steps)
