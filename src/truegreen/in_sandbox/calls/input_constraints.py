"""Infers which inputs a function is meant to take, from what all the tests' inputs have in common.

Two right solutions are free to differ on unbalanced brackets, if every test balances them.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from typing import Any

from .episodes import Step, given
from .values import describe, is_number, kind_of

Feature = tuple[Any, ...]  # a position in the arguments, followed by a description of what is there
_NOT_FINITE = [describe(float(text)) for text in ("inf", "-inf", "nan")]


def _is_unbalanced(text: str) -> bool:
    brackets = re.sub(r"[^][(){}]", "", text)
    while brackets != (fewer := re.sub(r"\(\)|\[\]|\{\}", "", brackets)):
        brackets = fewer
    return bool(brackets)


def _row_lengths(rows: list[Any]) -> set[int]:
    return {len(row) - 1 for row in rows if kind_of(row) in ("list", "tuple")}


_OF_NUMBERS: dict[str, Callable[[Any], bool]] = {
    "a negative number": lambda number: number < 0,
    "a zero": lambda number: number == 0,
    "a one": lambda number: number == 1,
}
_OF_TEXTS: dict[str, Callable[[str], bool]] = {
    "an empty string": lambda text: not text,
    "stray spaces": lambda text: text != text.strip(" ") or "  " in text,
    "unbalanced brackets": _is_unbalanced,
    "digits beyond 0 and 1": lambda text: bool(re.search("[2-9]", text)),
}
_OF_COLLECTIONS: dict[str, Callable[[list[Any]], bool]] = {
    "an empty collection": lambda items: not items,
    "a single item": lambda items: len(items) == 1,
    "rows of several lengths": lambda rows: len(_row_lengths(rows)) > 1,
    "a grid that is not square": lambda rows: bool(_row_lengths(rows) - {len(rows)}),
}


def _character(char: str) -> str:
    if char.isalnum():
        return "a digit" if char.isdigit() else "a capital letter" if char.isupper() else "a small letter"
    return f"the character {char!r}"


def _within(place: Feature, value: Any) -> Iterator[Feature]:
    kind = kind_of(value)
    if is_number(value):
        found = ["a number", *(name for name, test in _OF_NUMBERS.items() if test(value))]
    elif isinstance(value, str):
        found = ["a string", *(name for name, test in _OF_TEXTS.items() if test(value))]
        found += map(_character, set(value))
    elif kind in ("list", "tuple", "set", "dict", "pair"):
        items = list(value[1:])
        found = [name for name, test in _OF_COLLECTIONS.items() if test(items)]
        found += [f"a tuple of {len(items)}"] if kind == "tuple" and len(items) < 4 else []
        for index, item in enumerate(items):
            yield from _within((*place, index if kind == "pair" else None), item)
    else:
        found = ["a number that is not finite"] if value in _NOT_FINITE else []
    yield from ((*place, name) for name in found)


def _length_gaps(values: list[Any]) -> Iterator[Feature]:
    for second, b in enumerate(values):
        for first, a in enumerate(values[:second]):
            if kind_of(a) == kind_of(b) == "list" or type(a) is type(b) is str:
                yield (first, second, len(a) - len(b))


def _features(episode: list[Step]) -> tuple[set[Feature], set[Feature]]:
    single: set[Feature] = set()
    gaps: set[Feature] = set()
    for step in episode:
        values = [describe(value) for value in given(step)]
        gaps.update((step.name, *gap) for gap in _length_gaps(values))
        for position, value in enumerate(values):
            single.update(_within((step.name, position), value))
    return single, gaps


class InputConstraints:
    def __init__(self, episodes: list[list[Step]]) -> None:
        singles, gaps = zip(*map(_features, episodes))
        self._seen: set[Feature] = set().union(*singles)
        pairs = [gap[:-1] for gap in set().union(*gaps)]
        # Two arguments that every test makes equally long, or one a fixed count longer.
        self._tied = {gap[:-1]: gap[-1] for gap in set().union(*gaps) if pairs.count(gap[:-1]) == 1}

    def broken_by(self, episode: list[Step]) -> list[str]:
        """Describe the features of this episode's inputs that no test's inputs have."""
        single, gaps = _features(episode)
        untied = any(self._tied.get(gap[:-1], gap[-1]) != gap[-1] for gap in gaps)
        return sorted(
            {feature[-1] for feature in single - self._seen} | ({"such lengths"} if untied else set())
        )
