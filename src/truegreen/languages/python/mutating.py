"""Tries mutants. Most are swapped into tests that are collected already; the rest get a run of their own."""

from __future__ import annotations

import threading
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

from truegreen.languages.base import Mutant, MutantFate
from truegreen.languages.python.checkpoints import Stage, Step
from truegreen.languages.python.driver import Driver, Errand
from truegreen.languages.python.functions import functions_in
from truegreen.languages.python.outcome import problem_of
from truegreen.languages.python.source import parsing
from truegreen.languages.python.transcript import Transcript
from truegreen.languages.results import TestRequest, file_of
from truegreen.workspace import Store, Tree

# A test that computes for this much longer than it did is in an endless loop.
SLOWDOWN = 10
SPARE_CPU_SECONDS = 0.1
PATIENCE = 3  # where CPU time tells a loop, the clock can allow for a busy machine
MAX_TREES = 4


class Mutating:
    def __init__(self, store: Store, driver: Driver) -> None:
        self._store = store
        self._driver = driver
        self._read = lru_cache(maxsize=16)(store.read)
        self._lock = threading.Lock()
        self._collected: dict[Tree, frozenset[str]] = {}  # the test files; none means all
        self._costs: dict[Tree, tuple[dict[str, float], float]] = {}  # CPU time of each test, and of all
        self._kills: defaultdict[tuple[str, int], Counter[str]] = defaultdict(Counter)  # by function

    def note_costs(self, tree: Tree, transcript: Transcript) -> None:
        """From a run of the whole suite."""
        costs = {test: min(found.seconds, found.cpu_seconds) for test, found in transcript.results.items()}
        with self._lock:
            self._costs = dict([*self._costs.items(), (tree, (costs, sum(costs.values())))][-MAX_TREES:])

    def fate(
        self, tree: Tree, mutant: Mutant, tests: Sequence[str], seconds: float, swap: bool
    ) -> MutantFate:
        content = self._read(tree, mutant.path) or b""
        function = _swap_for(content, mutant)
        kills = self._kills[mutant.path, function["line"] if function else 0]
        # A test that killed one mutant of a function is the likeliest to kill the next.
        ordered = sorted(tests, key=lambda test: -kills[test])
        budget = self._budget(tree, tests)
        seconds *= PATIENCE if budget else 1
        request = TestRequest(select=tuple(ordered), stop_at_first=True, test_seconds=seconds)
        job = {"brief": True, "cpu_seconds": budget}
        files = {mutant.path: mutant.apply(content)}
        transcript = (
            self._swapped(Errand(tree, request, job, files=files), function) if swap and function else None
        )
        transcript = transcript or self._driver.run(Errand(self._store.overlay(tree, files), request, job))
        if not transcript.results and parsing.syntax_error(mutant.path, files[mutant.path]):
            return MutantFate.INVALID
        kills.update(test for test, result in transcript.results.items() if result.outcome.red)
        return _fate(transcript)

    def _swapped(self, errand: Errand, function: dict[str, Any]) -> Transcript | None:
        """The file is written too, for the processes that tests start and the modules they reload."""
        step = Step(Stage.COLLECTED, mark_calls=True, select=self._files(errand.tree, errand.request.select))
        if not self._driver.pool.can_reach(step, errand.tree):
            return None
        job = {**errand.extra, "swap": function}
        transcript = self._driver.run(replace(errand, extra=job, mark_calls=True, collected=step))
        return transcript if transcript.results else None

    def _budget(self, tree: Tree, tests: Sequence[str]) -> float | None:
        """CPU time for one test: it tells a loop sooner than the clock can on a busy machine.

        A test that runs alone may have to do the set-up for which others paid, but never more than all did.
        """
        costs, total = self._costs.get(tree, ({}, 0))
        if not tests or any(test not in costs for test in tests):
            return None
        return SPARE_CPU_SECONDS + total + SLOWDOWN * max(costs[test] for test in tests)

    def _files(self, tree: Tree, tests: Sequence[str]) -> tuple[str, ...]:
        """Those of the first mutant's tests, and the whole suite once another needs more."""
        needed = frozenset(map(file_of, tests))
        with self._lock:
            files = self._collected.setdefault(tree, needed)
            if not (needed and needed <= files):
                files = self._collected[tree] = frozenset()
        return tuple(sorted(files))


def _fate(transcript: Transcript) -> MutantFate:
    """A mutant that stops pytest is noticed too. One that no test ran against shows nothing."""
    if transcript.failed or transcript.aborted or transcript.last_stop:
        return MutantFate.KILLED
    return MutantFate.INVALID if problem_of(transcript) else MutantFate.SURVIVED


def _swap_for(content: bytes, mutant: Mutant) -> dict[str, Any] | None:
    """The mutated function alone, on its own lines and in its classes, if the mutant lies in its body."""
    module = parsing.parse(content)
    if module is None:
        return None
    for name, function in functions_in(content):
        if module.start(function.body[0]) <= mutant.start and mutant.end <= module.end(function):
            first = parsing.first_line(function)
            start, end = module.offset(first), module.end(function)
            text = (content[start : mutant.start] + mutant.replacement + content[mutant.end : end]).decode(
                module.encoding
            )
            indent = text[: len(text) - len(text.lstrip())]
            headers = [f"{indent[:depth]}class {outer}:" for depth, outer in enumerate(name.split(".")[:-1])]
            headers = headers or (["if 1:"] if indent else [])
            source = "\n".join([*headers, *[""] * (first - 1 - len(headers)), text])
            return {"path": mutant.path, "line": first, "source": source}
    return None
