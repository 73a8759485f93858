"""Puts line markers into project files that other code compiles: import hooks, `runpy`, decorators."""

from __future__ import annotations
import __future__

import ast
import builtins
import copy
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from .markers import HITS, LineMarking

_COMPILE = builtins.compile
_FUTURE = __future__.annotations.compiler_flag


def marking_compile(covered: Callable[[str], str | None]) -> Callable[..., Any]:
    """Return a stand-in for `compile`. `covered` gives the repository's path of a file that is measured."""

    def compile(
        source: Any,
        filename: Any,
        mode: str,
        flags: int = 0,
        dont_inherit: bool = False,
        *rest: Any,
        **more: Any,
    ) -> Any:
        flags |= 0 if dont_inherit else sys._getframe(1).f_code.co_flags & _FUTURE
        makes_code = mode == "exec" and not flags & ast.PyCF_ONLY_AST
        path = covered(os.path.abspath(os.fsdecode(filename))) if makes_code else None
        if path:
            is_syntax = isinstance(source, ast.AST)
            module = copy.deepcopy(source) if is_syntax else ast.parse(source, filename)
            if not any(getattr(node, "id", None) == HITS for node in ast.walk(module)):
                LineMarking(module, path)
                source = module
        return _COMPILE(source, filename, mode, flags, True, *rest, **more)

    return compile


@contextmanager
def compiling_with(stand_in: Callable[..., Any]) -> Iterator[None]:
    builtins.compile = stand_in
    try:
        yield
    finally:
        builtins.compile = _COMPILE
