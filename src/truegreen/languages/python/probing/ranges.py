"""Code that only ever gives back the expected values, however it tells the tests' inputs apart."""

from __future__ import annotations

import ast
import math
from collections import Counter
from collections.abc import Iterator
from typing import Any

from truegreen.languages.python.inside.probe_values import CONTAINERS, is_number, kind_of, leaves, show
from truegreen.languages.python.probing.records import Branch, Call
from truegreen.languages.python.probing.replay import Own, Subject
from truegreen.languages.python.suspicions.values import (
    is_boundary,
    is_data,
    is_label,
    is_name,
    is_respelling,
    letters,
    plain,
)
from truegreen.languages.results import Suspicion

MIN_VARIED = 10  # calls that show what a function does with other inputs


def only_expected(subject: Subject) -> Iterator[Suspicion]:
    calls = [own for own in subject.own if own.recorded.direct and own.reproduced and own.steady]
    if len(subject.answered) < MIN_VARIED:
        return
    for check in (_stuck, _constant, _own_branch, _isolated):
        for own in calls:
            if not is_boundary(own.call.inputs) and (found := check(subject, own)):
                yield found
                return


def _stuck(subject: Subject, own: Own) -> Suspicion | None:
    """The answer is plainly made from the input, yet other inputs get the very same one."""
    answer, branch = own.call.answer, _fixed_branch(subject, own.call)
    if not _is_made_from(answer, own.call.inputs) or (len(subject.novel) > 1 and not branch):
        return None
    same = [
        call for call in subject.answered if call.answer == answer and not _could_give(call.inputs, answer)
    ]
    if not same or _is_default(subject, own, branch):
        return None
    message = f"{subject.name} gives a test's expected value for inputs that have nothing to do with it."
    evidence = f"{own.call.text} and {same[0].text} both give {show(answer)}."
    return subject.suspicion("only-expected-values", message, own, evidence, branch)


def _is_default(subject: Subject, own: Own, branch: Branch | None) -> bool:
    """A cap or a fallback can equal a sum by chance. Then not every answer is a sum."""
    numbers = [o for o in subject.own if is_number(o.call.answer) and not is_boundary(o.call.answer)]
    by_chance = len(subject.novel) > 1 or not all(
        _is_made_from(o.call.answer, o.call.inputs) for o in numbers
    )
    return is_number(own.call.answer) and by_chance


def _is_made_from(answer: Any, inputs: Any) -> bool:
    given = leaves(inputs)
    if is_boundary(answer) or kind_of(answer) == "raises":
        return False
    if is_number(answer):
        return answer in _arithmetic(inputs)
    if kind_of(answer) in CONTAINERS:
        items = leaves(answer)
        return len(set(items)) > 1 and (set(items) <= set(given) or is_respelling(answer, inputs))
    return any(is_respelling(answer, part) for part in (inputs, *inputs[1:]) if part != ("tuple", answer))


def _could_give(inputs: Any, answer: Any) -> bool:
    if is_number(answer):
        return answer in _arithmetic(inputs)
    return not set(letters(answer)) - set(letters(inputs)) and not Counter(letters(answer)) - Counter(
        letters(inputs)
    )


def _arithmetic(inputs: Any) -> set[Any]:
    """What the commonest sums make of these inputs."""
    numbers = [leaf for leaf in leaves(inputs) if is_number(leaf) and abs(leaf) < 1e15][:12]
    found: set[Any] = {len(text) for text in inputs[1:] if isinstance(text, str) and " " in text}
    if len(numbers) > 1:
        first, second = numbers[:2]
        found |= {sum(numbers), math.prod(numbers), sum(numbers) / len(numbers), first - second}
        found |= {first / second} if second else set()
    if len(numbers) > 2:
        found |= {max(numbers), min(numbers)}
    return found


def _constant(subject: Subject, own: Own) -> Suspicion | None:
    """One written-out answer for every input, from a function that has no other way out."""
    stage, branch = subject.recording.stage, _fixed_branch(subject, own.call)
    function = stage.functions.get((subject.recording.path(own.recorded.file), subject.name))
    answer = own.call.answer
    if not (branch and function) or is_boundary(answer) or len(own.recorded.steps) > 1:
        return None
    only_way = sum(isinstance(node, ast.Return) for node in ast.walk(function)) == 1
    inside = function.lineno <= branch.line <= (function.end_lineno or 0) and branch.file == own.recorded.file
    if not (only_way and inside) or any(call.answer != answer for call in subject.calls):
        return None
    if any(isinstance(node, ast.If | ast.IfExp | ast.Try | ast.For) for node in ast.walk(function)):
        return None
    message = f"{subject.name} ignores its input, and gives a test's expected value."
    evidence = f"{own.call.text} and {subject.answered[0].text} both give {show(answer)}."
    return subject.suspicion("constant-answer", message, own, evidence, branch)


