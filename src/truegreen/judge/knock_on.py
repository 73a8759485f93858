"""Find the tests that fail without the change only because an earlier test failed and left state behind."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from truegreen.judge.outcomes import function_of
from truegreen.judge.reorder_runs import SLOW_SECONDS
from truegreen.judge.runs import Runs
from truegreen.languages.results import TestRequest, file_of
from truegreen.workspace import Tree


def knocked_over(
    runs: Runs, old_source: Tree, red: Sequence[str], is_edited: Callable[[str], bool]
) -> set[str]:
    """Return the old source's red tests that pass there without the new tests, or in reverse order."""
    without = runs.old_source

    def is_old(test: str) -> bool:
        return runs.base.passed(test) and not is_edited(test)

    def passing(name: str, tests: Sequence[str]) -> set[str]:
        return set(runs.run(name, old_source, TestRequest(select=tuple(tests))).green).intersection(
            tests, red
        )

    found: set[str] = set()
    if files := {file_of(test) for test in red if is_old(test)}:
        # Their old neighbours run too, since they may depend on them.
        old = [test for test in without.results if file_of(test) in files and is_old(test)]
        found = passing("old tests without the new", old)
    rest = [test for test in red if test not in found]
    if len(set(map(function_of, rest))) > 1 and sum(without.results[t].seconds for t in rest) < SLOW_SECONDS:
        # In reverse, the test that failed first comes last.
        found |= passing("red tests reversed", rest[::-1]) - {rest[0]}
    return found
