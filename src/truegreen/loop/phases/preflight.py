"""Run the baseline. A broken set-up stops here, before any model is paid."""

from __future__ import annotations

from truegreen.agent.feedback import describe_counts, one_line
from truegreen.errors import SetupError, UsageError
from truegreen.languages.results import Cause, selects
from truegreen.loop.context import Context
from truegreen.record.events import Phase
from truegreen.text import clip, plural


def step(context: Context) -> Phase:
    for skipped in context.store.skipped:
        context.note(skipped)
    tools = ", ".join(f"{name} {value}" for name, value in context.suite.environment.items())
    context.say(f"Sandbox {context.suite.lab.sandbox.name}, {tools}")
    baseline = context.baseline
    context.journal_tests("baseline", baseline)
    if baseline.problem:
        raise SetupError(
            f"The tests cannot be run as they are: {baseline.problem}\n{clip(baseline.output, 2000)}".strip(),
            "Mend that first; `truegreen doctor` checks it again.",
        )
    _check_environment(context)
    context.state.targets = _named_targets(context)
    if context.state.targets or context.options.refactor:
        return Phase.GREEN
    if not context.options.task:
        raise UsageError(
            f"The named tests do not fail ({describe_counts(baseline)}), so there is nothing to do.",
            "Name tests that fail, or describe the change that you want.",
        )
    return Phase.PLAN


def _check_environment(context: Context) -> None:
    baseline = context.baseline
    hindered = {
        test: failure for test, failure in baseline.failures.items() if failure.cause is Cause.ENVIRONMENT
    }
    if not hindered:
        return
    named = [test for test in hindered if _is_named(context, test)]
    test = (named or list(hindered))[0]
    problem = f"{plural(len(hindered), 'test')} cannot run here; {test} fails with {one_line(hindered[test])}"
    if named or (len(hindered) == len(baseline.failures) and not baseline.green):
        raise SetupError(problem, hindered[test].remedy)
    context.say(f"{problem} {hindered[test].remedy}", warning=True)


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
