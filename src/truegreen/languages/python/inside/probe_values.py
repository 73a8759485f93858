"""Values as plain data, so that they can leave the sandbox and be compared without running project code.

A description is a JSON scalar, or a tuple of a kind and its parts: `("list", 1, 2)`.
"""

from __future__ import annotations

import collections
import enum
import hashlib
import itertools
import math
import types
from collections.abc import Iterator
from typing import Any

MAX_PARTS = 400
MAX_DEPTH = 7
MAX_TEXT = 2000
TOLERANCE = 1e-6

CONTAINERS = ("list", "tuple", "set", "dict", "pair", "object")
# Their `repr` is the whole value, and holds no address.
_SELF_DESCRIBING = {"datetime", "decimal", "fractions", "ipaddress", "pathlib", "uuid"}
_CODE = (type, types.FunctionType, types.BuiltinFunctionType, types.ModuleType)
_BRACKETS = {"list": ("[", "]"), "tuple": ("(", ")"), "set": ("{", "}"), "dict": ("{", "}")}


def describe(value: Any) -> Any:
    """Subclasses of built-in types are read through the built-in, so that their methods cannot lie."""
    if value is None or type(value) is bool:
        return value
    return _describe(value, MAX_DEPTH, [MAX_PARTS])


def _describe(value: Any, depth: int, budget: list[int]) -> Any:
    kind = type(value)
    if value is None or kind is bool:
        return value
    if issubclass(kind, enum.Enum):
        return ("text", f"{kind.__name__}.{value.name}")
    if issubclass(kind, int):
        number = int.__add__(value, 0)
        return number if number.bit_length() < 2000 else ("text", _shorten(hex(number)))
    if issubclass(kind, float):
        real = float.__add__(value, 0.0)
        return real if math.isfinite(real) else ("text", repr(real))
    if issubclass(kind, str):
        return _shorten(str.__str__(value))
    if issubclass(kind, (bytes, bytearray)):
        return ("text", _shorten(repr(bytes(memoryview(value)))))
    if issubclass(kind, _CODE):
        return ("text", getattr(value, "__name__", "?"))
    if kind in (complex, range, slice) or kind.__module__.partition(".")[0] in _SELF_DESCRIBING:
        return ("text", repr(value))
    if depth == 0 or budget[0] <= 0:
        return ("opaque", kind.__name__)
    return _compound(value, depth - 1, budget)


def _compound(value: Any, depth: int, budget: list[int]) -> Any:
    def each(items: Any) -> list[Any]:
        taken = list(itertools.islice(items, budget[0] + 1))
        budget[0] = max(0, budget[0] - len(taken))
        return [_describe(item, depth, budget) for item in taken]

    def pairs(items: Any) -> list[Any]:
        return sorted((("pair", *pair) for pair in map(each, items) if len(pair) == 2), key=repr)

    kind = type(value)
    for base, name in ((list, "list"), (tuple, "tuple"), (collections.deque, "list")):
        if issubclass(kind, base):
            return (name, *each(base.__iter__(value)))
    if issubclass(kind, (set, frozenset)):
        return ("set", *sorted(each(value), key=repr))
    if issubclass(kind, dict):
        return ("dict", *pairs(itertools.islice(dict.items(value), MAX_PARTS)))
    if kind is types.MappingProxyType:
        return _compound(dict(value), depth, budget)
    if kind.__module__ == "numpy" and hasattr(value, "tolist"):
        return _describe(value.tolist(), depth, budget)
    if fields := fields_of(value):
        return ("object", ("text", kind.__name__), *pairs(fields.items()))
    return ("opaque", kind.__name__)


def fields_of(value: Any) -> dict[str, Any]:
    """An object's stored attributes, read without running its properties."""
    try:
        found = dict(object.__getattribute__(value, "__dict__"))
    except AttributeError:
        found = {}
    for owner in type(value).__mro__:
        for name, slot in vars(owner).items() if "__slots__" in vars(owner) else ():
            if isinstance(slot, types.MemberDescriptorType):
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
    """A description again, after JSON has turned its tuples into lists."""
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
    """Equal, up to rounding and to what two solutions may store in their objects."""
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
    """As Python would write it."""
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
