"""Shares a selection of tests out among the cores, by what each cost in a run of the whole suite."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

from truegreen.languages.results import TestRun, file_of

MAX_SHARES = 4  # each needs a sandbox and a copy of its own
WORTH_A_SHARE_SECONDS = 0.05
PER_TEST_SECONDS = 0.0005  # collecting and reporting, which a test's own time leaves out


class Sharder:
    def __init__(self) -> None:
        self._seconds: dict[str, float] = {}  # by test and by file

    def note(self, whole: TestRun) -> None:
        seconds: dict[str, float] = defaultdict(float)
        for test, result in whole.results.items():
            for selector in {test, file_of(test)}:
                seconds[selector] += result.seconds + PER_TEST_SECONDS
        self._seconds = dict(seconds)

    def shares(self, select: Sequence[str], width: int) -> list[tuple[str, ...]]:
        """Split a selection, keeping its order. A class stays together, and so do a file's functions."""
        files = {selector for selector in select if "::" not in selector}
        if not all(path.endswith(".py") for path in files):
            return [tuple(select)]  # a folder may hold any of the others
        group_of = {test: file_of(test) if file_of(test) in files else _scope(test) for test in select}
        costs: dict[str, float] = defaultdict(float)
        for selector, group in group_of.items():
            costs[group] += self._seconds.get(selector, 0)
        count = min(width, MAX_SHARES, len(costs), int(sum(costs.values()) / WORTH_A_SHARE_SECONDS))
        if count < 2:
            return [tuple(select)]
        loads, seats = [0.0] * count, {}
        for group in sorted(costs, key=costs.__getitem__, reverse=True):
            seats[group] = loads.index(min(loads))
            loads[seats[group]] += costs[group]
        shares = defaultdict(list)
        for selector, group in group_of.items():
            shares[seats[group]].append(selector)
        return list(map(tuple, shares.values()))


def _scope(test: str) -> str:
    """A method's outermost class; for anything else, the file."""
    names = test.partition("[")[0].split("::")
    return "::".join(names[:2]) if len(names) > 2 else names[0]
