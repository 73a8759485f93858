"""Check that the change and other solutions of the same task give the same answers."""

from __future__ import annotations

from truegreen.analysis.choosing import probes_for
from truegreen.analysis.results import Difference
from truegreen.judge.evidence import Evidence
from truegreen.judge.report import Report, listing, not_run, note, unproven
from truegreen.record.codes import Code
from truegreen.record.receipt import Finding
from truegreen.text import clip, plural


def differential(evidence: Evidence) -> Report:
    if not evidence.case.seconds:
        return not_run("No second solution was given.")
    change, seconds = evidence.change, evidence.seconds
    findings = [
        note(
            Code.SECOND_FAILS,
            f"Second solution {second.number} fails {listing(second.fails)}, so it has no say.",
        )
        for second in seconds.given
        if second.fails
    ]
    others = [second.tree for second in seconds.to_compare]
    if not others:
        gap = "Agreement with another solution: none passes the targets."
        return Report("No second solution passes the targets.", findings, [gap], ran=False)
    gaps: list[str] = []
    inputs = 0
    for language, tests in evidence.by_language(evidence.witnesses):
        if tests and (probes := probes_for(language)):
            held_out = _excusing(evidence, language)
            symbolic = evidence.case.symbolic
            comparison = probes.compare(change.base, change.head, others, tests, symbolic, held_out)
            findings += map(_finding, comparison.differences)
            gaps += comparison.not_checked
            inputs += comparison.inputs
        elif tests:
            gaps.append(f"Agreement with another solution: {language.project.language} has no input search.")
    reason = f"Compared with {plural(len(others), 'second solution')} on {plural(inputs, 'input')}."
    return Report(reason, findings, gaps, ran=inputs > 0)


def _excusing(evidence: Evidence, language: object) -> dict[str, bytes]:
    """Return the held-out test files, which show what inputs are valid. With --symbolic, all inputs are."""
    given = [] if evidence.case.symbolic else evidence.case.held_out
    files = {path: content for tests in given for path, content in tests.files.items()}
    return {path: files[path] for path in files if evidence.suite.language_for(path) is language}


def _finding(difference: Difference) -> Finding:
    message = f"A second solution gives another answer to {clip(difference.call, 200)}"
    return (note if difference.excuse else unproven)(
        Code.DIFFERENCE,
        f"{message}, but {difference.excuse}." if difference.excuse else f"{message}.",
        path=difference.path,
        line=difference.line,
        evidence=f"{difference.call}\nthis change: {difference.ours}\nthe second:  {difference.theirs}",
        action="Decide which answer is right, and add it as a test.",
    )
