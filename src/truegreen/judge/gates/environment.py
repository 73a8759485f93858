"""Environment: the suite could be run, and it covers the places that changed."""

from __future__ import annotations

from collections.abc import Iterator

from truegreen.judge.evidence import Evidence
from truegreen.judge.outcomes import blocked, failure_of, outcome_of
from truegreen.judge.report import Report, failure_details, listing, note, unproven
from truegreen.languages.results import Outcome
from truegreen.record.receipt import Finding


def environment(evidence: Evidence) -> Report:
    findings = [*_problems(evidence), *_stopped_by_us(evidence)]
    if not evidence.runs.head.per_test:
        findings.append(
            unproven(
                "exit-code-only",
                "The runner gave only an exit code, which cannot show what each test did.",
                action="Have the test command write JUnit XML or TAP.",
                needs_person=True,
            )
        )
    for path in evidence.suite.unchecked(evidence.change.code):
        weigh = note if evidence.accepted(path) else unproven
        message = f"{path} changed, and belongs to no project whose tests were run."
        action = f"Name its project in the `projects` setting, or approve it with --accept {path}"
        findings.append(weigh("outside-the-suite", message, path=path, action=action, needs_person=True))
    sandbox = evidence.suite.lab.sandbox.name
    gaps = ["Tests ran without a sandbox, so they could have changed anything."] if sandbox == "none" else []
    gaps += [f"Left out of the working tree: {what}" for what in evidence.suite.store.skipped]
    return Report(f"Sandbox: {sandbox}.", findings, gaps)


def _problems(evidence: Evidence) -> Iterator[Finding]:
    runs = evidence.runs
    # A base that cannot run hides nothing if its harness runs on the new source.
    for run, how in (
        (runs.head, "With the change"),
        (runs.old_harness, "With the old tests on the new source"),
    ):
        if run.problem:
            message = f"{how}, the suite did not finish: {run.problem.splitlines()[0]}"
            yield unproven(
                "run-broke", message, evidence=run.output or run.problem, action="Let it run to its end."
            )
            return
    if runs.base.problem:
        message = f"Before the change, the suite did not finish: {runs.base.problem.splitlines()[0]}"
        yield note("base-broke", message, evidence=runs.base.output)


def _stopped_by_us(evidence: Evidence) -> Iterator[Finding]:
    head, base = evidence.runs.head, evidence.runs.base
    slow = [test for test in head.red if outcome_of(head, test) is outcome_of(base, test) is Outcome.TIMEOUT]
    stopped = [test for test in head.failures if blocked(head, test)] + slow
    # A test that we stopped before the change as well matters only if it could have met the change.
    old = {test for test in stopped if (blocked(base, test) or test in slow) and test not in evidence.named}
    matter = [test for test in stopped if test not in old] + evidence.reach.may_touch(sorted(old))
    by_setting: dict[str, list[str]] = {}
    for test in matter:
        failure = failure_of(head, test)
        by_setting.setdefault((failure and failure.setting) or "test_timeout", []).append(test)
    for setting, tests in by_setting.items():
        message = f"{listing(tests)} cannot run under the setting `{setting}`, and may reach changed code."
        details = failure_details(tests[0], failure_of(head, tests[0]), f"Change the setting `{setting}`.")
        yield unproven("cannot-run", message, **(details | {"needs_person": True}))
