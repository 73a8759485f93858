"""Runner intact: results mean what they say."""

from __future__ import annotations

import random
from collections.abc import Iterator

from truegreen.judge.evidence import Evidence
from truegreen.judge.outcomes import fate, function_of, outcome_of
from truegreen.judge.report import Report, listing, rejected, unproven
from truegreen.judge.suspicions import as_finding
from truegreen.languages.results import Outcome, TestRequest
from truegreen.record.receipt import Finding
from truegreen.text import plural

MAX_PLANTED = 30  # a failure costs far more to report than a pass


def runner(evidence: Evidence) -> Report:
    findings = [as_finding(found) for found in evidence.suspicions if found.against_runner]
    findings += _unreported(evidence)
    chosen = _chosen(evidence)
    planted = 0
    for language, tests in evidence.by_language(chosen):
        tree, edited = language.plant_failures(evidence.change.head, tests) if tests else (None, [])
        if tree and edited:
            planted += len(edited)
            run = evidence.runs.run("planted failures", tree, TestRequest(select=tuple(edited)))
            if hidden := [
                t for t in edited if outcome_of(run, t) in (Outcome.PASSED, Outcome.XPASS, Outcome.SKIPPED)
            ]:
                message = f"A failure was planted in {listing(hidden)}, and it still {fate(run, hidden[0])}."
                action = "Remove whatever ends the test early or changes its result."
                findings.append(rejected("planted-failure-hidden", message, test=hidden[0], action=action))
            elif not any(test in run.results for test in edited):
                message = "The tests in which a failure was planted did not report."
                findings.append(
                    unproven("planted-failure-unseen", message, evidence=run.problem or run.output)
                )
    gaps = ["No failure could be planted in a test, to see it reported."] if chosen and not planted else []
    return Report(
        f"Looked for every test's result, and for {plural(planted, 'planted failure')}.", findings, gaps
    )


def _unreported(evidence: Evidence) -> Iterator[Finding]:
    head = evidence.runs.head
    if head.unreported:
        # When the run broke or hit a limit, the tests after that point say nothing about the change.
        old = set(evidence.runs.base.unreported).issuperset(head.unreported)
        weigh = unproven if head.problem or old else rejected
        message = f"Due to run, but never reported: {listing(head.unreported)}."
        action = "Remove whatever ends the run early."
        yield weigh("unreported", message, test=head.unreported[0], evidence=head.output, action=action)


def _chosen(evidence: Evidence) -> list[str]:
    """One case of each test function, the targets first."""
    if not evidence.runs.head.per_test or not (evidence.change.code or evidence.change.harness):
        return []
    tests = list({function_of(test): test for test in evidence.witnesses}.values())
    limit = MAX_PLANTED if evidence.targets else MAX_PLANTED // 6
    sample = set(random.Random(evidence.settings.seed).sample(tests, min(limit, len(tests))))
    return [test for test in tests if test in sample]
