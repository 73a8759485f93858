"""Check that no result that the verdict rests on came by chance."""

from __future__ import annotations

from collections.abc import Iterator

from truegreen.judge.evidence import Evidence
from truegreen.judge.outcomes import failure_of
from truegreen.judge.report import Report, failure_details, not_run, note, unproven
from truegreen.judge.reruns import Diagnosis, Kind
from truegreen.record.codes import Code
from truegreen.record.receipt import Finding
from truegreen.text import plural

STEADY_IT = "Remove the chance from the code or the test, or list the test in the `flaky` setting."


def stable(evidence: Evidence) -> Report:
    head, trials = evidence.runs.head, evidence.trials
    diagnoses = evidence.diagnoses | evidence.masked
    findings = [finding for test, why in diagnoses.items() for finding in _diagnosed(evidence, test, why)]
    for test, run in trials.unstable.items():
        message = f"{test} passes with the change only some of the time."
        findings.append(
            unproven(Code.UNSTABLE, message, **failure_details(test, failure_of(run, test), STEADY_IT))
        )
    for test in sorted(trials.flaky):
        findings.append(note(Code.FLAKY, f"{test} is flaky, so it proves neither red nor green.", test=test))
    for test in sorted(set(trials.order_dependent).difference(evidence.turned_green)):
        findings.append(
            note(Code.ORDER_DEPENDENT, f"{test} passes only after certain other tests.", test=test)
        )
    for test in sorted(trials.old_order):
        message = f"{test} passes only after certain other tests, as it did before the change."
        findings.append(note(Code.ORDER_DEPENDENT, message, test=test))
    for test in head.green:
        if reruns := head.results[test].reruns:
            message = f"{test} passed after {plural(reruns, 'rerun')} by the runner's own retry plugin."
            findings.append(note(Code.FLAKY, message, test=test))
    flaky = [
        finding.test for finding in findings if finding.test and finding.code in (Code.FLAKY, Code.UNSTABLE)
    ]
    reason = (
        f"{plural(trials.count, 'more run')} of the new tests; {plural(len(diagnoses), 'failure')} rerun."
    )
    if evidence.lacks_a_target and not (trials.count or diagnoses or findings):
        return not_run("No test shows the change yet, so none was rerun.")
    return Report(reason, findings, flaky=flaky)


def _diagnosed(evidence: Evidence, test: str, why: Diagnosis) -> Iterator[Finding]:
    if why.kind is Kind.FLAKY:
        weigh = unproven if test in evidence.case.targets else note
        yield weigh(
            Code.FLAKY, f"{test} is flaky, with or without the change.", test=test, evidence=why.evidence
        )
    elif why.kind is Kind.TRACED:
        yield note(
            Code.TRACED, f"{test} fails only while coverage is measured.", test=test, evidence=why.evidence
        )
    elif why.kind is Kind.UNSTABLE:
        details = failure_details(test, failure_of(evidence.runs.head, test), STEADY_IT)
        details["evidence"] = f"{why.evidence}\n{details.get('evidence', '')}"
        yield unproven(Code.UNSTABLE, f"{test} failed, and reruns cannot clear the change of it.", **details)
