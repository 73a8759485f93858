"""Check that the runner reports every test, and reports a planted failure as a failure."""

from __future__ import annotations

import random
from collections.abc import Iterator

from truegreen.judge.evidence import Evidence
from truegreen.judge.outcomes import fate, function_of, outcome_of
from truegreen.judge.report import Report, listing, rejected, unproven
from truegreen.judge.suspicions import as_finding
from truegreen.languages.results import Outcome, TestRequest, file_of
from truegreen.record.codes import Code
from truegreen.record.receipt import Finding
from truegreen.text import plural
from truegreen.workspace import Tree

MAX_PLANTED = 30  # a failure costs far more to report than a pass


def runner(evidence: Evidence) -> Report:
    findings = [as_finding(evidence, found) for found in evidence.suspicions if found.against_runner]
    findings += _unreported(evidence)
    chosen = _chosen(evidence)
    planted = 0
    for language, tests in evidence.by_language(chosen):
        tree, edited = language.plant_failures(evidence.change.head, tests) if tests else (None, [])
        if tree and edited:
            planted += len(edited)
            findings += _hidden(evidence, tree, edited)
    gaps = ["No failure could be planted in a test, to see it reported."] if chosen and not planted else []
    return Report(
        f"Looked for every test's result, and for {plural(planted, 'planted failure')}.", findings, gaps
    )


def _hidden(evidence: Evidence, tree: Tree, planted: list[str]) -> Iterator[Finding]:
    run = evidence.runs.run("planted failures", tree, TestRequest(select=tuple(planted)))
    # A plugin may skip a test because another was left out, so a skip is not proof.
    for weigh, hidden in (
        (rejected, [test for test in planted if run.passed(test)]),
        (unproven, [test for test in planted if outcome_of(run, test) is Outcome.SKIPPED]),
    ):
        if hidden:
            message = f"A failure was planted in {listing(hidden)}, and it {fate(run, hidden[0])}."
            action = "Remove whatever ends the test early or changes its result."
            yield weigh(Code.PLANTED_FAILURE_HIDDEN, message, test=hidden[0], action=action)
    if not any(test in run.results for test in planted):
        message = "The tests in which a failure was planted did not report."
        yield unproven(Code.PLANTED_FAILURE_UNSEEN, message, evidence=run.problem or run.output)


def _unreported(evidence: Evidence) -> Iterator[Finding]:
    head = evidence.runs.head
    if head.unreported and not head.gave_up:
        # When the run broke or hit a limit, the tests after that point say nothing about the change.
        old = set(evidence.runs.base.unreported).issuperset(head.unreported)
        weigh = unproven if head.problem or old else rejected
        message = f"Due to run, but never reported: {listing(head.unreported)}."
        action = "Remove whatever ends the run early."
        yield weigh(Code.UNREPORTED, message, test=head.unreported[0], evidence=head.output, action=action)


def _chosen(evidence: Evidence) -> list[str]:
    """Choose where to plant failures: in targets, new tests, and one test of each changed test file.

    Loading any changed file may hide failures. A new test whose failure is hidden passes without the
    change too, so it is no target.
    """
    head, change = evidence.runs.head, evidence.change
    if not head.per_test or not (change.code or change.harness):
        return []
    rng = random.Random(evidence.settings.seed)
    new = [test for test in evidence.new_tests if head.passed(test)]
    ranked: list[str] = []
    for tests in (evidence.witnesses, new):
        functions = list({function_of(test): test for test in tests}.values())
        ranked += rng.sample(functions, len(functions))
    ranked += [*evidence.witnesses, *new]
    limit = MAX_PLANTED if evidence.targets or new else MAX_PLANTED // 6
    chosen = set(list(dict.fromkeys(ranked))[:limit])
    unloaded = set(change.harness).difference(map(file_of, chosen))
    chosen.update({file_of(test): test for test in head.green if file_of(test) in unloaded}.values())
    return [test for test in head.green if test in chosen]
