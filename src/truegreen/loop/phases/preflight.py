"""Run the baseline. A broken set-up stops here, before any model is paid."""

from __future__ import annotations

from functools import partial

from truegreen.agent.feedback import describe_counts
from truegreen.errors import UsageError
from truegreen.judge.broken_setup import cannot_start, setup_error
from truegreen.judge.gap_search import GapSearch
from truegreen.judge.obstacles import describe_failures
from truegreen.languages.results import Cause, TestRun, selects
from truegreen.loop.context import Context
from truegreen.record.events import Phase
from truegreen.text import plural


def step(context: Context) -> Phase:
    for skipped in context.store.skipped:
        context.note(skipped)
    tools = ", ".join(f"{name} {value}" for name, value in context.suite.environment.items())
    context.say(f"Sandbox {context.suite.checkouts.sandbox.name}, {tools}")
    baseline = context.baseline
    context.journal_tests("baseline", baseline)
    search = GapSearch(context.suite, context.state.base, partial(context.suite.run, context.state.base))
    if baseline.problem:
        raise setup_error("The tests cannot be run as they are:", search, baseline)
    _check_environment(context, search)
    context.state.targets = _named_targets(context)
    if context.state.targets or context.options.refactor:
        return Phase.GREEN
    if not context.options.task:
        raise UsageError(
            f"The named tests do not fail ({describe_counts(baseline)}), so there is nothing to do.",
            "Name tests that fail, or describe the change that you want.",
        )
    return Phase.PLAN


def _check_environment(context: Context, search: GapSearch) -> None:
    """Stop if no test can run, or a named one cannot. Warn of failures that the judge may not excuse."""
    baseline = context.baseline
    failures = baseline.failures
    hindered = [test for test, failure in failures.items() if failure.cause is Cause.ENVIRONMENT]
    named = [test for test in hindered if _is_named(context, test)]
    if named or cannot_start(baseline):
        stopped = named or list(failures)
        raise setup_error(
            f"{plural(len(stopped), 'test')} cannot run here.", search, _only(baseline, stopped)
        )
    if others := [test for test in failures if not _is_named(context, test)]:
        error, hints = describe_failures(search, _only(baseline, others))
        if hints:
            context.say(
                f"{plural(len(others), 'test')} may fail only here, such as {error}. {hints} "
                "If one may reach the change, the verdict is unproven.",
                warning=True,
            )


def _only(run: TestRun, tests: list[str]) -> TestRun:
    results = {test: run.results[test] for test in tests if test in run.results}
    load_errors = {place: run.load_errors[place] for place in tests if place in run.load_errors}
    return run.model_copy(update={"results": results, "load_errors": load_errors})


def _named_targets(context: Context) -> list[str]:
    baseline = context.baseline
    for selector in context.options.tests:
        if baseline.per_test and not any(
            _overlap(selector, test) for test in [*baseline.results, *baseline.load_errors]
        ):
            raise UsageError(
                f"--tests {selector} names no test of the suite.", "Give a test file, a folder or a test id."
            )
    targets = [test for test in baseline.failures if _is_named(context, test)]
    # In a file that does not load yet, the user's own ids say which of its tests are meant.
    inner = {file: [s for s in context.options.tests if s != file and selects(file, s)] for file in targets}
    return [test for file in targets for test in inner[file] or [file]]


def _is_named(context: Context, test: str) -> bool:
    named = context.options.tests
    return any(_overlap(selector, test) for selector in named) or (
        bool(named) and not context.baseline.per_test
    )


def _overlap(selector: str, test: str) -> bool:
    return selects(selector, test) or selects(test, selector)
