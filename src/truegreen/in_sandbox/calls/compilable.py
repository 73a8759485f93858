"""Says which files the project's interpreter refuses to compile. None of them runs."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from typing import Any


def main(payload: dict[str, Any], emit: Callable[[Any], None]) -> None:
    warnings.simplefilter("ignore")
    for path in payload["paths"]:
        try:
            with open(path, "rb") as file:
                compile(file.read(), path, "exec", dont_inherit=True)
        except (SyntaxError, ValueError):
            emit(path)
        except (RecursionError, MemoryError):
            pass  # it may compile under other limits
