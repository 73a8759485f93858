"""Match up tests whose ids differ in every run, such as those with a random or a timed parameter."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping

from truegreen.judge.outcomes import function_of
from truegreen.languages.results import TestRun, file_of
from truegreen.suite.suite import Suite
from truegreen.workspace import Tree


class ChangingIds:
    """Gives such tests, in every run, the ids that they had in the head's run."""

    def __init__(self, suite: Suite, rerun: Callable[[Tree, list[str]], TestRun]) -> None:
        self._suite, self._rerun = suite, rerun
        self._known: dict[str, list[str]] = {}  # the head's changing ids, by family

    def learn(self, run: TestRun, head: TestRun) -> TestRun:
        """Rename the tests of one of the four main runs. Both trees must be seen to change the ids."""
        if run is head:
            return run
        gone = _by_family(
            test for test in run.results if test not in head.results and self._is_made(run, test)
        )
        fresh = [test for test in head.results if test not in run.results and _family(test) in gone]
        ours = _by_family(self._changing(head, [test for test in fresh if self._is_made(head, test)]))
        theirs = _by_family(self._changing(run, [test for family in ours for test in gone[family]]))
        self._known = self._known | ours
        return _renamed(run, theirs, ours)

    def selectors(self, tests: Iterable[str]) -> list[str]:
        """Replace each id that cannot be asked for by its function or its file."""
        chosen = (_family(test) if test in self._known.get(_family(test), ()) else test for test in tests)
        return list(dict.fromkeys(chosen))

    def rename(self, run: TestRun, head: TestRun) -> TestRun:
        unknown = _by_family(test for test in run.results if test not in head.results)
        return _renamed(run, unknown, self._known)

    def __bool__(self) -> bool:
        return bool(self._known)

    def _changing(self, run: TestRun, tests: list[str]) -> list[str]:
        """Return the tests whose ids a second run of the same tree does not have."""
        if not tests:
            return []
        again = self._rerun(Tree(run.tree), sorted(set(map(file_of, tests))))
        loaded = set(map(file_of, again.results))
        return [test for test in tests if test not in again.results and file_of(test) in loaded]

    def _is_made(self, run: TestRun, test: str) -> bool:
        """Whether the id is computed, rather than written in the file."""
        content = self._suite.store.read(Tree(run.tree), file_of(test)) or b""
        return not all(name.encode(errors="replace") in content for name in test.split("::")[1:])


def _family(test: str) -> str:
    return function_of(test) if function_of(test) != test else file_of(test)


def _by_family(tests: Iterable[str]) -> dict[str, list[str]]:
    families = defaultdict(list)
    for test in tests:
        families[_family(test)].append(test)
    return dict(families)


def _renamed(
    run: TestRun, theirs: Mapping[str, Collection[str]], ours: Mapping[str, Collection[str]]
) -> TestRun:
    """Pair ids in their order, in each family that has as many on both sides."""
    names = {
        old: new
        for family, tests in theirs.items()
        if len(tests) == len(ours.get(family, ()))
        for old, new in zip(tests, ours[family], strict=True)
    }
    if not names:
        return run
    results = [
        result.model_copy(update={"id": names.get(test, test)}) for test, result in run.results.items()
    ]
    return run.model_copy(update={"results": {result.id: result for result in results}})
