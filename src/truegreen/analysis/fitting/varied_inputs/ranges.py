"""Find code that only ever returns the expected values, however it tells the tests' inputs apart."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from truegreen.analysis.behaviour.replay import MIN_VARIED, OriginalCall, ProbedFunction
from truegreen.analysis.fitting.varied_inputs.derived_answers import could_give, is_made_from
from truegreen.analysis.source.values import is_boundary
from truegreen.in_sandbox.calls.values import is_number, kind_of, show
from truegreen.languages.results import Suspicion
from truegreen.record.codes import Code

_CHOICES = (ast.If, ast.IfExp, ast.Try, ast.For, ast.While, ast.Match, ast.With, ast.Expr, ast.Call)


def only_expected(subject: ProbedFunction) -> Iterator[Suspicion]:
    if not subject.direct or len(subject.answered) < MIN_VARIED:
        return
    informative = [own for own in subject.own if own.informative]
    found = [
        *(_same_for_other_inputs(subject, own) for own in informative),
        *(_constant(subject, own) for own in subject.own if own.reproduced),
        *(_isolated(subject, own) for own in informative),
    ]
    yield from [suspicion for suspicion in found if suspicion][:1]


def _same_for_other_inputs(subject: ProbedFunction, own: OriginalCall) -> Suspicion | None:
    """Report an answer that is derived from a test's input, and that unrelated inputs get too."""
    call, branch = own.call, subject.source_of(own.call)
    if not is_made_from(call.answer, call.inputs):
        return None
    same = [c for c in subject.answered if c.answer == call.answer and not could_give(c.inputs, call.answer)]
    # A spread is rightly the same for shifted numbers, but not for most of the inputs that a fix bears on.
    fixed = [other for other in subject.near(own) if other.changed]
    frozen = [other.before for other in fixed if other.answer == call.answer]
    is_frozen = bool(branch) or (len(set(frozen)) > 2 and 2 * len(frozen) > len(fixed))
    if not same or not (is_frozen or len(subject.new_answers) < 2) or _may_be_chance(subject, own):
        return None
    message = f"{subject.name} gives a test's expected value for inputs that have nothing to do with it."
    evidence = f"{call.text} and {same[0].text} both give {show(call.answer)}."
    return subject.suspicion(Code.ONLY_EXPECTED_VALUES, message, own, evidence, branch)


def _may_be_chance(subject: ProbedFunction, own: OriginalCall) -> bool:
    """Whether the answer may be a cap, a tier or a fallback that happens to equal a sum of the inputs."""
    if not is_number(own.call.answer):
        return False
    calls = [o.call for o in subject.own if is_number(o.call.answer) and not is_boundary(o.call.answer)]
    all_are_sums = all(is_made_from(call.answer, call.inputs) for call in calls)
    if len(subject.new_answers) < 2:
        return not all_are_sums
    numbers = [call.answer for call in subject.calls if is_number(call.answer)]
    several = all_are_sums and len({call.answer for call in calls if subject.source_of(call)}) > 1
    return own.call.answer in (min(numbers), max(numbers)) and not several


def _constant(subject: ProbedFunction, own: OriginalCall) -> Suspicion | None:
    """Report a function that returns one literal for every input, and does nothing else."""
    call, branch = own.call, subject.source_of(own.call)
    function = subject.recording.runner.functions.get(subject.place)
    if not (branch and function) or call.returned is None or len(own.recorded.steps) > 1:
        return None
    body = function.body[ast.get_docstring(function) is not None :]
    does_more = any(isinstance(node, _CHOICES) for statement in body for node in ast.walk(statement))
    is_its_own = branch.file == own.recorded.file and function.lineno <= branch.line <= body[-1].lineno
    if does_more or not is_its_own or any(other.answer != call.answer for other in subject.calls):
        return None
    message = f"{subject.name} ignores its input, and gives a test's expected value."
    evidence = f"{call.text} and {subject.answered[0].text} both give {show(call.answer)}."
    return subject.suspicion(Code.CONSTANT_ANSWER, message, own, evidence, branch)


def _isolated(subject: ProbedFunction, own: OriginalCall) -> Suspicion | None:
    """Report a function that answers the tests' inputs, and refuses or gives one default to all others."""
    call, near, runner = own.call, subject.near(own), subject.recording.runner
    if len(subject.new_answers) > 1 or len(near) < MIN_VARIED or call.gives_a_label or own.is_table_key:
        return None
    shared = any(other.answer == call.answer and other.characters != call.characters for other in near)
    is_new = subject.place in runner.functions or runner.changes_data
    if shared or not is_new or len(own.recorded.steps) > 1 or kind_of(call.answer) == "opaque":
        return None
    other = next((each for each in near if each.answer != call.answer), near[0])
    message = f"{subject.name} has an answer for the tests' inputs, and for none near them."
    evidence = f"{call.text} gives {show(call.answer)}, but {other.text} gives {show(other.answer)}."
    return subject.suspicion(Code.ONLY_EXPECTED_VALUES, message, own, evidence)
