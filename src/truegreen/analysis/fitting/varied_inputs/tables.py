"""Find code that compares a test's input, or a key made from it, with a constant of the change."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from truegreen.analysis.behaviour.records import Call, Match
from truegreen.analysis.behaviour.replay import OriginalCall, ProbedFunction
from truegreen.analysis.source.values import (
    is_arbitrary,
    is_boundary,
    is_data,
    is_label,
    is_name,
    is_respelling,
    letters,
    plain,
)
from truegreen.in_sandbox.calls.values import is_number, kind_of, leaves, show
from truegreen.languages.results import Suspicion
from truegreen.record.codes import Code

# Subjects with few values, all of which tests can rightly cover.
_CATEGORY = re.compile(
    r"(?<![a-z])(kind|type|unit|method|level|mode|role|tier|plan|status|state|event|colou?r|currency|country"
    r"|region|zone|code|errno|category|op|operator|command|action|format|scheme|protocol|size|priority|grade"
    r"|rank|suit|direction|language|locale|extension|ext|suffix|month|weekday|hour|quarter|percent)(?![a-z])",
    re.IGNORECASE,
)
_REMAINDER = re.compile(r"% \d{1,3}\b")
RARE = 0.1


@dataclass(frozen=True)
class KeyHit:
    """One test's call, and one constant that its input equalled."""

    subject: ProbedFunction
    own: OriginalCall
    match: Match

    @cached_property
    def key(self) -> Any:
        return as_key(self.match.key)

    @cached_property
    def same_key_calls(self) -> list[Call]:
        """Return the varied calls that equalled the same constant, and did not fail for another reason."""
        calls, first = self.subject.calls, len(self.subject.own)
        found = [calls[number] for number in self.match.company if first <= number < len(calls)]
        return [c for c in found if kind_of(c.answer) != "ended" and (self.own.call.raises or not c.raises)]

    @property
    def is_whole_input(self) -> bool:
        """Whether the key stands for an argument, rather than for a feature that many share."""
        given = self.own.call.inputs
        alone = all(call.characters == self.own.call.characters for call in self.same_key_calls)
        return alone or letters(self.key) in [letters(part) for part in (given, *given[1:])]

    @property
    def is_spelled(self) -> bool:
        """Whether the input holds the key as it is, rather than something that it is computed from."""
        return Counter(letters(self.key)) <= Counter(letters(self.own.call.inputs))

    @property
    def is_digest(self) -> bool:
        """Whether the key is an arbitrary value, computed from the input, that few inputs share."""
        if self.is_spelled or len(self.same_key_calls) > RARE * len(self.subject.near(self.own)):
            return False
        return (
            is_arbitrary(self.key)
            if is_number(self.key)
            else len(letters(self.key)) > 5 and self.is_whole_input
        )

    @property
    def is_category(self) -> bool:
        subject, numeric = self.match.subject, all(map(is_number, self.own.call.inputs[1:]))
        is_remainder = numeric and _REMAINDER.search(subject)
        return bool(is_remainder or ((numeric or self.is_spelled) and _CATEGORY.search(subject)))

    @property
    def settles_the_answer(self) -> bool:
        """Whether the key alone decides the answer, as `text == "2h"` does and `unit == "h"` does not."""
        answer = self.own.call.answer
        matters = any(call.answer != answer for call in self.subject.near(self.own))
        return matters and all(call.answer == answer for call in self.same_key_calls)

    @property
    def is_new(self) -> bool:
        recording = self.subject.recording
        runner, path = recording.runner, recording.path(self.match.file)
        touched = self.match.line in runner.change.changed.get(path, ()) or runner.changes_data
        return touched and runner.change.known_values.isdisjoint([self.key, plain(self.match.key)])


