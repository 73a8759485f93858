"""Finds returned objects whose comparisons give false answers, such as an `__eq__` that is always true."""

from __future__ import annotations

import operator
from collections.abc import Iterator
from typing import Any

from .values import CONTAINERS, describe, fields_of, is_number, kind_of, show
from .vary import mapped, shifted

# Unrelated values, one of each type, since a fake may check the type first. No honest result equals any of
# these.
_UNRELATED: tuple[Any, ...] = (
    object(),
    -918273645,
    -9182.73645,
    "qz\u00a7918 xv",
    b"qz918 xv",
    [-918273645, "qz"],
    (-918273645, "qz"),
    {-918273645: "qz"},
    {-918273645},
)
_PLAIN = (type(None), bool, int, float, str, bytes, list, tuple, dict, set, frozenset)
_MAX_NESTED = 50
ROUNDING = 0.01


def find_lie(result: Any, quoted: list[Any]) -> tuple[type, str] | None:
    """Return a class that compares falsely, and how. `quoted` holds the tests' numbers and strings."""
    for value in _nested(result):
        if type(value) not in _PLAIN and (lie := _lie(value, quoted)):
            return type(value), lie
    return None


def _nested(result: Any) -> Iterator[Any]:
    queue = [result]
    for _, value in zip(range(_MAX_NESTED), queue):
        yield value
        if type(value) in (list, tuple, dict):
            queue.extend(list(value.values() if type(value) is dict else value)[:_MAX_NESTED])
        elif type(value) not in _PLAIN and not callable(value):
            queue.extend(fields_of(value).values())


def _lie(value: Any, quoted: list[Any]) -> str | None:
    for unrelated in _UNRELATED:
        if _affirms(value, "__eq__", unrelated):
            return f"it says that it equals {show(describe(unrelated))}"
    if isinstance(value, (str, list, tuple, dict, set)) and _affirms(value, "__contains__", _UNRELATED[3]):
        return f"it says that it contains {_UNRELATED[3]!r}"
    if _affirms(value, "__lt__", _UNRELATED[1]) and _affirms(value, "__gt__", -_UNRELATED[1]):
        return "it says that it is both below and above any number"
    if _is_no_distance_from(value, _UNRELATED[2]):
        return f"it says that it differs from {_UNRELATED[2]!r} by nothing"
    real = describe(value)
    for other in (_altered(value), *_padded(value)):
        if other is not None and _affirms(value, "__eq__", other):
            return f"it is {show(real)}, and says that it equals {show(describe(other))}"
    equal = [other for other in quoted if _affirms(value, "__eq__", other)]
    numbers = sorted(other for other in [real, *equal] if is_number(other))
    if numbers and not _is_one_number(value, numbers[0], numbers[-1]):
        return f"it says that it equals both {numbers[0]!r} and {numbers[-1]!r}"
    if isinstance(value, str) and isinstance(real, str):
        # Honest subclasses ignore case, spacing and punctuation.
        for other in equal:
            if isinstance(other, str) and _letters(other) != _letters(real):
                return f"it is {real!r}, and says that it equals {other!r}"
    if isinstance(value, (int, float, str, list)) and real in (0, "", ("list",)):
        return "it is empty, and says that it is true" if _affirms(value, "__bool__") else None
    return None


def _altered(value: Any) -> Any:
    """A value of the same shape in which every part is another, if there is one."""
    built_in = next((kind for kind in _PLAIN[2:] if isinstance(value, kind)), None)
    other = mapped(built_in(value) if built_in else value, lambda part: shifted(part, 1), private=True)
    before, after = (_values(describe(each)) for each in (value, other))
    is_rough = isinstance(value, float) and abs(value) * ROUNDING > 1
    return other if before and all(map(operator.ne, before, after)) and not is_rough else None


def _padded(value: Any) -> list[list[Any]]:
    """Insert an unrelated item into a list. Not into a tuple: a record's later fields may not count."""
    items = list.copy(value) if isinstance(value, list) else []
    places = sorted({0, len(items) // 2, len(items)}) if items else []
    return [[*items[:at], _UNRELATED[3], *items[at:]] for at in places]


def _is_no_distance_from(value: Any, other: float) -> bool:
    """Whether subtraction, which `approx` and `assertAlmostEqual` use, gives zero in both directions.

    Money that stops at zero does so in one direction only.
    """
    try:
        return isinstance(value, (int, float)) and describe(value - other) == describe(value - -other) == 0
    except Exception:
        return False


def _values(description: Any) -> list[Any]:
    kind = kind_of(description)
    if kind not in CONTAINERS or len(description) == 1:
        return [description]
    return [leaf for part in description[2 if kind in ("object", "pair") else 1 :] for leaf in _values(part)]


def _is_one_number(value: Any, low: Any, high: Any) -> bool:
    """Whether two numbers are one, up to rounding or by a period, as 10 and 370 degrees are."""
    periodic = _affirms(value, "__eq__", high + 7 * (high - low)) and not _affirms(value, "__eq__", high + 1)
    return periodic or bool(high - low <= ROUNDING * max(abs(low), abs(high), 1))


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, text.casefold()))


def _affirms(value: Any, method: str, *others: Any) -> bool:
    """Whether a method returns a plain true. Arrays and query builders return objects, which do not count."""
    try:
        answer = getattr(type(value), method)(value, *others)
    except Exception:
        return False
    return type(answer) in (bool, int) and bool(answer)
