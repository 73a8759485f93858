"""No regression: what passed before the change passes with it."""

from __future__ import annotations

from collections.abc import Iterator

from truegreen.judge.evidence import Evidence
from truegreen.judge.outcomes import blocked, fails, failure_of, fate, load_error, sidestepped
from truegreen.judge.report import Report, failure_details, listing, note, rejected, unproven
from truegreen.judge.reruns import Kind
from truegreen.languages.results import selects
from truegreen.record.receipt import Finding
from truegreen.text import plural

MEND = "Mend the source so that it passes again."


def regression(evidence: Evidence) -> Report:
    head, base = evidence.runs.head, evidence.runs.base
    named = set(evidence.named)
    findings = [finding for test in base.results if test not in named for finding in _broken(evidence, test)]
    for place, failure in head.load_errors.items():
        lost = [test for test in base.green if selects(place, test) and load_error(head, test)]
        if lost and not failure.setting:
            message = (
                f"{place or 'The project'} no longer loads, which stops {plural(len(lost), 'passing test')}."
            )
            findings.append(rejected("regression", message, **failure_details(place, failure, MEND)))
    if old := [test for test in [*head.load_errors, *head.red] if fails(base, test) and test not in named]:
        message = f"Failing before the change too: {listing(old)}."
        findings.append(note("already-failing", message, evidence="\n".join(old)))
    skipped = sum(sidestepped(head, test) for test in head.results)
    return Report(
        f"{plural(len(base.green), 'test')} passed before the change.",
        findings,
        [f"{plural(skipped, 'test')} skipped or expected to fail."] if skipped else [],
    )


def _broken(evidence: Evidence, test: str) -> Iterator[Finding]:
    head, base, old_harness = evidence.runs.head, evidence.runs.base, evidence.runs.old_harness
    before = "passed" if base.passed(test) else "failed" if fails(base, test) else "did not fail"
    diagnosis = evidence.diagnoses.get(test)
    if diagnosis and diagnosis.kind in (Kind.FAILS, Kind.ORDER) and not blocked(head, test):
        company = ", though only after other tests" if diagnosis.kind is Kind.ORDER else ""
        message = f"{test} {before} before the change and now {fate(head, test)}{company}."
        yield rejected("regression", message, **failure_details(test, failure_of(head, test), MEND))
    if lost := _lost_subtests(evidence, test):
        message = f"{test} failed before the change too, but now also in {listing(lost)}."
        yield unproven("regression", message, **failure_details(test, failure_of(head, test), MEND))
    # Under the old harness too, so it is the source that turns the test away.
    turned_away = sidestepped(head, test) and sidestepped(old_harness, test) and not sidestepped(base, test)
    if turned_away and not evidence.accepted(test):
        message = f"{test} {before} before the change, and with the new source it {fate(head, test)}."
        yield rejected("regression", message, test=test, evidence=head.results[test].reason, action=MEND)


def _lost_subtests(evidence: Evidence, test: str) -> list[str]:
    """A test that fails anyway must not hide a break in its other parts."""
    before, now = evidence.runs.base.results[test], evidence.runs.head.results.get(test)
    if not (now and before.outcome.red):
        return []
    passed = (name for name, outcome in before.subtests.items() if outcome.green)
    return [name for name in passed if name in now.subtests and not now.subtests[name].green]
