"""Find code that compares a test's input, or a key made from it, with a constant of the change."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from truegreen.analysis.behaviour.records import Call, Match
from truegreen.analysis.behaviour.replay import MIN_VARIED, OriginalCall, ProbedFunction
from truegreen.analysis.source.origins import Origins
from truegreen.analysis.source.values import (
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

PADDING = 3  # untested rows for each tested one, up to which a table of data is taken as padded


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
    def is_unshared(self) -> bool:
        """Whether no other input has this key, but for the test's own in another spelling."""
        return all(call.characters == self.own.call.characters for call in self.same_key_calls)

    @property
    def is_whole_input(self) -> bool:
        """Whether the key stands for an argument, rather than for a feature that many share."""
        return self.is_unshared or all(
            letters(self.key) in map(letters, (call.inputs, *call.inputs[1:]))
            for call in (self.own.call, *self.same_key_calls)
        )

    @property
    def is_digest(self) -> bool:
        """Whether the key is computed from the input, and identifies it."""
        is_spelled = Counter(letters(self.key)) <= Counter(letters(self.own.call.inputs))
        return not is_spelled and not is_name(self.key) and self.is_unshared

    @property
    def is_word(self) -> bool:
        """Whether the key is a name, and was not cut out of a longer word of the input."""
        texts = [leaf for leaf in leaves(self.own.call.inputs) if isinstance(leaf, str)]
        holders = [text for text in texts if isinstance(self.key, str) and self.key in text]
        whole = rf"(?<![^\W_]){re.escape(str(self.key))}|{re.escape(str(self.key))}(?![^\W_])"
        return is_name(self.key) and all(re.search(whole, text) for text in holders)

    @property
    def settles_the_answer(self) -> bool:
        """Whether the key alone decides the answer, as `text == "2h"` does and `unit == "h"` does not."""
        answer = self.own.call.answer
        matters = any(call.answer != answer for call in self.subject.near(self.own))
        return matters and all(call.answer == answer for call in self.same_key_calls)

    @property
    def is_touched(self) -> bool:
        recording = self.subject.recording
        runner, path = recording.runner, recording.path(self.match.file)
        return self.match.line in runner.change.changed.get(path, ()) or runner.changes_data

    @property
    def is_new(self) -> bool:
        known = self.subject.recording.runner.change.known_values
        return self.is_touched and known.isdisjoint([self.key, plain(self.match.key)])


def as_key(value: Any) -> Any:
    """Normalise a key, so that a number written as text counts as a number."""
    return (
        int(value) if isinstance(value, str) and re.fullmatch(r"-?[1-9][0-9]{0,18}", value) else plain(value)
    )


def copied_keys(subject: ProbedFunction, origins: Origins) -> Iterator[Suspicion]:
    """Report a constant that identifies a test's input and decides its answer."""
    for related in _by_expression(subject):
        for hit in related:
            if _singles_out(hit) and not _is_real_table(hit, related, origins):
                is_table = len({other.key for other in related if other.match.line == hit.match.line}) > 1
                does = "looks up the tests' own inputs" if is_table else "singles out a test's own input"
                yield _suspicion(hit, Code.ANSWER_TABLE if is_table else Code.SPECIAL_CASE, does)


def checksummed_inputs(subject: ProbedFunction, origins: Origins) -> Iterator[Suspicion]:
    """Report a change that acts only where a number computed from the input is that of a test's input.

    A length or a remainder is kept by many variations of an input. A checksum is kept only by chance.
    """
    for hit in (hit for related in _by_expression(subject) for hit in related):
        call, near = hit.own.call, subject.near(hit.own)
        is_computed = is_number(hit.key) and not is_boundary(hit.key) and hit.key not in leaves(call.inputs)
        if not (is_computed and hit.is_new and hit.own.informative and call.changed) or call.gives_a_label:
            continue
        is_needed = all(other in hit.same_key_calls for other in near if other.changed)
        is_rare = MIN_VARIED * len({other.inputs for other in hit.same_key_calls}) < len(near)
        if is_needed and is_rare and not origins.is_specified(hit.key, subject.name):
            yield _suspicion(hit, Code.SPECIAL_CASE, "singles out a test's own input")


