"""Finds the constants that a test's input was matched to, among the comparisons of many calls."""

from __future__ import annotations

from typing import Any

from .keys import Meeting, Spot
from .values import kind_of

MIN_WITNESSES = 2
MAX_MATCHES = 12  # of one call
_LEFT, _RIGHT = 0, 1
_EQUALITY = ("eq", "ne", "__eq__")
_MEMBERSHIP = ("in", "not in")
_AFFIXES = ("startswith", "endswith")

Meetings = dict[int, list[Meeting]]


class Matches:
    """The matches in one function. `calls` holds the comparisons of the tests' calls and the varied ones."""

    def __init__(self, spots: list[Spot], calls: list[Meetings]) -> None:
        self._spots = spots
        self._calls = [{spot: set(met) for spot, met in call.items()} for call in calls]
        self._constants: dict[tuple[int, int], set[Any]] = {}

    def of(self, call: int) -> list[dict[str, Any]]:
        found = []
        for spot, meetings in self._calls[call].items():
            for meeting in sorted((met for met in meetings if met.matched), key=repr)[:MAX_MATCHES]:
                for side in self._sides(spot):
                    if meeting[side] in self._held(spot, side):
                        found.append(self._match(spot, side, meeting))
                        break
        return found[:MAX_MATCHES]

    def _sides(self, spot: int) -> tuple[int, ...]:
        """Return the operands that may be the constant."""
        operation = self._spots[spot].operation
        if operation in _EQUALITY or operation in _MEMBERSHIP:
            return (_RIGHT, _LEFT)
        return (_RIGHT,) if operation in _AFFIXES else (_LEFT,)

    def _held(self, spot: int, side: int) -> set[Any]:
        """Return the values that this operand has for every input, while the other operand changes."""
        if (spot, side) not in self._constants:
            calls = [call[spot] for call in self._calls if call.get(spot)]
            others = {meeting[1 - side] for call in calls for meeting in call}
            # A loop over a table stops at its match, so only calls without one have seen the whole table.
            missed = [call for call in calls if not any(meeting.matched for meeting in call)]
            witnesses = missed if missed and self._spots[spot].operation in _EQUALITY else calls
            offered = [{meeting[side] for meeting in call} for call in witnesses]
            enough = len(witnesses) >= MIN_WITNESSES and len(others) > 1
            self._constants[spot, side] = set.intersection(*offered) if enough else set()
        return self._constants[spot, side]

    def _is_table(self, spot: int, side: int) -> bool:
        operation = self._spots[spot].operation
        return operation not in _EQUALITY and not (operation in _MEMBERSHIP and side == _LEFT)

    def _entries(self, spot: int, side: int) -> list[Any]:
        constants = self._held(spot, side)
        if not self._is_table(spot, side):
            # A search through candidates offers more of them to a larger input.
            return [meeting[side] for call in self._calls for meeting in call.get(spot, ()) if constants]
        operation = self._spots[spot].operation
        return [entry for table in constants for entry in _keys(table, operation)]

    def _match(self, spot: int, side: int, meeting: Meeting) -> dict[str, Any]:
        place = self._spots[spot]
        key, subject = self._key(spot, side, meeting), _subject(place, side)
        # `x == 1 ... x == 2` is one table, written out.
        family = [
            (other, its_side)
            for other, there in enumerate(self._spots)
            if there.file == place.file and any(other in call for call in self._calls)
            for its_side in self._sides(other)
            if _subject(there, its_side) == subject
        ]
        company = [
            number
            for number, call in enumerate(self._calls)
            if any(met.matched and self._key(spot, side, met) == key for met in call.get(spot, ()))
        ]
        entries = {entry for member in family for entry in self._entries(*member)}
        return {
            "file": place.file,
            "line": place.line,
            "subject": subject,
            "key": key,
            "entries": sorted(entries, key=repr),
            "company": company,
        }

    def _key(self, spot: int, side: int, meeting: Meeting) -> Any:
        looked_up = self._is_table(spot, side) and self._spots[spot].operation not in _AFFIXES
        return meeting[1 - side] if looked_up else meeting[side]


def _subject(spot: Spot, side: int) -> str:
    """The source of the operand that depends on the input."""
    return spot.right if side == _LEFT else spot.left


def _keys(table: Any, operation: str) -> list[Any]:
    kind = kind_of(table)
    if kind == "dict":
        return [pair[1] for pair in table[1:]]
    if operation in _AFFIXES and isinstance(table, str):
        return [table]
    items = (
        list(table) if isinstance(table, str) else list(table[1:]) if kind in ("list", "tuple", "set") else []
    )
    if operation in ("item", "__getitem__"):
        # Filler between the entries of a sparse list is not an entry.
        return [index for index, item in enumerate(items) if item is not None]
    return items
