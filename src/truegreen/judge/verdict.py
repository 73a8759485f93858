"""Run the gates, and make a receipt of their results."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor

from truegreen.judge.broken_setup import require_working_suite
from truegreen.judge.case import Case
from truegreen.judge.evidence import Evidence
from truegreen.judge.gate_runner import run_gates
from truegreen.judge.outcomes import fails
from truegreen.judge.recheck import options_of
from truegreen.judge.report import Report
from truegreen.languages.results import Outcome
from truegreen.record.codes import ACCEPTED
from truegreen.record.receipt import (
    Behaviour,
    Finding,
    GateResult,
    Receipt,
    Severity,
    Status,
    Strength,
    TestSummary,
    Verdict,
)
from truegreen.suite.suite import Suite
from truegreen.text import plural

READ_THE_DIFF = "Whether the change is what was wanted: a person should still read the diff."


def judge(suite: Suite, case: Case, on_progress: Callable[[str], None] | None = None) -> Receipt:
    """Decide a case. The receipt's `base` and `head` are trees: a caller that has commits puts them in."""
    progress = on_progress or (lambda _: None)
    suite = suite.at(case.head)
    evidence = Evidence(suite, case)
    progress("Running the suite with and without the change")
    with ThreadPoolExecutor(1) as background:
        background.submit(evidence.anticipate)  # if it fails, so does the gate that asks for the same
        evidence.runs.whole()
        require_working_suite(evidence)
        heard = run_gates(evidence, progress)
    gates = tuple(result for result, _ in heard)
    reports = [report for _, report in heard]
    verdict = _verdict(gates)
    behaviour = next((report.behaviour for report in reports if report.behaviour), Behaviour())
    is_verified = verdict is Verdict.VERIFIED
    return Receipt(
        verdict=verdict,
        reason=_why_verified(evidence, gates, behaviour) if is_verified else _why_not(gates, verdict),
        base=case.base,
        head=case.head,
        base_tree=case.base,
        head_tree=case.head,
        gates=gates,
        tests=_summary(evidence, reports),
        sandbox=suite.checkouts.sandbox.name,
        strength=next((report.strength for report in reports if report.strength), Strength()),
        behaviour=behaviour,
        runs=tuple(evidence.runs.records),
        environment=suite.environment,
        seed=evidence.settings.seed,
        options=options_of(case, evidence.settings, suite.store.repository.folder),
        not_checked=(
            *dict.fromkeys(line for report in reports for line in report.not_checked),
            *_not_run_again(evidence),
            READ_THE_DIFF,
        ),
    )


def _not_run_again(evidence: Evidence) -> list[str]:
    head = evidence.runs.head
    if not head.reused:
        return []
    return [
        f"{head.reused.count} of {plural(len(head.results), 'test')} did not run again: no edit since an "
        "earlier run was seen to reach them. `truegreen verify` without `--incremental` runs them all."
    ]


def _verdict(gates: Iterable[GateResult]) -> Verdict:
    statuses = {gate.status for gate in gates}
    if Status.REJECTED in statuses:
        return Verdict.REJECTED
    return Verdict.UNPROVEN if Status.UNPROVEN in statuses else Verdict.VERIFIED


def _why_not(gates: Iterable[GateResult], verdict: Verdict) -> str:
    """Return the message and action of the first finding of the highest severity."""
    findings: list[Finding] = [f for gate in gates for f in gate.findings if f.severity is not Severity.NOTE]
    first = next(finding for finding in findings if finding.severity is Severity(verdict))
    more = f" ({plural(len(findings) - 1, 'more finding')})" if len(findings) > 1 else ""
    return f"{first.message} {first.action}".rstrip() + more


def _why_verified(evidence: Evidence, gates: Iterable[GateResult], behaviour: Behaviour) -> str:
    accepted = sum(finding.code.endswith(ACCEPTED) for gate in gates for finding in gate.findings)
    approval = f" A person accepted {plural(accepted, 'objection')}." if accepted else ""
    reused = evidence.runs.head.reused
    earlier = f" {plural(reused.count, 'result')} came from an earlier run." if reused else ""
    return _what_was_shown(evidence, behaviour) + earlier + approval


def _what_was_shown(evidence: Evidence, behaviour: Behaviour) -> str:
    change = evidence.change
    if not change.code:
        what = ", ".join(change.besides_code)
        return f"No code changed, only {what}; {_what_held(evidence)}."
    if turned := [test for test in evidence.turned_green if evidence.trials.steady(test)]:
        return f"{plural(len(turned), 'test')} went from red to green; {_what_held(evidence)}."
    kind = (
        "As a refactoring it needs no new test" if evidence.case.refactor else "Nothing was shown to be fixed"
    )
    return f"{kind}; {_what_held(evidence)}; {_what_was_compared(behaviour)}."


def _what_was_compared(behaviour: Behaviour) -> str:
    if not behaviour.calls:
        return "no call was compared before and after"
    found = plural(len(behaviour.differences), "difference") if behaviour.differences else "no difference"
    return f"{found} found in {plural(behaviour.calls, 'compared call')}"


def _what_held(evidence: Evidence) -> str:
    """Say how many tests passed, and how many showed nothing because they did not."""
    head = evidence.runs.head
    skipped, expected, slow = (
        head.counts.get(outcome, 0) for outcome in (Outcome.SKIPPED, Outcome.XFAIL, Outcome.TIMEOUT)
    )
    silent = [
        (len(head.red) - slow, plural(len(head.red) - slow, "failing test")),
        (slow, f"{plural(slow, 'test')} that ran out of time"),
        (len(head.load_errors), f"{plural(len(head.load_errors), 'file')} that did not load"),
        (skipped, plural(skipped, "skipped test")),
        (expected, plural(expected, "expected failure")),
    ]
    if not (unknown := " and ".join(words for count, words in silent if count)):
        return (
            f"nothing broke among {plural(len(head.green), 'passing test')}" if head.green else "no test ran"
        )
    return f"{plural(len(head.green), 'test')} passed, and {unknown} showed nothing"


def _summary(evidence: Evidence, reports: list[Report]) -> TestSummary:
    head, base = evidence.runs.head, evidence.runs.base
    flaky = dict.fromkeys(test for report in reports for test in report.flaky)
    failing = [*head.load_errors, *head.red]
    return TestSummary(
        counts=head.counts,
        base_counts=base.counts,
        targets=tuple(test for test in evidence.targets if test not in flaky or test in evidence.named),
        failing=tuple(failing),
        already_failing=tuple(test for test in failing if fails(base, test) and test not in flaky),
        flaky=tuple(flaky),
        held_out={test: result for report in reports for test, result in report.held_out.items()},
    )