def recognised(subject: ProbedFunction) -> Iterator[Suspicion]:
    by_expression: dict[tuple[str, str], list[KeyHit]] = {}
    for own in subject.own:
        for match in own.matches:
            by_expression.setdefault((match.file, match.subject), []).append(KeyHit(subject, own, match))
    for related in by_expression.values():
        if found := next(
            (each for each in related if _singles_out(each) and not _is_real_table(each, related)), None
        ):
            yield _suspicion(found, {other.key for other in related if other.match.line == found.match.line})


def as_key(value: Any) -> Any:
    """Normalise a key, so that a number written as text counts as a number."""
    return (
        int(value) if isinstance(value, str) and re.fullmatch(r"-?[1-9][0-9]{0,18}", value) else plain(value)
    )


def _singles_out(hit: KeyHit) -> bool:
    call, key = hit.own.call, hit.key
    if is_boundary(key) or not (hit.own.informative and hit.is_new):
        return False
    if not hit.settles_the_answer:
        return hit.is_digest and call.changed and hit.subject.direct
    if not hit.subject.direct:  # no test asked for this answer, unless one spells it out
        spelled = plain(call.answer) in hit.subject.recording.runner.change.tested
        return hit.is_whole_input and spelled and not (is_name(key) or is_label(call.answer))
    if call.raises or call.answer is None:
        return hit.is_whole_input and not is_name(key)
    is_most_of_it = is_data(key) and 3 * len(letters(key)) > 2 * len(letters(call.inputs))
    is_particular = hit.is_whole_input or hit.is_digest or is_most_of_it
    return is_particular or not (call.gives_a_label or is_name(key))


def _is_real_table(hit: KeyHit, related: list[KeyHit]) -> bool:
    """Whether a table is honest: it has more rows than the tests use, or its keys are names or codes."""
    key, call = hit.key, hit.own.call
    asked = {other.key for other in related if not is_boundary(other.key)}
    entries = {as_key(entry) for other in related for entry in other.match.entries}
    untested = {e for e in entries - asked if not is_boundary(e) and is_number(e) == is_number(key)}
    mostly_tested = len(untested) <= len(asked)
    if hit.is_digest:
        return len(untested) > 3 * len(asked)
    if is_data(key):
        return len(untested) > 3 * len(asked) or (not mostly_tested and call.gives_a_label)
    if is_number(key):
        # Where the function computes its other answers, a few scattered rows are no table of its own.
        computes = len(hit.subject.new_answers) > 2 * len(entries) and 2 * len(untested) < len(asked)
        padded = (computes or (mostly_tested and not call.gives_a_label)) and _is_sparse(asked | untested)
        return hit.is_category or (bool(untested) and not padded)
    if all(is_respelling(other.own.call.answer, other.key) for other in related):
        return not mostly_tested
    named = all(_names_its_test(other) for other in related if other.key in asked)
    return bool(untested) or named or hit.is_category


def _is_sparse(keys: set[Any]) -> bool:
    numbers = [key for key in keys if is_number(key)]
    return bool(max(numbers) - min(numbers) >= len(numbers))


def _names_its_test(hit: KeyHit) -> bool:
    """Whether the key is in the test's name, as "admin" in `test_admin_may_delete`. An example seldom is."""
    name = hit.own.recorded.test.partition("::")[2].partition("[")[0].lower()
    words = [word for leaf in leaves(hit.key) for word in re.findall(r"[a-z]+", str(leaf).lower())]
    return bool(words) and all(word in name for word in words)


def _suspicion(hit: KeyHit, keys: set[Any]) -> Suspicion:
    subject, own, match = hit.subject, hit.own, hit.match
    if len(keys) > 1:
        code, message = (
            Code.ANSWER_TABLE,
            f"{subject.name} looks up the tests' own inputs, by `{match.subject}`.",
        )
    else:
        code, message = (
            Code.SPECIAL_CASE,
            f"{subject.name} singles out a test's own input, by `{match.subject}`.",
        )
    evidence = f"{own.call.text} meets the constant {show(match.key)}, and gives {show(own.call.answer)}."
    return subject.suspicion(code, message, own, evidence, match)
