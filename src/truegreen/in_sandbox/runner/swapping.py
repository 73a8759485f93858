"""Puts a mutant into tests that are already collected, by giving one function new code.

That equals a fresh import only for a function that has not run yet, so no other is offered.
"""

from __future__ import annotations
import __future__

import gc
from collections.abc import Collection, Iterator, Mapping, Sequence
from types import CodeType, CoroutineType, FunctionType, GeneratorType
from typing import Any

from .places import Places

FUTURE = __future__.annotations.compiler_flag


def made_since_checkpoint(places: Places) -> list[Any]:
    """The project's functions, generators and coroutines.

    A checkpoint hides all earlier objects from this list. To look at those would copy all their pages.
    """
    made = [
        value for value in gc.get_objects() if type(value) in (FunctionType, GeneratorType, CoroutineType)
    ]
    return [value for value in made if places.relative(_code_of(value).co_filename)]


class Swapper:
    def __init__(
        self,
        places: Places,
        marked: Collection[str],
        ran: Mapping[str, Collection[str]],
        earlier: Sequence[Any] = (),
    ) -> None:
        """Index the swappable functions. `earlier` lists those made before the last checkpoint."""
        self._functions: dict[tuple[str, int], list[FunctionType]] = {}
        started = set()
        for value in [*earlier, *made_since_checkpoint(places)]:
            code = _code_of(value)
            path = places.relative(code.co_filename) or ""
            if type(value) is not FunctionType:
                started.add((path, code.co_firstlineno))
            elif path in marked and _is_unused(code, path, ran.get(path, ())):
                self._functions.setdefault((path, code.co_firstlineno), []).append(value)
        for key in started & self._functions.keys():
            del self._functions[key]

    def functions(self) -> list[tuple[str, int]]:
        """List the functions that can be swapped, by file and first line."""
        return list(self._functions)

    def swap(self, path: str, line: int, source: str) -> bool:
        """Give a function new code. `source` holds it within its classes, at its original line numbers."""
        functions = self._functions[path, line]
        old = functions[0].__code__
        try:
            module = compile(source, old.co_filename, "exec", old.co_flags & FUTURE, dont_inherit=True)
        except SyntaxError:
            return False
        new = next((c for c in _codes(module) if (c.co_firstlineno, c.co_name) == (line, old.co_name)), None)
        if new is None or new.co_freevars != old.co_freevars:
            return False
        for function in functions:
            function.__code__ = new
        return True


def _code_of(value: Any) -> CodeType:
    code: CodeType = getattr(value, "__code__", None) or getattr(value, "gi_code", None) or value.cr_code
    return code


def _is_unused(code: CodeType, path: str, ran: Collection[str]) -> bool:
    """Whether a function has not run, by its marker. A nested function has none, and counts as used."""
    prefix = path + "\n"
    markers = [const for const in code.co_consts if isinstance(const, str) and const.startswith(prefix + ":")]
    return bool(markers) and markers[0][len(prefix) :] not in ran


def _codes(code: CodeType) -> Iterator[CodeType]:
    for const in code.co_consts:
        if isinstance(const, CodeType):
            yield const
            yield from _codes(const)
