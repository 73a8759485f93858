"""Asks CrossHair for inputs on which two versions of a function differ."""

from __future__ import annotations

import contextlib
import importlib
import inspect
import itertools
import sys
import types
from collections.abc import Iterator
from typing import Any

from .clean_process import Emit, enter_project
from .episodes import Step, load
from .guard import Guard, Stopped
from .hints import hint_for
from .search import as_input

MAX_FOUND = 4  # for one function and one other solution
MAX_IDLE_PATHS = 30  # paths in a row that reach no new code


def main(payload: dict[str, Any], emit: Emit) -> None:
    enter_project(payload)
    try:
        importlib.import_module("crosshair.core_and_libs")
    except Exception as error:
        emit({"broke": f"CrossHair does not load in the project's interpreter ({error})"})
        return
    guard = Guard()
    seconds = payload["seconds"] / 2 / len(payload["pairs"])
    for pair in payload["pairs"]:
        found: list[list[Step]] = []
        try:
            with guard.bounded(2 * seconds):
                found.extend(_differences(pair, seconds))
        except (Exception, SystemExit, Stopped) as error:
            emit({"skipped": [f"{pair['name']} ({type(error).__name__}: {error})"]})
        emit({"inputs": [as_input(episode, []) for episode in found]})


def _differences(pair: dict[str, Any], seconds: float) -> Iterator[list[Step]]:
    from crosshair.diff_behavior import diff_behavior
    from crosshair.fnutil import FunctionInfo
    from crosshair.options import DEFAULT_OPTIONS

    module = importlib.import_module(pair["module"])
    ours, theirs = (getattr(version, pair["name"]) for version in (module, _twin(module, pair["source"])))
    _add_hints(ours, theirs, pair["seed"])
    options = DEFAULT_OPTIONS.overlay(
        per_condition_timeout=seconds,
        per_path_timeout=seconds / 4,
        max_uninteresting_iterations=MAX_IDLE_PATHS,
    )
    found = diff_behavior(FunctionInfo.from_fn(ours), FunctionInfo.from_fn(theirs), options)
    for difference in itertools.islice((each for each in found if not isinstance(each, str)), MAX_FOUND):
        with contextlib.suppress(Exception):  # not every value can be read back from its text
            values = {name: eval(text, dict(vars(module))) for name, text in difference.args.items()}
            bound = inspect.BoundArguments(inspect.signature(ours), values)
            yield [Step(pair["module"], pair["name"], 0, bound.args, bound.kwargs)]


def _twin(module: types.ModuleType, source: str) -> types.ModuleType:
    twin = types.ModuleType(f"{module.__name__}_second")
    twin.__package__, twin.__file__ = module.__package__, module.__file__
    sys.modules[twin.__name__] = twin
    exec(compile(source, f"<{twin.__name__}>", "exec", dont_inherit=True), vars(twin))
    return twin


def _add_hints(ours: Any, theirs: Any, seed: list[list[Any]] | None) -> None:
    """Give each parameter without a hint the type of a test's argument."""
    if seed:
        step = load(seed)[-1]
        given = inspect.signature(ours).bind(*step.args, **step.kwargs).arguments
        for function, (name, value) in itertools.product((ours, theirs), given.items()):
            function.__annotations__.setdefault(name, hint_for(value))
