"""Tries mutants. Most are swapped into tests that are collected already; the rest get a run of their own."""

from __future__ import annotations

import threading
from collections.abc import Sequence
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


class Mutating:
    def __init__(self, store: Store, driver: Driver) -> None:
        self._store = store
        self._driver = driver
        self._read = lru_cache(maxsize=16)(store.read)
        self._lock = threading.Lock()
        self._collected: dict[Tree, frozenset[str]] = {}  # the test files; none means all

    def fate(
        self, tree: Tree, mutant: Mutant, tests: Sequence[str], seconds: float, swap: bool
    ) -> MutantFate:
        content = self._read(tree, mutant.path) or b""
        mutated = mutant.apply(content)
        request = TestRequest(select=tuple(tests), stop_at_first=True, test_seconds=seconds)
        if swap and (function := _swap_for(content, mutant)):
            step = Step(Stage.COLLECTED, mark_calls=True, select=self._files(tree, tests))
            # The file is written too, for the processes that tests start and the modules that they reload.
            job, files = {"brief": True, "swap": function}, {mutant.path: mutated}
            if self._driver.pool.can_reach(step, tree):
                errand = Errand(tree, request, job, mark_calls=True, files=files, collected=step)
                transcript = self._driver.run(errand)
                if not transcript.unswapped and (transcript.results or transcript.problem):
                    return _fate(transcript)
        overlaid = self._store.overlay(tree, {mutant.path: mutated})
        transcript = self._driver.run(Errand(overlaid, request, {"brief": True}))
        if not transcript.results and parsing.syntax_error(mutant.path, mutated):
            return MutantFate.INVALID
        return _fate(transcript)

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
