"""Records which functions each test called, in one run of the whole suite."""

from __future__ import annotations

from collections import defaultdict
from functools import cache, cached_property

from truegreen.languages.python.functions import FunctionFacts, facts_in
from truegreen.languages.python.transcript import Transcript
from truegreen.languages.results import Outcome, file_of
from truegreen.workspace import Store, Tree

Name = tuple[str, str]  # a function's file, and its dotted name


class Calls:
    def __init__(self, store: Store, tree: Tree, transcript: Transcript) -> None:
        results = transcript.results
        self.tree = tree
        self.order = {test: number for number, test in enumerate(results)}
        unloaded = [
            path for path in (*transcript.load_errors, *transcript.load_stops) if path.endswith(".py")
        ]
        self.test_files = {*map(file_of, results), *unloaded}
        # Not all that these depend on is known: they stopped on the way, or worked in another process.
        ended = (
            test
            for test, result in results.items()
            if result.outcome.red or result.outcome is Outcome.SKIPPED
        )
        self.stopped = [*ended, *unloaded]
        self.spawning = [test for test, result in results.items() if result.spawned]
        self._marked = set(transcript.done.marked if transcript.done else ())
        self._on_import = {
            (path, label[1:]) for path, labels in transcript.on_import.items() for label in labels
        }
        self._callers: dict[Name, list[str]] = defaultdict(list)
        for test, result in results.items():
            for path, labels in result.hits.items():
                for label in labels:
                    self._callers[path, label[1:]].append(test)
        self._facts = cache(lambda path: facts_in(store.read(tree, path) or b""))

    def in_file(self, path: str) -> set[str]:
        return {test for (file, _), tests in self._callers.items() if file == path for test in tests}

    def resting_on(self, path: str, function: str) -> set[str] | None:
        """The tests whose result may depend on a function. None: any that loads its file."""
        name = path, function
        if path not in self._marked or name in self._on_import:
            return None
        tests = set(self._callers.get(name, ()))
        # A cached result is computed in one test, and used by later ones.
        for cacher in self._cachers.get(name, ()):
            if self._facts_of(cacher).cached:
                return None
            tests.update(self._callers[cacher])
        return tests

    @cached_property
    def _cachers(self) -> dict[Name, list[Name]]:
        """For each function, those that may have called it and cached the result."""
        by_word = defaultdict(list)
        for name in self._callers:
            *classes, last = name[1].split(".")
            for word in (*classes[-1:], "cls") if last in ("__init__", "__new__") else (last,):
                by_word[word].append(name)
        cachers = defaultdict(list)
        for cacher in self._callers:
            facts = self._facts_of(cacher)
            if facts.cached or facts.stores:
                for name in self._below(cacher, by_word):
                    cachers[name].append(cacher)
        return cachers

    def _below(self, start: Name, by_word: dict[str, list[Name]]) -> set[Name]:
        """Find what a function may call, going by names, among those that ran in a test with it."""
        tests = set(self._callers[start])
        found, pending = {start}, [start]
        while pending:
            for word in self._facts_of(pending.pop()).names:
                for name in by_word.get(word, ()):
                    if name not in found and not tests.isdisjoint(self._callers[name]):
                        found.add(name)
                        pending.append(name)
        return found

    def _facts_of(self, name: Name) -> FunctionFacts:
        return self._facts(name[0]).get(name[1]) or FunctionFacts(frozenset(), cached=False, stores=False)
