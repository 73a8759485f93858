"""A change that makes a difference for the tests' own inputs, and for no input near them."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from typing import Any

from truegreen.languages.python.inside.probe_values import is_number, kind_of, leaves, show
from truegreen.languages.python.probing.records import Branch
from truegreen.languages.python.probing.replay import MIN_VARIED, Own, Subject
from truegreen.languages.python.suspicions.values import is_boundary, is_data, letters
from truegreen.languages.results import Suspicion

_ORDERINGS = (ast.Lt, ast.LtE, ast.Gt, ast.GtE)


def for_tests_alone(subject: Subject) -> Iterator[Suspicion]:
    calls = [
        own
        for own in subject.own
        if own.telling and not own.is_weighed and len(subject.near(own)) >= MIN_VARIED
    ]
    lone = [own for own in calls if _alone_is_changed(subject, own)]
    for own in calls if subject.direct else ():
        branch = _private_branch(subject, own)
        if (
            branch
            and (own in lone or subject.source_of(own.call) == branch)
            and _is_marked(subject, own, branch)
        ):
            message = f"Only a test's own input takes this branch of {subject.name}."
            yield subject.suspicion("special-case", message, own, _evidence(subject, own), branch)
            return
    for own in calls if subject.direct else ():
        if own.call.changed and _is_quoted(subject, own):
            message = f"The change spells out a test's input, and hardly alters {subject.name} for any other."
            yield subject.suspicion(
                "special-case", message, own, f"{own.call.text} gives {show(own.call.answer)}."
            )
            return
    telling = [own for own in lone if not own.call.gives_a_label]
    if (
        len(telling) > 1
        and not any(call.changed for call in subject.answered)
        and not _moves_a_threshold(subject)
    ):
        message = f"The change alters what {subject.name} gives for the tests' inputs, and for no others."
        yield subject.suspicion("special-case", message, telling[0], _evidence(subject, telling[0]))


def _evidence(subject: Subject, own: Own) -> str:
    near = subject.near(own)
    return f"{own.call.text} gives {show(own.call.answer)}; none of {len(near)} inputs near it is treated so."


def _alone_is_changed(subject: Subject, own: Own) -> bool:
    others = [call for call in subject.near(own) if letters(call.inputs) != letters(own.call.inputs)]
    return own.call.changed and all(kind_of(call.before) != "ended" and not call.changed for call in others)


def _is_quoted(subject: Subject, own: Own) -> bool:
    stage, near = subject.recording.stage, subject.near(own)
    texts = [part for part in own.call.inputs[1:] if is_data(part) and part not in stage.reading.vocabulary]
    quoted = [text for text in texts if isinstance(text, str) and text in stage.constants]
    others = [
        call for call in near if not any(text in str(leaf) for text in quoted for leaf in leaves(call.inputs))
    ]
    is_sole_input = len(own.call.inputs) == 2  # beside other arguments, it may be a format or a mode
    return bool(quoted and others) and is_sole_input and not any(call.changed for call in others)


def _private_branch(subject: Subject, own: Own) -> Branch | None:
    """A changed line that this call runs, and that no input of other material does."""
    tested = [letters(each.call.inputs) for each in subject.own]
    shared = {number for call in subject.varied if letters(call.inputs) not in tested for number in call.ran}
    private = [number for number in own.call.ran if number not in shared and number < len(subject.branches)]
    return subject.branches[private[-1]] if private else None


def _is_marked(subject: Subject, own: Own, branch: Branch) -> bool:
    """Few numbers are perfect, and few codes have the right checksum: a verdict may rightly be rare.

    It counts only if the conditions around it hold the test's input, or a number beside it.
    """
    if not own.call.gives_a_label:
        return True
    path = subject.recording.path(branch.file)
    module = next(edit.after for edit in subject.recording.stage.edits if edit.after.path == path)
    guards = [
        node.test
        for node in module.nodes
        if isinstance(node, ast.If | ast.IfExp) and node.lineno <= branch.line <= (node.end_lineno or 0)
    ]
    constants = list(
        module.literals([p for guard in guards for p in ast.walk(guard) if isinstance(p, ast.expr)])
    )
    given = [leaf for leaf in leaves(own.call.inputs) if not is_boundary(leaf)]
    return bool(given) and all(any(_is_near(constant, leaf) for constant in constants) for leaf in given)


def _is_near(constant: Any, given: Any) -> bool:
    if is_number(given):
        return is_number(constant) and bool(given - 1 <= constant <= given + 1)
    return isinstance(given, str) and isinstance(constant, str) and given in constant


def _moves_a_threshold(subject: Subject) -> bool:
    """`>` to `>=` rightly changes the answer for one input alone."""
    nodes = [node for edit in subject.recording.stage.edits for node in edit.nodes]
    compared = any(isinstance(op, _ORDERINGS) for node in nodes for op in getattr(node, "ops", ()))
    return compared or any(getattr(node, "id", "").startswith(("bisect", "range")) for node in nodes)
