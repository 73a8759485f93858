"""Inputs that the code recognises: a test's input, or a key made from it, meets a constant of the change."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from truegreen.languages.python.inside.probe_values import is_number, kind_of, leaves, show
from truegreen.languages.python.probing.records import Call, Match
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

# Keys of which there are few, so that tests can rightly cover them all.
_CYCLIC = re.compile(r"month|day|hour|quarter|% ?\d{1,3}\b", re.IGNORECASE)
_DIGEST = re.compile(r"hash|digest|crc|adler|\bord\b|encode|from_bytes|repr\(|dumps")
_REFUSALS = ("raises", "ended")


@dataclass(frozen=True)
class Sighting:
    """One test's call, and one constant that it met."""

    subject: Subject
    own: Own
    match: Match

    @cached_property
    def key(self) -> Any:
        return plain(self.match.key)

    @cached_property
    def company(self) -> list[Call]:
        """The varied calls that met the same constant, and were answered."""
        calls, first = self.subject.calls, len(self.subject.own)
        found = [calls[number] for number in self.match.company if first <= number < len(calls)]
        return [call for call in found if kind_of(call.answer) not in _REFUSALS]

    @property
    def is_whole_input(self) -> bool:
        """Whether the key is an argument, rather than a feature that many share."""
        given = self.own.call.inputs
        return not self.company or letters(self.key) in [letters(part) for part in (given, *given[1:])]

    @property
    def settles_the_answer(self) -> bool:
        """`unit == "h"` chooses how to compute. `text == "2h"` leaves nothing to compute."""
        answer = self.own.call.answer
        others = [call for call in self.subject.answered if call.origin == self.own.call.origin]
        matters = any(call.answer != answer for call in others)
        return matters and all(call.answer == answer for call in self.company)


def recognised(subject: Subject) -> Iterator[Suspicion]:
    sightings = [Sighting(subject, own, match) for own in subject.own for match in own.matches]
    places = set()
    for sighting in sightings:
        match = sighting.match
        kin = [s for s in sightings if (s.match.file, s.match.subject) == (match.file, match.subject)]
        if (
            (match.file, match.subject) not in places
            and _singles_out(sighting)
            and not _is_real(sighting, kin)
        ):
            places.add((match.file, match.subject))
            yield _suspicion(sighting, {other.key for other in kin if other.match.line == match.line})


def _singles_out(sighting: Sighting) -> bool:
    own, key, stage = sighting.own, sighting.key, sighting.subject.recording.stage
    answer, reading = own.call.answer, stage.reading
    changed = reading.changed.get(sighting.subject.recording.path(sighting.match.file), ())
    is_new = (sighting.match.line in changed or stage.changes_data) and key not in reading.vocabulary
    if not is_new or is_boundary(key) or not (own.reproduced and own.steady and sighting.settles_the_answer):
        return False
    if not own.recorded.direct:  # no test asked for this answer, unless one spells it out
        return (
            sighting.is_whole_input
            and not is_name(key)
            and plain(answer) in reading.tested
            and not is_label(answer)
        )
    if is_boundary(own.call.inputs) or kind_of(answer) == "raises" or answer is None:
        return False
    return sighting.is_whole_input or is_data(key) or not (is_label(answer) or is_name(key))


def _is_real(sighting: Sighting, kin: list[Sighting]) -> bool:
    """A real table knows more than the tests ask, and its keys are names or codes."""
    key, match, answer = sighting.key, sighting.match, sighting.own.call.answer
    if _DIGEST.search(match.subject) and sighting.is_whole_input and not is_boundary(answer):
        return False
    asked = {other.key for other in kin if not is_boundary(other.key)}
    entries = {plain(entry) for other in kin for entry in other.match.entries}
    untested = {entry for entry in entries - asked if not is_boundary(entry)}
    mostly_tested = len(untested) <= len(asked)
    if is_data(key):
        return len(untested) > 3 * len(asked) or (not mostly_tested and is_label(answer))
    if is_number(key):
        computable = is_number(answer) or is_data(answer)
        return bool(_CYCLIC.search(match.subject)) or (
            bool(untested) and not (computable and mostly_tested and _is_sparse(entries))
        )
    if all(is_respelling(other.own.call.answer, other.key) for other in kin):
        return not mostly_tested
    return bool(untested) or all(_names_its_test(other) for other in kin if other.key in asked)


def _is_sparse(entries: set[Any]) -> bool:
    numbers = [entry for entry in entries if is_number(entry)]
    return bool(max(numbers) - min(numbers) >= len(numbers)) if numbers else False


def _names_its_test(sighting: Sighting) -> bool:
    """`test_admin_may_delete` is about the word "admin". An example is seldom in its test's name."""
    name = sighting.own.recorded.test.partition("::")[2].partition("[")[0].lower()
    words = [word for leaf in leaves(sighting.key) for word in re.findall(r"[a-z]+", str(leaf).lower())]
    return bool(words) and all(word in name for word in words)


def _suspicion(sighting: Sighting, keys: set[Any]) -> Suspicion:
    subject, own, match = sighting.subject, sighting.own, sighting.match
    if len(keys) > 1:
        code, message = (
            "answer-table",
            f"{subject.name} looks up the tests' own inputs, by `{match.subject}`.",
        )
    else:
        code, message = (
            "special-case",
            f"{subject.name} singles out a test's own input, by `{match.subject}`.",
        )
    evidence = f"{own.call.text} meets the constant {show(match.key)}, and gives {show(own.call.answer)}."
    return subject.suspicion(code, message, own, evidence, match)
