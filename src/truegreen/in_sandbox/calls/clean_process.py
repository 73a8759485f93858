"""Prepares a process that shows no sign of a test run, in which to replay recorded calls."""

from __future__ import annotations

import _thread
import json
import os
import sys
import types
import warnings
from collections.abc import Callable, Iterator
from typing import Any

from ..runner.places import file_of

Emit = Callable[[Any], None]
_RUNNERS = ("pytest", "_pytest", "pluggy", "unittest", "py", "coverage", "conftest")


def enter_project(payload: dict[str, Any]) -> None:
    """Take the tests' import path, and unload the project's modules so that they are imported anew."""
    first = payload["import_path"]
    sys.path[:] = [*first, *(path for path in sys.path if path not in first)]
    root = os.path.join(os.path.abspath(payload["root"]), "")
    ours = {root + path for path in payload["files"]}
    for name, module in list(sys.modules.items()):
        if file_of(module) in ours:
            del sys.modules[name]


def leave_tests() -> None:
    for name in list(os.environ):
        if name.startswith(("PYTEST", "TRUEGREEN")):
            del os.environ[name]
    for name in list(sys.modules):
        if name.partition(".")[0] in _RUNNERS or name.startswith("pytest_"):
            del sys.modules[name]
    sys.meta_path[:] = [finder for finder in sys.meta_path if "pytest" not in type(finder).__module__]
    sys.stdin, sys.stdout, sys.stderr = sys.__stdin__, sys.__stdout__, sys.__stderr__
    sys.argv = ["program"]
    sys.modules["__main__"] = types.ModuleType("__main__")


def apart(work: Callable[[Emit], None]) -> Iterator[Any]:
    """Run `work` in a fork, and yield what it emits until it ends or dies.

    The fork is made from a new thread, so that none of the runner's frames are on its stack.
    """
    reading, writing = os.pipe()

    def fork() -> None:
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                child = os.fork()
            if child == 0:
                _serve(work, writing)
        finally:
            os.close(writing)

    _thread.start_new_thread(fork, ())
    with os.fdopen(reading, "rb") as lines:
        yield from (json.loads(line) for line in lines if line.endswith(b"\n"))


def _serve(work: Callable[[Emit], None], descriptor: int) -> None:
    def emit(value: Any) -> None:
        pipe.write(json.dumps(value).encode() + b"\n")
        pipe.flush()

    pipe, leave = os.fdopen(descriptor, "wb"), os._exit
    try:
        work(emit)
    except BaseException as error:
        emit({"broke": f"{type(error).__name__}: {error}"})
    finally:
        leave(0)
