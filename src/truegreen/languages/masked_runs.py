"""Takes secrets out of what a test run printed, which may go on to a receipt or to an agent."""

from __future__ import annotations

from collections.abc import Callable

from truegreen.languages.results import Failure, TestResult, TestRun

_PRINTED = ("message", "expected", "actual", "output")


def masked_run(run: TestRun, mask: Callable[[str], str]) -> TestRun:
    """Apply `mask` to the run's output, errors and reasons. Ids stay, since they select tests."""

    def failure(found: Failure) -> Failure:
        texts = {name: mask(text) for name in _PRINTED if (text := getattr(found, name))}
        values = {name: mask(value) for name, value in found.locals.items()}
        return found.model_copy(update={**texts, "locals": values})

    def result(found: TestResult) -> TestResult:
        update = {"failure": found.failure and failure(found.failure), "reason": mask(found.reason)}
        return found.model_copy(update=update) if found.failure or found.reason else found

    return run.model_copy(
        update={
            "results": {test: result(found) for test, found in run.results.items()},
            "load_errors": {path: failure(found) for path, found in run.load_errors.items()},
            "problem": run.problem and mask(run.problem),
            "output": mask(run.output),
        }
    )
