"""Decide when a run has met enough endless loops for the change to be rejected."""

from __future__ import annotations

from truegreen.languages.results import TestRun

ENOUGH = 2  # one could be a flaky test's bad day
MARGIN = 10  # a test that needed less than this part of its time is not made to time out by a busy machine


class NewHangs:
    """The tests that ran out of time on the head, and that the base passed with time to spare."""

    def __init__(self, test_timeout: float) -> None:
        self.base: TestRun | None = None  # until it has run, no time-out counts
        self._quick = test_timeout / MARGIN
        self._timed_out: set[str] = set()

    @property
    def tests(self) -> list[str]:
        return sorted(filter(self._was_quick, self._timed_out.copy()))

    def ends_the_head(self, test: str) -> bool:
        self._timed_out.add(test)
        return self.ends_another_run(test)

    def ends_another_run(self, test: str) -> bool:
        return self._was_quick(test) and len(self.tests) >= ENOUGH

    def _was_quick(self, test: str) -> bool:
        return (
            self.base is not None and self.base.passed(test) and self.base.results[test].seconds < self._quick
        )
