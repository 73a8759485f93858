"""Compares the checks' failures with what their author predicted."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass

from truegreen.record.checks import Report, Result, Status


@dataclass(frozen=True)
class Prediction:
    report: Report
    fails: Collection[str]
    new_files: Collection[str]

    @property
    def targets(self) -> list[str]:
        """What must pass in the end: these checks, what blocks them, and what they block."""
        own = [result for result in self.report.results if self._is_new(result) or self._is_named(result)]
        names = {name for result in own for name in (result.name, *result.blocked_by)}
        return [
            result.name
            for result in self.report.results
            if result.name in names or (result.blocked_by and names.issuperset(result.blocked_by))
        ]

    def problem(self, earlier: Report) -> str | None:
        """Say why the checks do not reproduce the symptom, if so. `earlier` is another run of them."""
        results, targets = self.report.results, self.targets
        failing = [result for result in results if result.name in targets and result.status is Status.FAILED]
        errors = {*earlier.having(Status.ERROR), *self.report.having(Status.ERROR)}
        if broken := [name for name in targets if name in errors]:
            return f"These checks are broken, which shows nothing about the service: {', '.join(broken)}."
        if unknown := [name for name in self.fails if not any(_names(name, result) for result in results)]:
            return f"There are no such checks: {', '.join(unknown)}."
        if not targets:
            return "Write a check, or name in `fails` a saved one that shows the symptom."
        if not failing:
            return (
                "The check is already green, so it does not reproduce the symptom. Make it look at what "
                "the user complains of. If the service is healthy, call give_up."
            )
        if passing := [result.name for result in results if result.passed and self._is_named(result)]:
            return f"You predicted that these fail, and they pass: {', '.join(passing)}."
        if surprises := [result.name for result in failing if not self._is_named(result)]:
            return f"These fail, and you did not name them in `fails`: {', '.join(surprises)}."
        if unsteady := [result.name for result in failing if result.name in earlier.having(Status.PASSED)]:
            return f"These passed once and failed once, which proves nothing: {', '.join(unsteady)}."
        return None

    def _is_new(self, result: Result) -> bool:
        return result.file in self.new_files

    def _is_named(self, result: Result) -> bool:
        return any(_names(name, result) for name in self.fails)


def _names(name: str, result: Result) -> bool:
    return name.strip() in (result.name, result.name.rpartition(".")[2])
