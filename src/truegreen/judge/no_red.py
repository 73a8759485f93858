"""Explain why no test went from red to green, by what the author did about tests."""

from __future__ import annotations

from collections.abc import Iterator

from truegreen.judge.evidence import Evidence
from truegreen.judge.failure_groups import headline
from truegreen.judge.old_failures import old_failure_findings
from truegreen.judge.outcomes import fails, failure_of, fate, sidestepped
from truegreen.judge.report import listing, subject, unproven
from truegreen.judge.skips import advice_for_skip, reason_for_skip
from truegreen.languages.base import FileKind
from truegreen.record.codes import Code
from truegreen.record.receipt import Finding, Severity

REFACTOR = "If behaviour is not meant to change, use --refactor."


def explain_no_red(evidence: Evidence) -> Iterator[Finding]:
    """Yield nothing if another objection already says why the tests could not show the change."""
    tests = evidence.named if evidence.case.targets else evidence.authored
    objected = {
        test
        for found in old_failure_findings(evidence)
        if found.severity is not Severity.NOTE
        for test in found.tests
    }
    if evidence.runs.head.problem or objected.intersection(tests):
        return
    if evidence.change.only_annotations and not evidence.case.targets:
        message = f"Only type annotations changed in {listing(evidence.change.code)}, and code may read them."
        action = REFACTOR
    else:
        message, action = _of_tests(evidence, tests) if tests else _of_no_tests(evidence)
    yield unproven(Code.NO_RED, message, tests=tuple(tests), action=action)


def _of_tests(evidence: Evidence, tests: list[str]) -> tuple[str, str]:
    head, without = evidence.runs.head, evidence.runs.old_source
    which = "The target" if evidence.case.targets else "The new or edited test"
    if failing := [test for test in tests if fails(head, test)]:
        verbs = ("fails", "fail") if failing[0] in head.results else ("does not load", "do not load")
        error = headline(failure_of(head, failing[0]))
        return f"{which} {subject(failing, *verbs)}, so nothing shows the change: {error}.", "Get it to pass."
    if skipped := [test for test in tests if sidestepped(head, test)]:
        how = fate(head, skipped[0]).removeprefix("is ")
        why = reason_for_skip(head.results[skipped[0]]) or "no reason was given"
        return (
            f"{which} {subject(skipped, 'is', 'are')} {how} ({why}), so nothing shows the change.",
            advice_for_skip(evidence, skipped[0]),
        )
    if without.problem:
        why = without.problem.partition("\n")[0]
        return f"The tests could not be run without the change: {why}", "Let them run to their end there."
    return (
        f"{which} {subject(tests, 'passes', 'pass')} without the change too.",
        f"Assert something that the old code gets wrong. {REFACTOR}",
    )


def _of_no_tests(evidence: Evidence) -> tuple[str, str]:
    change, suite = evidence.change, evidence.suite
    if evidence.case.targets:
        return "None of the named targets fails without the change and passes with it.", "Check --tests."
    edited = [path for path in change.harness if suite.kind(path) is FileKind.TEST and evidence.read(path)]
    if not edited:
        message = f"Code changed in {listing(change.code)}, and no test fails without the change."
        return message, f"Add a test that fails without the change. {REFACTOR}"
    return (
        f"No test that the runner collects fails without the change, despite the edits to {listing(edited)}.",
        f"See that they are collected, and assert something that the old code gets wrong. {REFACTOR}",
    )
