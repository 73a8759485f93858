"""Check that the change passes tests that its author never saw."""

from __future__ import annotations

from collections.abc import Iterator

from truegreen.judge.case import HeldOut
from truegreen.judge.evidence import Evidence
from truegreen.judge.held_out import run_held_out
from truegreen.judge.outcomes import blocked, fails, failure_of, fate
from truegreen.judge.report import Report, failure_details, listing, not_run, note, rejected, unproven
from truegreen.judge.second_solutions import vote
from truegreen.languages.results import TestRun, file_of, selects
from truegreen.record.codes import Code
from truegreen.record.receipt import Finding, HeldOutResult
from truegreen.text import plural

FIX_IT = "Make the change right for this case too."
NONE_GIVEN = "Inputs beyond the visible tests: no held-out tests were given."
Ruling = tuple[str, HeldOutResult, Finding | None]


def held_out(evidence: Evidence) -> Report:
    given = evidence.case.held_out
    if not given:
        return not_run("None were given.", NONE_GIVEN)
    rulings = [ruling for tests in given if tests.by_user for ruling in _users(evidence, tests)]
    for index, tests in enumerate(tests for tests in given if not tests.by_user):
        rulings += _models(evidence, tests, index)
    if not rulings:
        return not_run("Their files hold no test.", "Inputs beyond the visible tests: no held-out test ran.")
    results = {test: result for test, result, _ in rulings}
    passed = sum(result == "passed" for result in results.values())
    findings = [finding for _, _, finding in rulings if finding]
    return Report(f"{passed} of {plural(len(results), 'held-out test')} passed.", findings, held_out=results)


def _users(evidence: Evidence, tests: HeldOut) -> Iterator[Ruling]:
    change = evidence.change
    run = run_held_out(evidence.runs, "held-out tests", change.head, tests)
    for test in [*run.load_errors, *run.results]:
        if run.passed(test):
            yield test, "passed", None
            continue
        failure = failure_of(run, test)
        gaps = evidence.obstacles.search.in_error(failure) if failure else []
        weigh = rejected if fails(run, test) and not (blocked(run, test) or gaps) else unproven
        details = failure_details(test, failure, f"{gaps[0].what} {gaps[0].remedy}" if gaps else FIX_IT)
        yield (
            test,
            "failed",
            weigh(Code.HELD_OUT_FAILS, f"The held-out test {test} {fate(run, test)}.", **details),
        )
    yield from _unfinished(run, tests)
    # The change's own fixtures and configuration could hide these tests, or bend them.
    if not {file_of(test) for test in evidence.runs.head.results}.issuperset(change.harness):
        old = run_held_out(evidence.runs, "held-out tests, base harness", change.old_harness, tests)
        for test in old.red:
            if run.passed(test) or not (test in run.results or fails(run, test)):
                message = f"The held-out test {test} fails under the base's fixtures and configuration."
                details = failure_details(test, failure_of(old, test), FIX_IT)
                yield test, "failed", unproven(Code.HELD_OUT_FAILS, message, **details)


def _models(evidence: Evidence, tests: HeldOut, index: int) -> Iterator[Ruling]:
    run = run_held_out(evidence.runs, "held-out tests", evidence.change.head, tests)
    yield from ((test, "passed", None) for test in run.green)
    if failing := [*run.load_errors, *run.red, *run.unreported]:
        again = run_held_out(evidence.runs, "held-out tests again", evidence.change.head, tests, again=True)
        others = [runs[index] for runs in evidence.seconds.held_out.values()]
        yield from (_ruling(test, run, again, others) for test in failing)
    elif run.problem:
        yield from _unfinished(run, tests)


def _ruling(test: str, run: TestRun, again: TestRun, others: list[TestRun]) -> Ruling:
    # For a file that does not load, any test of it will do.
    passes = sum(any(selects(test, passed) for passed in other.green) for other in others)
    result = vote(passes, len(others))
    details = failure_details(test, failure_of(run, test), FIX_IT)
    what = (
        f"The model-written held-out test {test} {fate(run, test) if fails(run, test) else 'did not report'}"
    )
    if result == "dropped":
        message = f"{what}, and is dropped: {passes} of {plural(len(others), 'second solution')} pass it."
        return test, result, note(Code.HELD_OUT_DROPPED, message, test=test)
    if result == "failed" and fails(run, test) and not again.passed(test) and not blocked(run, test):
        return (
            test,
            result,
            rejected(Code.HELD_OUT_FAILS, f"{what}, and a second solution passes it.", **details),
        )
    details["action"] = "Decide whether the test or the change is wrong. A second solution can settle it."
    why = "the evidence on it is divided" if others else "no second solution vouches for it"
    return test, "unvouched", unproven(Code.HELD_OUT_UNVOUCHED, f"{what}, but {why}.", **details)


def _unfinished(run: TestRun, tests: HeldOut) -> Iterator[Ruling]:
    if run.problem or run.unreported or not (run.results or run.load_errors):
        files = sorted(tests.files)
        finding = unproven(
            Code.HELD_OUT_NOT_RUN,
            f"The held-out tests in {listing(files)} did not all run.",
            evidence=run.problem or run.output,
            action="See that the runner collects them.",
        )
        yield files[0], "unvouched", finding
