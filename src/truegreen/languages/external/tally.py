"""What a runner has said so far."""

from __future__ import annotations

import time
from dataclasses import dataclass, field

from truegreen.languages.results import Cause, Failure, Outcome, TestResult, selects


@dataclass
class Tally:
    results: dict[str, TestResult] = field(default_factory=dict)
    load_errors: dict[str, Failure] = field(default_factory=dict)
    running: dict[str, float] = field(default_factory=dict)  # when each was last heard of
    hits: set[int] = field(default_factory=set)  # coverage counters
    problem: str | None = None
    per_test: bool = True
    heard: float = field(default_factory=time.monotonic)

    def start(self, test: str) -> None:
        self._hear(test)
        self.running[test] = self.heard

    def pause(self, test: str) -> None:
        """The test's clock stops; its result may come later."""
        self._hear(test)
        self.running.pop(test, None)

    def record(self, result: TestResult) -> None:
        """Of two results under one name the worse stands, so a printed "ok" cannot cover a failure."""
        self.pause(result.id)
        known = self.results.get(result.id)
        if known is None or _gravity(result.outcome) > _gravity(known.outcome):
            self.results[result.id] = result

    def blame(self, outcome: Outcome, message: str, output: str, test: str | None = None) -> list[str]:
        """End one running test with its parents, or else all of them, with a time-out or a crash."""
        failure = Failure(cause=Cause(outcome.value), message=message, output=output)
        blamed = [running for running in self.running if test is None or selects(running, test)]
        for each in blamed:
            self.record(TestResult(id=each, outcome=outcome, failure=failure))
        self.running.clear()
        return blamed

    def overdue(self, seconds: float) -> str | None:
        """The innermost test that has run for longer than this."""
        now = time.monotonic()
        return max((test for test, heard in self.running.items() if now - heard > seconds), key=len, default=None)

    def _hear(self, test: str) -> None:
        self.heard = time.monotonic()
        for parent in self.running:
            if selects(parent, test):
                self.running[parent] = self.heard


def _gravity(outcome: Outcome) -> int:
    return 2 if outcome.red else 0 if outcome.green else 1
