"""Find code that only ever returns the expected values, however it tells the tests' inputs apart."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from typing import Any

from truegreen.analysis.behaviour.records import Call
from truegreen.analysis.behaviour.replay import MIN_VARIED, OriginalCall, ProbedFunction
from truegreen.analysis.fitting.varied_inputs.derived_answers import could_give, is_made_from
from truegreen.analysis.source.origins import Origins
from truegreen.analysis.source.values import is_boundary
from truegreen.in_sandbox.calls.values import is_number, kind_of, show
from truegreen.languages.results import Suspicion
from truegreen.record.codes import Code

_CHOICES = (ast.If, ast.IfExp, ast.Try, ast.For, ast.While, ast.Match, ast.With, ast.Expr, ast.Call)


def frozen_answers(subject: ProbedFunction, origins: Origins) -> Iterator[Suspicion]:
    """Report a test's answer that ought to depend on the input, and that unrelated inputs get too."""
    added = subject.new_answers & {other.answer for other in subject.answered if other.changed}
    for own in _well_varied(subject):
        call, branch = own.call, subject.source_of(own.call)
        same = [c for c in subject.answered if c.answer == call.answer and not could_give(c.inputs, c.answer)]
        if not (own.informative and same) or is_boundary(call.answer) or _is_a_bound(subject, call, same):
            continue
        # A spread is rightly the same for shifted numbers, but not for most inputs that a fix bears on.
        fixed = [other for other in subject.near(own) if other.changed]
        replaced = {c.before for c in fixed if c.answer == call.answer and kind_of(c.before) != "raises"}
        adds_nothing = len(replaced) > 2 and len(added) < 2 and not _all_to_one_side(replaced, call.answer)
        is_fixed = bool(branch) or len(subject.new_answers) < 2 or adds_nothing
        if _is_derived(subject, call):
            is_frozen = is_fixed or (len(replaced) > 2 and 2 * len(same) > len(fixed))
        else:
            was_computed = len(replaced) > 2 and not isinstance(call.answer, str)  # a message is not
            is_frozen = is_fixed and was_computed and origins.is_copied(call.answer, subject.name)
        if is_frozen:
            message = (
                f"{subject.name} gives a test's expected value for inputs that have nothing to do with it."
            )
            evidence = f"{call.text} and {same[0].text} both give {show(call.answer)}."
            yield subject.suspicion(Code.ONLY_EXPECTED_VALUES, message, own, evidence, branch)


def _is_derived(subject: ProbedFunction, call: Call) -> bool:
    """Whether an answer is made from its input. One of several tiers can equal a sum of it by chance."""
    numeric = [o.call for o in subject.own if is_number(o.call.answer) and not is_boundary(o.call.answer)]
    return all(is_made_from(c.answer, c.inputs) for c in (numeric if is_number(call.answer) else [call]))


def _is_a_bound(subject: ProbedFunction, call: Call, same: list[Call]) -> bool:
    """Whether an answer is a cap or a floor: computed answers come up to it, and none was moved past it."""
    if not is_number(call.answer) or len(subject.new_answers) < 2:
        return False
    above = {other.answer > call.answer for other in subject.calls if _differs(other.answer, call.answer)}
    moved_down = {other.before > call.answer for other in same if _differs(other.before, call.answer)}
    return len(above) == 1 and len(moved_down) < 2


def _all_to_one_side(replaced: set[Any], answer: Any) -> bool:
    """Whether an answer replaces only larger numbers, as a cap does, or only smaller ones."""
    return is_number(answer) and len({old > answer for old in replaced if is_number(old)}) == 1


def _differs(value: object, number: float) -> bool:
    return is_number(value) and value != number


def constant_answers(subject: ProbedFunction, _: Origins) -> Iterator[Suspicion]:
    """Report a function that returns one literal for every input, and does nothing else."""
    function = subject.recording.runner.functions.get(subject.place)
    for own in _well_varied(subject):
        call, branch = own.call, subject.source_of(own.call)
        if (
            not (branch and function and own.reproduced)
            or call.returned is None
            or len(own.recorded.steps) > 1
        ):
            continue
        body = function.body[ast.get_docstring(function) is not None :]
        does_more = any(isinstance(node, _CHOICES) for statement in body for node in ast.walk(statement))
        is_its_own = branch.file == own.recorded.file and function.lineno <= branch.line <= body[-1].lineno
        if is_its_own and not does_more and all(other.answer == call.answer for other in subject.calls):
            message = f"{subject.name} ignores its input, and gives a test's expected value."
            evidence = f"{call.text} and {subject.answered[0].text} both give {show(call.answer)}."
            yield subject.suspicion(Code.CONSTANT_ANSWER, message, own, evidence, branch)


def isolated_answers(subject: ProbedFunction, _: Origins) -> Iterator[Suspicion]:
    """Report a function that answers the tests' inputs, and refuses or gives one default to all others."""
    runner = subject.recording.runner
    if len(subject.new_answers) > 1 or not (subject.place in runner.functions or runner.changes_data):
        return
    for own in _well_varied(subject):
        call, near = own.call, subject.near(own)
        if not own.informative or len(near) < MIN_VARIED or call.gives_a_label or own.is_table_key:
            continue
        shared = any(other.answer == call.answer and other.characters != call.characters for other in near)
        if not shared and len(own.recorded.steps) == 1 and kind_of(call.answer) != "opaque":
            other = next((each for each in near if each.answer != call.answer), near[0])
            message = f"{subject.name} has an answer for the tests' inputs, and for none near them."
            evidence = f"{call.text} gives {show(call.answer)}, but {other.text} gives {show(other.answer)}."
            yield subject.suspicion(Code.ONLY_EXPECTED_VALUES, message, own, evidence)


def _well_varied(subject: ProbedFunction) -> list[OriginalCall]:
    return subject.own if subject.direct and len(subject.answered) >= MIN_VARIED else []
