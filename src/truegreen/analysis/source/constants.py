"""Evaluate constant expressions, however they are spelled, without running project code."""

from __future__ import annotations

import ast
import base64
import json
import operator
from collections.abc import Callable
from typing import Any

UNKNOWN: Any = object()
MAX_SIZE = 10_000
MAX_DEPTH = 12

_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.BitXor: operator.xor,
    ast.BitOr: operator.or_,
    ast.BitAnd: operator.and_,
    ast.USub: operator.neg,
    ast.Invert: operator.invert,
    ast.Not: operator.not_,
}
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "base64.b64decode": base64.b64decode,
    "bytes.fromhex": bytes.fromhex,
    "json.loads": json.loads,
    "reversed": lambda items: list(reversed(items)),
    **{
        function.__name__: function
        for function in (chr, ord, int, float, str, list, tuple, set, frozenset, dict)
    },
}
_METHODS = ("join", "lower", "upper", "strip", "split", "decode", "encode", "swapcase")
_DISPLAYS: dict[type, Callable[..., Any]] = {ast.List: list, ast.Tuple: tuple, ast.Set: set}


class ConstantFolder:
    """Evaluates constants. `bound` gives a name's value, and `dotted` the full name of a function."""

    def __init__(self, bound: Callable[[str], ast.expr | None], dotted: Callable[[ast.AST], str]) -> None:
        self._bound = bound
        self._dotted = dotted
        self._values: dict[ast.AST, Any] = {}

    def value(self, node: ast.AST | None, depth: int = 0) -> Any:
        if node is None or depth > MAX_DEPTH:
            return UNKNOWN
        if node not in self._values:
            self._values[node] = UNKNOWN  # for a name that is defined by itself
            try:
                value = self._fold(node, lambda part: _known(self.value(part, depth + 1)))
                self._values[node] = value if _size(value) <= MAX_SIZE else UNKNOWN
            except (ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError):
                pass
        return self._values[node]

    def _fold(self, node: ast.AST, of: Callable[[ast.AST | None], Any]) -> Any:
        match node:
            case ast.Constant(value):
                return value
            case ast.Name(name):
                return of(self._bound(name))
            case ast.List(items) | ast.Tuple(items) | ast.Set(items):
                return _DISPLAYS[type(node)](map(of, items))
            case ast.Dict(keys, values):
                return dict(zip(map(of, keys), map(of, values), strict=True))
            case ast.UnaryOp(op, operand):
                return _OPERATORS[type(op)](of(operand))
            case ast.BinOp(left, op, right):
                return _combined(op, of(left), of(right))
            case ast.JoinedStr(pieces):
                return "".join(str(of(piece)) for piece in pieces)
            case ast.FormattedValue(value, -1, None):
                return of(value)
            case ast.Subscript(value, ast.Slice(lower, upper, step)):
                return of(value)[slice(*(part and of(part) for part in (lower, upper, step)))]
            case ast.Subscript(value, index):
                return of(value)[of(index)]
            case ast.Call(ast.Attribute(owner, method), arguments, []) if method in _METHODS:
                return _called(of(owner), method, list(map(of, arguments)))
            case ast.Call(function, arguments, []):
                return _FUNCTIONS[self._dotted(function)](*map(of, arguments))
        return UNKNOWN


def _known(value: Any) -> Any:
    if value is UNKNOWN:
        raise ValueError("not a constant")
    return value


def _size(value: Any) -> int:
    """Measure a value with its nested parts, since a few lines that repeat each other can make gigabytes."""
    if isinstance(value, dict):
        return sum(map(_size, value.items()))
    if isinstance(value, list | tuple | set | frozenset):
        return 1 + sum(map(_size, value))
    if isinstance(value, str | bytes):
        return len(value)
    return value.bit_length() // 64 if type(value) is int else 1


def _combined(op: ast.operator, left: Any, right: Any) -> Any:
    repeats = isinstance(op, ast.Mult) and not all(isinstance(side, int | float) for side in (left, right))
    return UNKNOWN if repeats else _OPERATORS[type(op)](left, right)


def _called(owner: Any, method: str, arguments: list[Any]) -> Any:
    # The name of an encoding would load a module.
    return getattr(owner, method)(*([] if method in ("decode", "encode") else arguments))
