"""Makes the recorded calls again outside the tests: as they were, repeated and reversed, and varied."""

from __future__ import annotations

import inspect
import itertools
import os
import random
import sys
import time
import types
from collections.abc import Callable
from typing import Any

from .probe_episodes import Player, Step, dump, inputs_of, load, resolve, written
from .probe_guard import Watch
from .probe_keys import Meeting, Trace
from .probe_matches import Matches
from .probe_vary import Varier, signature

OWN_SECONDS = 2.0  # for a call that a test made
VARIED_SECONDS = 0.03  # or ten times what the test's own call took
VARIED_CALLS = 200  # of one function
MIN_VARIED_CALLS = 24  # around one call
MAX_HANGS = 2  # around one call
REPEATS = 3
_RUNNERS = ("pytest", "_pytest", "pluggy", "unittest", "py", "coverage", "conftest")


def main(payload: dict[str, Any], emit: Callable[[Any], None]) -> None:
    set_scene(payload)
    root = os.path.abspath(payload["root"])
    changed = {os.path.join(root, path): set(lines) for path, lines in payload["changed"].items()}
    watch = Watch(changed, [os.path.join(root, path) for path in payload["test_files"]], emit)
    trace = Trace({**{call["file"]: set() for call in payload["calls"]}, **changed})
    trace.install()
    deadline = time.monotonic() + payload["seconds"]
    player = Player()
    subjects: dict[tuple[Any, ...], Subject] = {}
    for number, call in enumerate(payload["calls"]):
        watch.context = {"test": call["test"], "call": number}
        key = (call["file"], call["function"], call["direct"])
        subjects.setdefault(key, Subject(player, trace)).add(number, call["steps"])
    for subject in subjects.values():
        subject.repeat()
    watch.context = {"test": None, "call": None}
    for subject in subjects.values():
        subject.vary(Varier(random.Random(payload["seed"]), payload["pool"], private=True), deadline)
        emit(subject.report())
    emit({"branches": trace.branches})


def set_scene(payload: dict[str, Any]) -> None:
    """With the tests' import path, and either with or without all that gives a test run away."""
    sys.path[:] = [*payload["import_path"], *(path for path in sys.path if path not in payload["import_path"])]
    if test := payload.get("pretend_test"):
        import unittest  # noqa: F401

        import pytest

        os.environ.update(PYTEST_CURRENT_TEST=f"{test} (call)", PYTEST_VERSION=pytest.__version__)
        sys.argv = ["pytest", test]
        return
    for name in list(os.environ):
        if "TEST" in name or "TRUEGREEN" in name or name == "CI":
            del os.environ[name]
    for name in list(sys.modules):
        if name.partition(".")[0] in _RUNNERS or name.startswith("pytest_"):
            del sys.modules[name]
    sys.argv = ["program"]
    sys.modules["__main__"] = types.ModuleType("__main__")


class Subject:
    """One function, and every call made to it."""

    def __init__(self, player: Player, trace: Trace) -> None:
        self._player = player
        self._trace = trace
        self._own: list[tuple[list[Step], dict[str, Any], float]] = []
        self._calls: list[dict[str, Any]] = []
        self._meetings: list[dict[int, list[Meeting]]] = []
        self._seen: set[str] = set()

    def add(self, number: int, steps: list[list[Any]]) -> None:
        try:
            episode = load(steps)
            resolve(episode[-1].module, episode[-1].name)
        except (Exception, SystemExit):
            return
        started = time.process_time()
        call = self._call(episode, OWN_SECONDS)
        call.update(number=number, again=[])
        self._own.append((episode, call, max(VARIED_SECONDS, 10 * (time.process_time() - started))))

    def repeat(self) -> None:
        for _, (episode, call, seconds) in itertools.product(range(REPEATS), self._own[::-1]):
            call["again"].append(self._player.play(episode, seconds).returned)

    def vary(self, varier: Varier, deadline: float) -> None:
        share = max(MIN_VARIED_CALLS, VARIED_CALLS // max(1, len(self._own)))
        for origin, (episode, own, seconds) in enumerate(self._own):
            wandering = (varier.wander(episode, edits) for edits in (2, 3, 4) * (share // 12))
            variants = itertools.chain(
                varier.together(episode), itertools.islice(varier.near(episode), share), wandering
            )
            hangs = 0
            try:
                for variant in variants if own["answer"] != ("ended", "refused") else ():
                    if hangs >= MAX_HANGS or time.monotonic() > deadline:
                        break
                    if signature(variant) not in self._seen:
                        call = self._call(variant, seconds)
                        call["origin"] = origin
                        hangs += call["answer"] == ("ended", "hangs")
            except Exception:
                # Some objects cannot be copied with a change. The calls made so far still count.
                continue

    def _call(self, episode: list[Step], seconds: float) -> dict[str, Any]:
        self._seen.add(signature(episode))
        self._trace.restart()
        outcome = self._player.play(episode, seconds)
        self._meetings.append(self._trace.meetings)
        taken = sorted(self._trace.taken)
        self._trace.restart()
        call = {"steps": dump(episode), "text": written(episode), "inputs": inputs_of(episode)}
        self._calls.append({**call, **outcome._asdict(), "branches": taken})
        return self._calls[-1]

    def report(self) -> dict[str, Any]:
        matches = Matches(self._trace.spots, self._meetings)
        for number, (_, call, _) in enumerate(self._own):
            call["matches"] = matches.of(number)
        return {"calls": self._calls, "parameters": self._parameters()}

    def _parameters(self) -> list[str]:
        try:
            last = self._own[0][0][-1]
            return list(inspect.signature(resolve(last.module, last.name)).parameters)
        except (IndexError, TypeError, ValueError):
            return []
