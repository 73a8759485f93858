"""Puts a mutant into tests that are already collected, by giving one function new code.

That equals a fresh import only for a function that has not run yet, so no other is offered.
"""

from __future__ import annotations
import __future__

import gc
from collections.abc import Collection, Iterator, Mapping
from types import CodeType, CoroutineType, FunctionType, GeneratorType

from .places import Places

FUTURE = __future__.annotations.compiler_flag


class Swapper:
    def __init__(self, places: Places) -> None:
        self._places = places
        self._made: list[FunctionType] = []
        self._started: set[tuple[str, int]] = set()
        self._functions: dict[tuple[str, int], list[FunctionType]] = {}

    def look(self) -> None:
        """Before each checkpoint, which hides its objects. To list them later would copy all their pages."""
        for value in gc.get_objects():
            if type(value) is FunctionType:
                if self._places.relative(value.__code__.co_filename):
                    self._made.append(value)
            elif type(value) in (GeneratorType, CoroutineType):
                code = getattr(value, "gi_code", None) or value.cr_code
                self._started.add((self._places.relative(code.co_filename) or "", code.co_firstlineno))

    def settle(self, marked: Collection[str], ran: Mapping[str, Collection[str]]) -> None:
        """Once the tests are collected."""
        self.look()
        for function in self._made:
            code = function.__code__
            path = self._places.relative(code.co_filename) or ""
            place = (path, code.co_firstlineno)
            if path in marked and place not in self._started and _is_unused(code, path, ran.get(path, ())):
                self._functions.setdefault(place, []).append(function)

    def functions(self) -> list[tuple[str, int]]:
        """Each by its file and first line."""
        return list(self._functions)

    def swap(self, path: str, line: int, source: str) -> bool:
        """`source` holds the function, in its classes and on its own lines."""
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


def _is_unused(code: CodeType, path: str, ran: Collection[str]) -> bool:
    """Only a function that lies in no other has a marker, which tells whether it ran."""
    prefix = path + "\n"
    markers = [const for const in code.co_consts if isinstance(const, str) and const.startswith(prefix + ":")]
    return bool(markers) and markers[0][len(prefix) :] not in ran


def _codes(code: CodeType) -> Iterator[CodeType]:
    for const in code.co_consts:
        if isinstance(const, CodeType):
            yield const
            yield from _codes(const)
