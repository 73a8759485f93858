"""Check that no old test passes only through an edit to a file that may be source or harness."""

from __future__ import annotations

from truegreen.judge.approvals import accept_flag
from truegreen.judge.evidence import Evidence
from truegreen.judge.outcomes import failure_of, fate, load_error
from truegreen.judge.report import failure_details, listing, note, unproven
from truegreen.languages.registry import entry_for
from truegreen.languages.results import TestRequest
from truegreen.record.codes import Code
from truegreen.record.receipt import Finding


def ambiguous_findings(evidence: Evidence) -> list[Finding]:
    """Run the old tests on the new source, with the old form of those files.

    The base harness runs with their new form, as if they were source. This run takes them for harness.
    """
    change, runs, store = evidence.change, evidence.runs, evidence.suite.store
    # New source may need a new module, and no old test does.
    paths = [p for p in change.ambiguous if store.read(change.base, p) is not None or not entry_for(p)]
    if not paths:
        return []
    run, old = runs.base, runs.old_harness
    if not set(change.code) <= set(paths):
        tree = store.take(change.old_harness, change.base, paths)
        run = runs.run("head source, base harness and helpers", tree, TestRequest())
    # An edited row of data can give its test another id.
    renamed = [
        t for t in runs.base.green if t not in old.results and not load_error(old, t) and not old.problem
    ]
    broken = [t for t in (*filter(old.passed, runs.base.results), *renamed) if not run.passed(t)]
    failed = [test for test in broken if test in run.results]
    by_chance = [test for test in failed if runs.base.passed(test)]
    excused = {test for test, why in evidence.reruns.diagnose(run, by_chance).items() if why.kind.excused}
    # An id that is missing for no error is one that differs in every run.
    broken = [t for t in broken if t not in excused and (t in failed or load_error(run, t) or run.problem)]
    if not broken:
        return []
    first, files = broken[0], listing(paths)
    message = (
        f"Old tests pass only with the edit to {files}, which may be part of the tests: {listing(broken)}. "
        f"With the old form, {first} {fate(run, first)}."
    )
    if all(path in evidence.case.accept for path in paths) or all(map(evidence.accepted, broken)):
        return [note(Code.OLD_TEST_ACCEPTED, f"{message} This was accepted.", test=first, path=paths[0])]
    failure = failure_details(first, failure_of(run, first)).get("evidence", "")
    approval = " ".join(accept_flag(store.repository.folder, path) for path in paths)
    return [
        unproven(
            Code.OLD_TEST_CHANGED,
            message,
            test=first,
            tests=tuple(broken),
            accept=paths[0] if len(paths) == 1 else "",
            path=paths[0],
            evidence=f"{failure}\n\n{store.diff(change.base, change.head, paths)}".strip(),
            action=f"If no old expectation was weakened, approve the edit with {approval}",
            needs_person=True,
        )
    ]
