"""Describes values as plain data, which can leave the sandbox and be compared without running project code.

A description is a JSON scalar, or a tuple of a kind and its parts: `("list", 1, 2)`.
"""

from __future__ import annotations

import collections
import enum
import hashlib
import itertools
import math
import types
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

MAX_PARTS = 400
MAX_DEPTH = 7
MAX_TEXT = 2000
MAX_BITS = 2000
TOLERANCE = 1e-6

CONTAINERS = ("list", "tuple", "set", "dict", "pair", "object")
# Their `repr` is the whole value, and holds no address.
_SELF_DESCRIBING = {"datetime", "decimal", "fractions", "ipaddress", "pathlib", "uuid"}
_CODE = (type, types.FunctionType, types.BuiltinFunctionType, types.ModuleType)
_BRACKETS = {"list": ("[", "]"), "tuple": ("(", ")"), "set": ("{", "}"), "dict": ("{", "}")}


def describe(value: Any) -> Any:
    """Describe a value. A subclass of a built-in is read through the built-in, so its methods cannot lie."""
    return _describe(value, MAX_DEPTH, [MAX_PARTS])


def _describe(value: Any, depth: int, budget: list[int]) -> Any:
    kind = type(value)
    if kind is str:
        return _shorten(value)
    if value is None or kind is bool or (kind is int and value.bit_length() < MAX_BITS):
        return value
    base = _shape_of(kind).base
    if base in _SINGLE:
        return _SINGLE[base](value)
    if depth == 0 or budget[0] <= 0:
        return ("opaque", kind.__name__)
    return _compound(value, base, depth - 1, budget)


def _whole(value: int) -> Any:
    number = int.__add__(value, 0)
    return number if number.bit_length() < MAX_BITS else ("text", _shorten(hex(number)))


def _real(value: float) -> Any:
    real = float.__add__(value, 0.0)
    return real if math.isfinite(real) else ("text", repr(real))


def _binary(value: bytes) -> Any:
    return ("text", _shorten(repr(bytes(memoryview(value)))))


# How to describe a value without parts: by the first of these that its class derives from. The key `repr`
# stands for every class that its `repr` describes.
_SINGLE: dict[Any, Callable[[Any], Any]] = {
    enum.Enum: lambda value: ("text", f"{type(value).__name__}.{value.name}"),
    int: _whole,
    float: _real,
    str: lambda value: _shorten(str.__str__(value)),
    (bytes, bytearray): _binary,
    _CODE: lambda value: ("text", getattr(value, "__name__", "?")),
    repr: lambda value: ("text", repr(value)),
}
_SEQUENCES: dict[Any, str] = {list: "list", tuple: "tuple", collections.deque: "list"}
_SETS = (set, frozenset)


class _Shape(NamedTuple):
    """The facts about a class that are looked up only once."""

    kind: type  # held, so that no other class gets its address
    base: Any
    slots: list[tuple[str, types.MemberDescriptorType]]


_shapes: dict[int, _Shape] = {}  # by address, because a metaclass can make two classes equal


def _shape_of(kind: type) -> _Shape:
    address = object.__hash__(kind)  # `id` would call every audit hook
    if address not in _shapes:
        owners = (vars(owner) for owner in kind.__mro__ if "__slots__" in vars(owner))
        members = [member for owner in owners for member in owner.items()]
        slots = [(name, slot) for name, slot in members if isinstance(slot, types.MemberDescriptorType)]
        _shapes[address] = _Shape(kind, _base_of(kind), slots)
    return _shapes[address]


def _base_of(kind: type) -> Any:
    for base in _SINGLE:
        if base is not repr and issubclass(kind, base):
            return base
    if kind in (complex, range, slice) or kind.__module__.partition(".")[0] in _SELF_DESCRIBING:
        return repr
    return next((base for base in (*_SEQUENCES, _SETS, dict) if issubclass(kind, base)), None)


def _compound(value: Any, base: Any, depth: int, budget: list[int]) -> Any:
    kind = type(value)
    if base in _SEQUENCES:
        return (_SEQUENCES[base], *_each(base.__iter__(value), depth, budget))
    if base is _SETS:
        return ("set", *sorted(_each(value, depth, budget), key=repr))
    if base is dict:
        return ("dict", *_pairs(itertools.islice(dict.items(value), MAX_PARTS), depth, budget))
    if kind is types.MappingProxyType:
        return _compound(dict(value), dict, depth, budget)
    if kind.__module__ == "numpy" and hasattr(value, "tolist"):
        return _describe(value.tolist(), depth, budget)
    if fields := fields_of(value):
        return ("object", ("text", kind.__name__), *_pairs(fields.items(), depth, budget))
    return ("opaque", kind.__name__)


