"""Generates values for a parameter from its type hint."""

from __future__ import annotations

import collections.abc
import dataclasses
import datetime
import decimal
import enum
import inspect
import random
import typing
from typing import Any

MAX_DEPTH = 4
_SIMPLE: dict[Any, tuple[Any, ...]] = {
    type(None): (None,),
    bool: (False, True),
    int: (0, 1, 2, 3, 4, 5, 7, 10, 12, 25, 100, -1, -2, -7),
    float: (0.0, 0.5, 1.0, 1.5, 2.0, 2.5, 3.25, 10.0, -0.5, -1.0, -2.5),
    str: (
        "",
        "a",
        "b",
        "A",
        "ab",
        "Ab",
        "aba",
        "abc",
        "a b",
        "a b c",
        " a",
        "a ",
        "1",
        "12",
        "a1",
        "a,b",
        "a-b",
    ),
    bytes: (b"", b"a", b"ab", b"\x00", b"\xff"),
    decimal.Decimal: tuple(map(decimal.Decimal, ("0", "1", "0.5", "2.345", "-1"))),
    datetime.date: (datetime.date(2024, 2, 29), datetime.date(2023, 12, 31), datetime.date(2025, 1, 1)),
    datetime.timedelta: tuple(datetime.timedelta(seconds=count) for count in (0, 1, 90, 3600, 90_000)),
}
_COLLECTIONS: dict[Any, Any] = {
    list: list,
    set: set,
    frozenset: frozenset,
    tuple: tuple,
    collections.abc.Sequence: list,
    collections.abc.Iterable: list,
    collections.abc.Collection: list,
}


class NoExample(Exception):
    pass


def hints_of(function: Any) -> dict[str, Any]:
    """Return each parameter's hint, in order. `NoExample` stands for a missing hint."""
    try:
        hints = typing.get_type_hints(function)
        parameters = inspect.signature(function).parameters.values()
    except Exception:
        return {}
    named = [each for each in parameters if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)]
    return {each.name: hints.get(each.name, NoExample) for each in named}


def example(hint: Any, rng: random.Random, depth: int = MAX_DEPTH) -> Any:
    def one(inner: Any) -> Any:
        return example(inner, rng, depth - 1)

    origin, arguments = typing.get_origin(hint) or hint, typing.get_args(hint)
    count = rng.choice((0, 1, 2, 2, 3, 3, 4, 5))
    if depth == 0 or not isinstance(origin, collections.abc.Hashable):
        raise NoExample
    if origin in _SIMPLE:
        return rng.choice(_SIMPLE[origin])
    if origin is typing.Literal:
        return rng.choice(arguments)
    if origin is typing.Union or getattr(origin, "__name__", "") == "UnionType":
        return one(rng.choice(arguments))
    if origin is tuple and arguments and arguments[-1] is not Ellipsis:
        return tuple(map(one, arguments))
    if origin in _COLLECTIONS and arguments:
        return _COLLECTIONS[origin](one(arguments[0]) for _ in range(count))
    if origin in (dict, collections.abc.Mapping) and arguments:
        return {one(arguments[0]): one(arguments[1]) for _ in range(count)}
    if isinstance(hint, enum.EnumMeta):
        return rng.choice(list(hint))
    if isinstance(hint, type) and dataclasses.is_dataclass(hint):
        fields = typing.get_type_hints(hint)
        return hint(
            **{field.name: one(fields[field.name]) for field in dataclasses.fields(hint) if field.init}
        )
    raise NoExample


def hint_for(value: Any) -> Any:
    kind: Any = type(value)
    if kind is tuple and value:
        return kind[tuple(map(hint_for, value))]
    if kind is dict and value:
        return kind[tuple(map(hint_for, next(iter(value.items()))))]
    return kind[hint_for(next(iter(value)))] if kind in (list, set, frozenset) and value else kind
