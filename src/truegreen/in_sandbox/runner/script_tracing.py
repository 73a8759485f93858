"""Traces the script in `python script.py` for coverage, since it is compiled where no marker can be added."""

from __future__ import annotations

import ast
import builtins
import os
import sys
import threading
from functools import cache
from types import FrameType
from typing import Any

from .markers import HITS, LineMarking


def trace_script(file: str, path: str) -> None:
    """Note the labels that markers would. `path` is the file's path in the repository."""
    with open(file, "rb") as source:
        marking = LineMarking(ast.parse(source.read()), path)
    firsts = {line: first for first, lines in marking.statements.items() for line in lines}
    exits = {start: end for start, end in marking.branches if end < 0}

    def hit(label: object) -> None:
        getattr(builtins, HITS)[f"{path}\n{label}"] = None

    @cache
    def is_script(name: str) -> bool:
        return os.path.realpath(name) == file

    def on_call(frame: FrameType, *_: object) -> Any:
        last = None

        def on_line(frame: FrameType, event: str, _: object) -> Any:
            nonlocal last
            if event == "line" and (first := firsts.get(frame.f_lineno, last)) != last:
                hit(first)
                hit(f"{last}>{first}")
                last = first
            elif event == "return" and last in exits:
                hit(f"{last}>{exits[last]}")
            return on_line

        return on_line if is_script(frame.f_code.co_filename) else None

    threading.settrace(on_call)
    sys.settrace(on_call)