def _each(items: Iterable[Any], depth: int, budget: list[int]) -> list[Any]:
    taken = list(itertools.islice(items, budget[0] + 1))
    budget[0] = max(0, budget[0] - len(taken))
    return [_describe(item, depth, budget) for item in taken]


def _pairs(items: Iterable[tuple[Any, Any]], depth: int, budget: list[int]) -> list[Any]:
    """Describe pairs in the order of their `repr`, which the keys settle unless two look the same."""
    pairs = []
    for key, value in items:
        if not budget[0]:
            break
        budget[0] = max(0, budget[0] - 2)
        pairs.append(("pair", _describe(key, depth, budget), _describe(value, depth, budget)))
    by_key = {f"{pair[1]!r},": pair for pair in pairs}
    return [by_key[key] for key in sorted(by_key)] if len(by_key) == len(pairs) else sorted(pairs, key=repr)


def fields_of(value: Any) -> dict[str, Any]:
    """An object's stored attributes, read without running its properties."""
    try:
        found = dict(object.__getattribute__(value, "__dict__"))
    except AttributeError:
        found = {}
    for name, slot in _shape_of(type(value)).slots:
        try:
            found[name] = slot.__get__(value)
        except AttributeError:
            continue
    return found


def _shorten(text: str) -> str:
    if len(text) <= MAX_TEXT:
        return text
    return f"{text[:MAX_TEXT]}...{hashlib.sha256(text.encode('utf-8', 'replace')).hexdigest()[:12]}"


def freeze(data: Any) -> Any:
    """Restore a description after JSON has turned its tuples into lists."""
    return tuple(map(freeze, data)) if isinstance(data, list) else data


def kind_of(description: Any) -> str:
    return str(description[0]) if isinstance(description, tuple) else ""


def parts(description: Any) -> Iterator[Any]:
    """The description and all that is nested in it."""
    yield description
    if kind_of(description) in CONTAINERS:
        for part in description[1:]:
            yield from parts(part)


def leaves(description: Any) -> list[Any]:
    return [part for part in parts(description) if kind_of(part) not in CONTAINERS]


def is_number(description: Any) -> bool:
    return type(description) in (int, float)


def alike(a: Any, b: Any) -> bool:
    """Whether two descriptions are equal, ignoring rounding and objects' private or unshared fields."""
    if float in (type(a), type(b)) and is_number(a) and is_number(b):
        return bool(
            (abs(a) < 1e300 > abs(b) and math.isclose(a, b, rel_tol=TOLERANCE, abs_tol=1e-9)) or a == b
        )
    if "opaque" in (kind_of(a), kind_of(b)):
        return {kind_of(a), kind_of(b)} <= {"opaque", "object"}
    if kind_of(a) == kind_of(b) == "object":
        ours, theirs = ({name: field for _, name, field in side[2:]} for side in (a, b))
        shared = [name for name in ours if name in theirs and not str(name).startswith("_")]
        return all(alike(ours[name], theirs[name]) for name in shared)
    if kind_of(a) in CONTAINERS and kind_of(a) == kind_of(b):
        return len(a) == len(b) and all(map(alike, a[1:], b[1:]))
    return bool(a == b)


def show(description: Any) -> str:
    """Format a description as Python would write the value."""
    kind = kind_of(description)
    if not kind:
        return repr(description)
    content = description[1:]
    if kind == "object":
        fields = ", ".join(f"{pair[1]}={show(pair[2])}" for pair in content[1:])
        return f"{show(content[0])}({fields})"
    if kind == "pair":
        return f"{show(content[0])}: {show(content[1])}"
    if kind == "set" and not content:
        return "set()"
    if kind in _BRACKETS:
        opening, closing = _BRACKETS[kind]
        comma = "," if kind == "tuple" and len(content) == 1 else ""
        return f"{opening}{', '.join(map(show, content))}{comma}{closing}"
    if kind in ("leaves", "prints"):
        return f"{kind} {show(content[0])}"
    return {"text": "{}", "opaque": "<{}>", "raises": "raises {}"}.get(kind, "{}").format(content[0])
