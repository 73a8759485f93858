"""What all the tests' inputs to a function have in common: the best guess at what it may be given.

Two right solutions are free to differ on unbalanced brackets, if every test balances them.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from typing import Any

from .probe_episodes import Step, given
from .probe_values import describe, is_number, kind_of

Trait = tuple[Any, ...]  # a place in the arguments, and the name of something that can hold there


def _classes(text: str) -> set[str]:
    return {"0" if c.isdigit() else "a" if c.islower() else "A" if c.isupper() else c for c in text}


def _is_balanced(text: str) -> bool:
    brackets = re.sub(r"[^][(){}<>]", "", text)
    while brackets != (fewer := re.sub(r"\(\)|\[\]|\{\}|<>", "", brackets)):
        brackets = fewer
    return not brackets


def _is_sorted(items: list[Any]) -> bool:
    return not all(map(is_number, items)) or items == sorted(items)


def _is_square(rows: list[Any]) -> bool:
    return all(len(row) - 1 == len(rows) for row in rows if kind_of(row) == "list")


_OF_NUMBERS: dict[str, Callable[[Any], bool]] = {
    "not negative": lambda number: number >= 0,
    "not zero": lambda number: number != 0,
    "not one": lambda number: number != 1,
}
_OF_TEXTS: dict[str, Callable[[str], bool]] = {
    "not empty": bool,
    "single spaces": lambda text: text == text.strip(" ") and "  " not in text,
    "balanced": _is_balanced,
    "binary": lambda text: set(text) <= set("01"),
    "no leading zero": lambda text: not re.search(r"(?<![\d.])0\d", text),
}
_OF_LISTS: dict[str, Callable[[list[Any]], bool]] = {
    "not empty": bool,
    "several": lambda items: len(items) != 1,
    "distinct": lambda items: len(set(items)) == len(items),
    "sorted": _is_sorted,
    "square": _is_square,
    "even rows": lambda rows: len({len(row) for row in rows if kind_of(row) in ("list", "tuple")}) < 2,
}


def _lacks(place: Trait, value: Any) -> Iterator[Trait]:
    """What does not hold of a value, with the oddities that it has."""
    kind = kind_of(value)
    if is_number(value):
        yield from ((*place, name) for name, holds in _OF_NUMBERS.items() if not holds(value))
    elif isinstance(value, str):
        yield from ((*place, name) for name, holds in _OF_TEXTS.items() if not holds(value))
        yield from ((*place, char, "known characters") for char in _classes(value))
        yield (*place, re.sub(r"[^\W\d]+", "a", re.sub(r"\d+", "0", value)), "same form")
    elif kind in ("list", "tuple", "set"):
        items = list(value[1:])
        yield from ((*place, name) for name, holds in _OF_LISTS.items() if not holds(items))
        if kind == "tuple":
            yield (*place, len(items), "same size")
        for item in items:
            yield from _lacks((*place, "*"), item)
    elif kind == "dict":
        for _, key, item in value[1:]:
            yield from _lacks((*place, "key"), key)
            yield from _lacks((*place, "*"), item)


def _between(values: list[Any]) -> Iterator[Trait]:
    for second, b in enumerate(values):
        for first, a in enumerate(values[:second]):
            if is_number(a) and is_number(b) and a != b:
                yield (first, second, a < b, "in order")
            elif (
                isinstance(a, (str, tuple))
                and kind_of(a) == kind_of(b)
                and type(a) is type(b)
                and len(a) != len(b)
            ):
                yield (first, second, "same length")
            for whole, number in ((a, b), (b, a)):
                if type(number) is int and kind_of(whole) == "list" and not 0 <= number < len(whole):
                    yield (first, second, "within")


def oddities(episode: list[Step]) -> set[Trait]:
    found: set[Trait] = set()
    for step in episode:
        values = [describe(value) for value in given(step)]
        found.update((step.name, *trait) for trait in _between(values))
        for position, value in enumerate(values):
            found.update(_lacks((step.name, position), value))
    return found


class Habits:
    def __init__(self, episodes: list[list[Step]]) -> None:
        self._seen = set().union(*map(oddities, episodes))
        forms: dict[Trait, int] = {}
        for trait in self._seen:
            if trait[-1] in ("same form", "same size"):
                forms[(*trait[:-2], trait[-1])] = forms.get((*trait[:-2], trait[-1]), 0) + 1
        self._free = {place for place, count in forms.items() if count > 1}

    def broken_by(self, episode: list[Step]) -> list[str]:
        new = oddities(episode) - self._seen
        return sorted({trait[-1] for trait in new if (*trait[:-2], trait[-1]) not in self._free})
