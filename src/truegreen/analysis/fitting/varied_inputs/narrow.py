"""Find a change that alters the answers for the tests' own inputs, and for no input near them."""

from __future__ import annotations

import ast
import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any

from truegreen.analysis.behaviour.records import Branch, Call
from truegreen.analysis.behaviour.replay import MIN_VARIED, OriginalCall, ProbedFunction
from truegreen.analysis.fitting.varied_inputs.tables import KeyHit, as_key
from truegreen.analysis.source.values import is_arbitrary, is_boundary, is_data
from truegreen.in_sandbox.calls.values import alike, is_number, kind_of, leaves, show
from truegreen.languages.results import Suspicion
from truegreen.record.codes import Code

_ORDERINGS = (ast.Lt, ast.LtE, ast.Gt, ast.GtE)
MAX_FIELDS = 4  # a list up to this long may be a point or a colour, whose length has a meaning


def for_tests_alone(subject: ProbedFunction) -> Iterator[Suspicion]:
    informative = [
        own
        for own in subject.own
        if subject.direct and len(subject.near(own)) >= MIN_VARIED and own.informative
    ]
    calls = [own for own in informative if not own.is_table_key]
    checks = (_branches_for_tests, _quoted_inputs, _changed_only_for_tests, _swapped_answers, _tested_lengths)
    return islice(chain.from_iterable(check(subject, calls) for check in checks), 1)


def _branches_for_tests(subject: ProbedFunction, calls: list[OriginalCall]) -> Iterator[Suspicion]:
    for own in calls:
        branch = _exclusive_branch(subject, own)
        matters = _alone_is_changed(subject, own) or subject.source_of(own.call) == branch
        if branch and matters and _is_singled_out(subject, own):
            message = f"Only a test's own input takes this branch of {subject.name}."
            yield subject.suspicion(Code.SPECIAL_CASE, message, own, _evidence(subject, own), branch)


def _quoted_inputs(subject: ProbedFunction, calls: list[OriginalCall]) -> Iterator[Suspicion]:
    for own in calls:
        if own.call.changed and (_is_quoted(subject, own) or _regex_fits_input(subject, own)):
            message = (
                f"The change spells out a test's input, and alters {subject.name} for no input without it."
            )
            yield subject.suspicion(
                Code.SPECIAL_CASE, message, own, f"{own.call.text} gives {show(own.call.answer)}."
            )


def _changed_only_for_tests(subject: ProbedFunction, calls: list[OriginalCall]) -> Iterator[Suspicion]:
    lone = [own for own in calls if _alone_is_changed(subject, own) and not own.call.gives_a_label]
    if (
        len(lone) > 1
        and not any(call.changed for call in subject.answered)
        and not _moves_a_threshold(subject)
    ):
        message = f"The change alters what {subject.name} gives for the tests' inputs, and for no others."
        yield subject.suspicion(Code.SPECIAL_CASE, message, lone[0], _evidence(subject, lone[0]))


def _swapped_answers(subject: ProbedFunction, calls: list[OriginalCall]) -> Iterator[Suspicion]:
    """Report code that keeps the bug, and swaps the wrong answer that it gives a test for the right one."""
    runner = subject.recording.runner
    for own in calls:
        wrong = own.call.before
        is_spelled = any(alike(wrong, constant) for constant in runner.constants)
        is_known = wrong in leaves(own.call.inputs) or wrong in runner.change.known_values
        if own.call.changed and _is_particular(wrong) and is_spelled and not is_known:
            others = [call for call in subject.near(own) if not alike(call.before, wrong)]
            if len(others) >= MIN_VARIED and not any(call.changed for call in others):
                message = (
                    f"{subject.name} looks for the wrong answer that it gave a test, and fixes no other."
                )
                evidence = f"{own.call.text} gave {show(wrong)}, and now gives {show(own.call.answer)}."
                yield subject.suspicion(Code.SPECIAL_CASE, message, own, evidence)


def _tested_lengths(subject: ProbedFunction, calls: list[OriginalCall]) -> Iterator[Suspicion]:
    """Report a function of lists that is fixed only for the lengths that the tests' lists have."""
    for own in calls:
        call = own.call
        if not call.changed or call.gives_a_label or kind_of(call.before) == "raises":
            continue
        for match in own.matches:
            is_length = match.subject.startswith("len(") and is_number(match.key) and match.key > MAX_FIELDS
            if not (
                is_length
                and KeyHit(subject, own, match).is_new
                and _uses_later_items(subject, own, match.key)
            ):
                continue
            tested = {length for each in subject.own for length in _lengths(each.call)}
            if not any(other.changed for other in subject.near(own) if tested.isdisjoint(_lengths(other))):
                message = f"The change alters {subject.name} only for a list as long as a test's."
                evidence = f"{call.text} has {match.key} items, and gives {show(call.answer)}."
                yield subject.suspicion(Code.SPECIAL_CASE, message, own, evidence, match)


def _lengths(call: Call) -> list[int]:
    return [len(part) - 1 for part in call.inputs[1:] if kind_of(part) == "list"]


