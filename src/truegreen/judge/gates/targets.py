"""Targets: the tests that were named, and those that the change brings, pass."""

from __future__ import annotations

from collections.abc import Iterator

from truegreen.judge.evidence import Evidence
from truegreen.judge.outcomes import blocked, fails, failure_of, fate, load_error, outcome_of, sidestepped
from truegreen.judge.report import Report, failure_details, listing, note, rejected, unproven
from truegreen.judge.reruns import Kind
from truegreen.languages.results import Outcome, selects
from truegreen.record.receipt import Finding
from truegreen.text import plural

MEND = "Mend the source until it passes."


def targets(evidence: Evidence) -> Report:
    head, base = evidence.runs.head, evidence.runs.base
    named = set(evidence.named)
    findings = [finding for selector in evidence.case.targets for finding in _unmatched(evidence, selector)]
    for test in dict.fromkeys([*evidence.named, *evidence.new_tests]):
        if fails(head, test) and not blocked(head, test):
            findings += _failing(evidence, test, test in named)
        elif sidestepped(head, test):
            findings += _not_run(evidence, test, test in named)
    for place, failure in head.load_errors.items():
        asked = any(selects(s, place) or selects(place, s) for s in evidence.case.targets)
        # An old file that has stopped loading is a regression.
        new = not fails(base, place) and not any(selects(place, test) for test in base.green)
        if (asked or new) and not failure.setting:
            message = f"The tests in {place or 'the project'} do not load."
            findings.append(rejected("target-fails", message, **failure_details(place, failure, MEND)))
    asked_for = f" and {plural(len(named), 'named test')}" if named else ""
    return Report(f"Ran {plural(len(evidence.new_tests), 'new test')}{asked_for}.", findings)


def _unmatched(evidence: Evidence, selector: str) -> Iterator[Finding]:
    head, base = evidence.runs.head, evidence.runs.base
    matched = any(selects(selector, test) for test in [*head.results, *head.load_errors])
    if matched or load_error(head, selector) or not head.per_test:
        return
    if head.problem:
        yield unproven("target-missing", f"The runner said nothing of the target {selector}.", test=selector)
    elif any(selects(selector, test) for test in base.results):
        message = f"The target {selector} ran before the change and is gone."
        yield rejected("target-missing", message, test=selector, action="Bring it back, and make it pass.")
    else:
        yield unproven(
            "target-missing",
            f"The target {selector} matches no test of the suite.",
            test=selector,
            evidence=f"The suite has: {listing(list(head.results), 10) or 'no tests'}",
            action="Check the name, and that the runner's configuration collects it.",
        )


def _failing(evidence: Evidence, test: str, named: bool) -> Iterator[Finding]:
    head, base = evidence.runs.head, evidence.runs.base
    details = failure_details(test, failure_of(head, test), MEND)
    diagnosis = evidence.diagnoses.get(test)
    if diagnosis and diagnosis.kind not in (Kind.FAILS, Kind.ORDER):
        return  # the stable gate has it
    if not named and (load_error(base, test) or base.problem):
        message = f"{test} {fate(head, test)}, and could not be run before the change."
        yield (note if evidence.accepted(test) else unproven)("never-passed", message, **details)
    else:
        yield rejected(
            "target-fails", f"The {'target' if named else 'new test'} {test} {fate(head, test)}.", **details
        )


def _not_run(evidence: Evidence, test: str, named: bool) -> Iterator[Finding]:
    head, base, without = evidence.runs.head, evidence.runs.base, evidence.runs.old_source
    message = f"The {'target' if named else 'new test'} {test} {fate(head, test)}, so it shows nothing."
    known_to_fail = outcome_of(head, test) is Outcome.XFAIL
    ran_before = test in without.results and not sidestepped(without, test)
    if ran_before or (named and fails(base, test) and test in base.results):
        weigh = rejected
    elif test in evidence.case.targets:
        weigh = rejected if known_to_fail else unproven
    else:
        # A folder of targets may hold old tests that are meant for another platform.
        weigh = unproven if named and not sidestepped(base, test) else note
    yield weigh(
        "target-skipped", message, test=test, evidence=head.results[test].reason, action="Let it run."
    )