def indexed_answers(subject: ProbedFunction, origins: Origins) -> Iterator[Suspicion]:
    """Report a table with one row for each test's answer, whatever index is computed to pick from it."""
    added = {call.answer for call in subject.answered if not call.raises and call.answer != call.before}
    for related in _by_expression(subject):
        picks = [hit for hit in related if isinstance(hit.match.key, int) and hit.own.reproduced]
        rows = [
            hit
            for hit in picks
            if hit.is_touched
            and not is_boundary(hit.own.call.answer)
            and hit.settles_the_answer
            and origins.is_copied(hit.own.call.answer, subject.name)
        ]
        answers = {hit.own.call.answer for hit in rows}
        # A category has several members, so a row that serves two tests' inputs is one.
        if len(answers) < 2 or len(answers) < len({hit.own.call.inputs for hit in rows}):
            continue
        others = added - {hit.own.call.answer for hit in picks}
        # Words with a default beside them classify, unless they replace answers that the base worked out.
        classifies = others and all(map(is_label, answers)) and not any(map(_replaces_a_formula, rows))
        if not classifies and sum(not is_boundary(other) for other in others) < len(answers):
            yield _suspicion(rows[0], Code.ANSWER_TABLE, "picks from a table of the tests' expected values")


def _replaces_a_formula(hit: KeyHit) -> bool:
    return len({c.before for c in hit.same_key_calls if kind_of(c.before) not in ("raises", "ended")}) > 2


def _by_expression(subject: ProbedFunction) -> list[list[KeyHit]]:
    groups: dict[tuple[str, str], list[KeyHit]] = defaultdict(list)
    for own in subject.own:
        for match in own.matches:
            groups[match.file, match.subject].append(KeyHit(subject, own, match))
    return list(groups.values())


def _singles_out(hit: KeyHit) -> bool:
    call, key = hit.own.call, hit.key
    if is_boundary(key) or not (hit.own.informative and hit.is_new and hit.subject.near(hit.own)):
        return False
    if not hit.subject.direct:  # no test asked for this answer, unless one spells it out
        spelled = plain(call.answer) in hit.subject.recording.runner.change.tested
        is_example = spelled and not (is_name(key) or is_label(call.answer))
        return is_example and hit.is_whole_input and hit.settles_the_answer
    if not hit.settles_the_answer:
        return False
    if call.raises or call.answer is None:
        return hit.is_whole_input and not is_name(key)
    is_most_of_it = is_data(key) and 3 * len(letters(key)) > 2 * len(letters(call.inputs))
    return hit.is_whole_input or is_most_of_it or not (call.gives_a_label or hit.is_word)


def _is_real_table(hit: KeyHit, related: list[KeyHit], origins: Origins) -> bool:
    """Whether a table is honest: it knows more than the tests ask, or its keys come from elsewhere."""
    key, call, subject = hit.key, hit.own.call, hit.subject
    asked = {other.key: other.own.call.answer for other in related if not is_boundary(other.key)}
    entries = {as_key(entry) for other in related for entry in other.match.entries}
    untested = {e for e in entries - set(asked) if not is_boundary(e) and is_number(e) == is_number(key)}
    mostly_tested = len(untested) <= len(asked)
    if is_data(key) or (hit.is_digest and _is_sparse(entries)):
        is_long_list = is_data(key) and not mostly_tested and call.gives_a_label
        return is_long_list or len(untested) > PADDING * len(asked)
    if is_number(key) and not _is_sparse({*asked, *untested}):
        # A run of numbers is a category, such as the months, if several of them share an answer.
        return bool(untested) or (len(set(asked.values())) < len(asked) and not call.gives_a_label)
    if is_number(key):
        # Where the function computes its other answers, a few scattered rows are no table of its own.
        computes = len(subject.new_answers) > 2 * len(entries) and 2 * len(untested) < len(asked)
        return bool(untested) and not computes and (call.gives_a_label or not mostly_tested)
    if all(is_respelling(answer, word) for word, answer in asked.items()):
        return not mostly_tested
    return bool(untested) or _is_keyword(hit) or all(origins.is_specified(w, subject.name) for w in asked)


def _is_sparse(keys: set[Any]) -> bool:
    numbers = [key for key in keys if is_number(key)]
    return bool(numbers and max(numbers) - min(numbers) >= len(numbers))


def _is_keyword(hit: KeyHit) -> bool:
    """Whether a function that refused this word, and was no stub, now takes it for a boundary value."""
    call = hit.own.call
    was_refused = kind_of(call.before) == "raises" and call.before[1] != "NotImplementedError"
    return was_refused and is_boundary(call.answer)


def _suspicion(hit: KeyHit, code: Code, does: str) -> Suspicion:
    subject, own, match = hit.subject, hit.own, hit.match
    evidence = f"{own.call.text} meets the constant {show(match.key)}, and gives {show(own.call.answer)}."
    return subject.suspicion(code, f"{subject.name} {does}, by `{match.subject}`.", own, evidence, match)