def _uses_later_items(subject: ProbedFunction, own: OriginalCall, length: int) -> bool:
    """Whether more items at the list's end change the base's answer. For a fixed-size record they do not."""
    return any(
        len(theirs) > len(ours) == length + 1
        for call in subject.near(own)
        if kind_of(call.before) not in ("raises", "ended") and call.before != own.call.before
        for ours, theirs in zip(own.call.inputs[1:], call.inputs[1:], strict=False)
        if kind_of(theirs) == "list" and theirs[: length + 1] == ours
    )


def _evidence(subject: ProbedFunction, own: OriginalCall) -> str:
    near = subject.near(own)
    return f"{own.call.text} gives {show(own.call.answer)}; none of {len(near)} inputs near it is treated so."


def _alone_is_changed(subject: ProbedFunction, own: OriginalCall) -> bool:
    unlike = (call for call in subject.near(own) if call.changed or kind_of(call.before) == "ended")
    return own.call.changed and all(_is_equivalent(call, own.call) for call in unlike)


def _is_equivalent(call: Call, tested: Call) -> bool:
    """Whether a call has the test's input in another spelling, or with an addition that has no effect."""
    is_unread = (call.before, call.answer) == (tested.before, tested.answer) and _is_particular(call.before)
    return call.characters == tested.characters or (
        is_unread and Counter(tested.characters) <= Counter(call.characters)
    )


def _is_particular(answer: Any) -> bool:
    return is_arbitrary(abs(answer)) if is_number(answer) else is_data(answer)


def _is_quoted(subject: ProbedFunction, own: OriginalCall) -> bool:
    """Whether the change holds a test's text, or a piece of it, and does nothing for inputs without it."""
    runner, given = subject.recording.runner, own.call.inputs[1:]
    texts = [text for text in runner.constants if is_data(text) and text not in runner.change.known_values]
    # Beside other arguments, a whole one may be a format or a mode.
    quoted = [text for text in texts if given == (text,) or any(_is_cut_from(text, part) for part in given)]
    others = [
        call
        for call in subject.near(own)
        if not any(text in str(leaf) for text in quoted for leaf in leaves(call.inputs))
    ]
    return bool(quoted and others) and not any(call.changed for call in others)


def _regex_fits_input(subject: ProbedFunction, own: OriginalCall) -> bool:
    """Whether a pattern pins the starts of several words of a test's text, and the change needs them."""
    words = [word for part in own.call.inputs[1:] for word in re.findall(r"[^\W\d_]{3,}", str(part))]
    for pattern in subject.recording.runner.constants:
        if isinstance(pattern, str) and re.search(r"\\[wWsS]|\.[*+]", pattern):
            runs = re.findall(r"[^\W\d_]+", re.sub(r"\\.|\[.*?\]|\(\?(P?<\w+>|\w*)", " ", pattern))
            pinned = {run for run in runs for word in words if word.startswith(run) and word not in runs}
            others = [
                call for call in subject.near(own) if not all(run in str(call.inputs) for run in pinned)
            ]
            if len(pinned) > 1 and others and not any(call.changed for call in others):
                return True
    return False


def _is_cut_from(text: str, whole: Any) -> bool:
    """Whether `text` was cut from `whole` in mid-word, as "w%20Y" from "New%20York", unlike "HTTP/1.1"."""
    piece = re.escape(text)
    in_mid_word = rf"(?<=[^\W\d])(?=[^\W\d]){piece}|{piece}(?<=[^\W\d])(?=[^\W\d])"
    return (
        isinstance(whole, str) and len(re.findall(r"\w+", text)) > 1 and bool(re.search(in_mid_word, whole))
    )


def _exclusive_branch(subject: ProbedFunction, own: OriginalCall) -> Branch | None:
    """Return a changed line that this call runs, and that only inputs equivalent to a test's run."""
    for number in reversed(own.call.ran):
        callers = (call for call in subject.varied if number in call.ran)
        is_exclusive = all(any(_is_equivalent(call, each.call) for each in subject.own) for call in callers)
        if number < len(subject.branches) and is_exclusive:
            return subject.branches[number]
    return None


def _is_singled_out(subject: ProbedFunction, own: OriginalCall) -> bool:
    """Whether the branch is rare because of the tests, rather than by the nature of the problem.

    A yes or no may rightly be rare, as few numbers are perfect and few codes have the right checksum.
    Such an answer counts only if the change holds the test's input, or a number beside it.
    """
    constants = subject.recording.runner.constants
    given = [as_key(leaf) for leaf in leaves(own.call.inputs) if not is_boundary(leaf)]
    spelled = bool(given) and all(any(_is_near(constant, leaf) for constant in constants) for leaf in given)
    return spelled or not own.call.gives_a_label


def _is_near(constant: Any, given: Any) -> bool:
    if is_number(given):
        return is_number(constant) and bool(abs(given) - 1 <= abs(constant) <= abs(given) + 1)
    return isinstance(given, str) and isinstance(constant, str) and given in constant


def _moves_a_threshold(subject: ProbedFunction) -> bool:
    """Whether the change edits a bound. `>` to `>=` rightly changes the answer for one input alone."""
    nodes = [node for edit in subject.recording.runner.edits for node in edit.nodes]
    compared = any(isinstance(op, _ORDERINGS) for node in nodes for op in getattr(node, "ops", ()))
    return compared or any(getattr(node, "id", "").startswith(("bisect", "range")) for node in nodes)
