"""Collects the facts of an exception, from which the host works out its cause."""

from __future__ import annotations

import dis
import os
import re
import reprlib
import sys
import traceback
from collections.abc import Iterator
from types import CodeType, FrameType, ModuleType
from typing import Any

from .channel import clip
from .places import Places, file_of

MAX_MESSAGE = 2000
MAX_VALUE = 1000
MAX_LOCAL = 200
MAX_LOCALS = 20
MAX_FRAMES = 3
WRAPPERS = ("CollectError", "ConftestImportFailure", "UnexpectedException")
# The names that unittest's assertions give to the values that they compare.
COMPARED = (("first", "second"), ("expr1", "expr2"))
LACKING = re.compile(
    r"^(?:partially initialized )?module '(?P<module>[\w.]+)'.* has no attribute"
    r"|^<module '(?P<patched>[\w.]+)'.*> (?:does not have the|has no) attribute"
    r"|^(?:type object |<class )?'(?:[\w.]+\.)?(?P<class>\w+)'(?: object|>)?"
    r" (?:has no|does not have the) attribute"
)


def shown(value: object, limit: int) -> str:
    brief = reprlib.Repr()
    brief.maxstring = brief.maxother = brief.maxlong = limit
    brief.maxlist = brief.maxtuple = brief.maxdict = brief.maxset = brief.maxfrozenset = limit // 10
    try:
        return brief.repr(value)[:limit]
    except BaseException:
        return f"<{type(value).__name__} whose repr fails>"


def compared(left: object, right: object) -> dict[str, Any]:
    types = [type(left).__name__, type(right).__name__]
    related = isinstance(left, type(right)) or isinstance(right, type(left))
    numbers = all(isinstance(value, (int, float, complex)) for value in (left, right))
    matcher = any(type(value).__module__.startswith(("_pytest", "unittest")) for value in (left, right))
    return {
        "values": [shown(left, MAX_VALUE), shown(right, MAX_VALUE)],
        "types": None if related or numbers or matcher else types,
    }


def unwrapped(error: BaseException) -> BaseException:
    while True:
        if type(error).__name__ == "MultipleDoctestFailures":
            error = vars(error)["failures"][0]
        elif type(error).__name__ in WRAPPERS and (inner := error.__cause__ or _raised_in_doctest(error)):
            error = inner
        else:
            return error


def _raised_in_doctest(error: BaseException) -> BaseException | None:
    raised: BaseException | None = getattr(error, "exc_info", (None, None))[1]
    return raised


def describe(error: BaseException, places: Places) -> dict[str, Any]:
    example = _doctest_place(error, places)
    error = unwrapped(error)
    stack = list(traceback.walk_tb(error.__traceback__))
    ours = [(frame, line) for frame, line in stack if places.relative(frame.f_code.co_filename) is not None]
    frames = [_frame(frame.f_code, line, places) for frame, line in ours[-MAX_FRAMES:]]
    facts: dict[str, Any] = {
        "kind": type(error).__name__,
        "families": [family.__name__ for family in type(error).__mro__],
        "message": clip(_message(error), MAX_MESSAGE),
        "frames": example + frames,
        "in_project": bool(ours) and ours[-1] == stack[-1],
        "mocked": bool(stack) and stack[-1][0].f_code.co_name == "_execute_mock_call",
        "variable": _unset_variable(error, stack),
        "locals": _locals(ours[-1][0]) if ours else {},
        "errnos": [
            link.errno for link in _chain(error) if isinstance(link, OSError) and type(link.errno) is int
        ],
        "chain": [type(link).__name__ for link in _chain(error)],
        "compared": _compared_by_unittest(stack),
    }
    facts.update(_particulars(error, places))
    return facts


def _frame(code: CodeType, line: int | None, places: Places) -> list[Any]:
    last = max(number or 0 for _, number in dis.findlinestarts(code))
    return [places.relative(code.co_filename), line or 0, code.co_name, code.co_firstlineno, last]


def _unset_variable(error: BaseException, stack: list[tuple[FrameType, int]]) -> str | None:
    in_environ = bool(stack) and stack[-1][0].f_locals.get("self") is os.environ
    return str(error.args[0]) if in_environ and isinstance(error, KeyError) else None


def _particulars(error: Any, places: Places) -> dict[str, Any]:
    if isinstance(error, SyntaxError) and places.relative(error.filename) is not None:
        return {"frames": [[places.relative(error.filename), error.lineno or 1, ""]], "locals": {}}
    if isinstance(error, ImportError) and error.name:
        top = sys.modules.get(error.name.partition(".")[0])
        return {"module": error.name, "owned": _is_ours(top, places) if top else None}
    if isinstance(error, AttributeError):
        return {"owned": _lacks_in_project(_message(error), places)}
    if type(error).__name__ == "DocTestFailure":
        values = [clip(text.strip(), MAX_VALUE) for text in (error.got, error.example.want)]
        return {"message": f">>> {error.example.source.strip()}", "compared": {"values": values}}
    if type(error).__name__ == "FixtureLookupError":
        return {"message": error.msg or f"fixture {error.argname!r} not found"}
    return {}


def _doctest_place(error: Any, places: Places) -> list[list[Any]]:
    if type(error).__name__ == "MultipleDoctestFailures":
        error = error.failures[0]
    if type(error).__module__ != "doctest" or places.relative(error.test.filename) is None:
        return []
    line = (error.test.lineno or 0) + error.example.lineno + 1
    return [[places.relative(error.test.filename), line, error.test.name]]


def _message(error: BaseException) -> str:
    try:
        return str(error.msg if isinstance(error, SyntaxError) else error)
    except BaseException:
        return ""


def _chain(error: BaseException | None) -> Iterator[BaseException]:
    for _ in range(10):
        if error is None:
            return
        yield error
        error = error.__cause__ or error.__context__


def _locals(frame: FrameType) -> dict[str, str]:
    if frame.f_code.co_name == "<module>":
        return {}
    named = [(name, value) for name, value in frame.f_locals.items() if str(name).isidentifier()]
    return {name: shown(value, MAX_LOCAL) for name, value in named[:MAX_LOCALS]}


def _compared_by_unittest(stack: list[tuple[FrameType, int]]) -> dict[str, Any] | None:
    for frame, _ in stack:
        name = frame.f_code.co_name
        if frame.f_globals.get("__unittest") and name.startswith("assert") and "Not" not in name:
            for left, right in COMPARED:
                if left in frame.f_locals and right in frame.f_locals:
                    return compared(frame.f_locals[left], frame.f_locals[right])
    return None


def _is_ours(module: ModuleType | None, places: Places) -> bool:
    where = file_of(module) or next(iter(getattr(module, "__path__", ())), None)
    return places.relative(where) is not None


def _lacks_in_project(message: str, places: Places) -> bool:
    """Whether the module or class that lacks an attribute is the project's."""
    match = LACKING.match(message)
    if not match:
        return False
    if not match["class"]:
        return _is_ours(sys.modules.get(match["module"] or match["patched"]), places)
    for module in list(sys.modules.values()):
        if places.relative(file_of(module)) is not None:
            found = vars(module).get(match["class"])
            if isinstance(found, type) and found.__module__ == module.__name__:
                return True
    return False