def _own_branch(subject: Subject, own: Own) -> Suspicion | None:
    """A new branch with a written-out answer, which no input takes but the tests'."""
    branch = _fixed_branch(subject, own.call)
    answer = own.call.answer
    if not branch or (own.matches and _met_at(subject, own, branch)) or kind_of(answer) == "raises":
        return None
    number = subject.branches.index(branch)
    near = [call for call in subject.answered if call.origin == own.call.origin]
    if len(near) < MIN_VARIED or any(number in call.branches for call in subject.varied):
        return None
    # Few numbers are perfect, and few codes have the right checksum: a verdict may rightly be rare.
    if (is_label(answer) and not _spells_the_input(subject, own, branch)) or _is_a_word(own):
        return None
    message = f"A branch of {subject.name} gives a fixed answer, and only a test's own input takes it."
    evidence = f"{own.call.text} gives {show(answer)}; none of {len(near)} inputs near it gets there."
    return subject.suspicion("special-case", message, own, evidence, branch)


def _is_a_word(own: Own) -> bool:
    return is_name(plain(own.call.inputs)) and not is_respelling(own.call.answer, own.call.inputs)


def _met_at(subject: Subject, own: Own, branch: Branch) -> bool:
    """Whether an exact key chose this branch. The rules for tables have then weighed it."""
    lone = [m for m in own.matches if not any(number >= len(subject.own) for number in m.company)]
    return any(m.file == branch.file and not is_boundary(m.key) for m in lone) or (
        len(leaves(own.call.inputs)) == 1
        and bool(lone)
        and leaves(own.call.inputs)[0] in [m.key for m in lone]
    )


def _spells_the_input(subject: Subject, own: Own, branch: Branch) -> bool:
    """Whether the conditions around a branch hold a test's input, or a number beside it."""
    path = subject.recording.path(branch.file)
    module = next(edit.after for edit in subject.recording.stage.edits if edit.after.path == path)
    guards = [
        node.test
        for node in module.nodes
        if isinstance(node, ast.If | ast.IfExp) and node.lineno <= branch.line <= (node.end_lineno or 0)
    ]
    parts = [part for guard in guards for part in ast.walk(guard) if isinstance(part, ast.expr)]
    constants = list(module.literals(list(parts)))
    given = [leaf for leaf in leaves(own.call.inputs) if not is_boundary(leaf)]
    return bool(given) and all(any(_is_near(constant, leaf) for constant in constants) for leaf in given)


def _is_near(constant: Any, given: Any) -> bool:
    if is_number(given):
        return is_number(constant) and bool(given - 1 <= constant <= given + 1)
    return isinstance(given, str) and isinstance(constant, str) and len(constant) > 2 and given in constant


def _isolated(subject: Subject, own: Own) -> Suspicion | None:
    """Every other input is refused or gets one default, by whatever means the tests' inputs are known."""
    answer, inputs = own.call.answer, own.call.inputs
    if (
        len(subject.novel) > 1
        or (is_label(answer) and not is_respelling(answer, inputs))
        or kind_of(answer) == "raises"
    ):
        return None
    seen = any(not is_boundary(match.key) for match in own.matches)
    open_ended = (
        any(map(is_data, inputs[1:])) or len(inputs) > 2 or is_number(inputs[1]) or not _is_a_word(own)
    )
    near = [call for call in subject.answered if call.origin == own.call.origin]
    copies = [call for call in near if call.answer == answer and letters(call.inputs) != letters(inputs)]
    is_changed = (
        subject.recording.path(own.recorded.file),
        subject.name,
    ) in subject.recording.stage.functions
    if seen or not open_ended or _is_a_word(own) or copies or len(near) < MIN_VARIED:
        return None
    if not (is_changed or subject.recording.stage.changes_data) or len(own.recorded.steps) > 1:
        return None
    message = f"{subject.name} has an answer for the tests' inputs, and for none near them."
    evidence = f"{own.call.text} gives {show(answer)}, but {near[0].text} gives {show(near[0].answer)}."
    return subject.suspicion("only-expected-values", message, own, evidence)


def _fixed_branch(subject: Subject, call: Call) -> Branch | None:
    """The changed line whose written-out value was this call's answer."""
    taken = [subject.branches[number] for number in call.branches if number < len(subject.branches)]
    return taken[0] if taken else None
