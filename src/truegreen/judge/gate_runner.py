"""Run the gates in stages, and turn a gate's crash or time-out into a finding."""

from __future__ import annotations

import time
import traceback
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from importlib.metadata import EntryPoint, entry_points
from typing import Protocol

from truegreen.concurrency import overlap, within
from truegreen.errors import TruegreenError
from truegreen.judge.evidence import Evidence
from truegreen.judge.gates import STAGES
from truegreen.judge.report import MAX_EVIDENCE, Report, not_run, unproven
from truegreen.record.codes import Code
from truegreen.record.receipt import Finding, GateResult, Severity, Status
from truegreen.text import clip

ENTRY_POINTS = "truegreen.gates"
MAX_OF_A_KIND = 50  # findings with one code in one gate; the rest are counted

GateOutcome = tuple[GateResult, Report]


class Gate(Protocol):
    def __call__(self, evidence: Evidence, /) -> Report | Iterable[Finding]: ...


def run_gates(evidence: Evidence, progress: Callable[[str], None]) -> list[GateOutcome]:
    """Run our gates and then the plug-ins', which therefore cannot alter our findings."""
    others = [(_free_name(point), _guarded(point)) for point in entry_points(group=ENTRY_POINTS)]
    ours: list[list[tuple[str, Gate]]] = [[(gate.__name__, gate) for gate in stage] for stage in STAGES]
    heard: list[GateOutcome] = []
    for stage in [*ours, sorted(others, key=lambda named: named[0])]:
        if any(result.status is Status.REJECTED for result, _ in heard):
            heard += [_skipped(name) for name, _ in stage]
        elif stage:
            progress("Checking " + ", ".join(name.replace("_", " ") for name, _ in stage))
            heard += overlap(lambda named: _run_gate(evidence, *named), stage, evidence.runs.width)
    return heard


def _run_gate(evidence: Evidence, name: str, gate: Gate) -> GateOutcome:
    started = time.monotonic()
    try:
        report = _as_report(gate(evidence))
    except TruegreenError:
        raise
    except Exception as error:
        report = _crashed(name, error)
    findings = _abridged(_merged(report.findings))
    severities = {finding.severity for finding in findings}
    status = Status.PASSED if report.ran else Status.NOT_RUN
    if Severity.UNPROVEN in severities:
        status = Status.UNPROVEN
    if Severity.REJECTED in severities:
        status = Status.REJECTED
    seconds = round(time.monotonic() - started, 3)
    return GateResult(
        name=name, status=status, findings=findings, reason=report.reason, seconds=seconds
    ), report


def _skipped(name: str) -> GateOutcome:
    report = not_run("The change was already rejected.", "The gates after the first rejection did not run.")
    return GateResult(name=name, status=Status.NOT_RUN, reason=report.reason), report


def _as_report(answer: Report | Iterable[Finding]) -> Report:
    report = answer if isinstance(answer, Report) else Report("", list(answer))
    if not all(isinstance(finding, Finding) for finding in report.findings):
        raise TypeError("a gate must give back a Report, or Finding objects")
    return report


def _crashed(name: str, error: BaseException) -> Report:
    what = "ran out of time" if isinstance(error, TimeoutError) else f"crashed with {type(error).__name__}"
    finding = unproven(
        Code.GATE_CRASHED,
        f"The gate {name} {what}, so what it checks is unknown.",
        evidence="".join(traceback.format_exception(error)),
        action="Report this to the gate's authors.",
        needs_person=True,
    )
    return Report(f"It {what}.", [finding])


def _guarded(point: EntryPoint) -> Gate:
    """Wrap a plug-in's gate so that it has a time limit and can only add findings to the receipt."""

    def gate(evidence: Evidence) -> Report:
        try:
            report = within(evidence.settings.suite_timeout, lambda: _as_report(point.load()(evidence)))
        except (Exception, SystemExit) as error:
            return _crashed(point.name, error)
        return Report(
            report.reason or f"From {point.value}.", report.findings, report.not_checked, report.ran
        )

    return gate


def _free_name(point: EntryPoint) -> str:
    taken = any(gate.__name__ == point.name for stage in STAGES for gate in stage)
    return f"{point.module}.{point.name}" if taken else point.name


def _merged(findings: Sequence[Finding]) -> list[Finding]:
    """Make one finding of those of one kind that the same `--accept` approves."""
    groups: dict[object, list[Finding]] = defaultdict(list)
    for number, finding in enumerate(findings):
        groups[(finding.severity, finding.code, finding.accept) if finding.accept else number].append(finding)
    merged = []
    for first, *rest in groups.values():
        others = [
            f"{other.path}:{other.line or 1}: {other.message}\n{other.evidence}".rstrip() for other in rest
        ]
        evidence = clip("\n\n".join(filter(None, [first.evidence, *others])), MAX_EVIDENCE)
        merged.append(first.model_copy(update={"evidence": evidence}) if rest else first)
    return merged


def _abridged(findings: Sequence[Finding]) -> tuple[Finding, ...]:
    seen: Counter[tuple[str, Severity]] = Counter()
    kept = []
    for finding in findings:
        seen[finding.code, finding.severity] += 1
        if seen[finding.code, finding.severity] <= MAX_OF_A_KIND:
            kept.append(finding)
    for (code, severity), count in seen.items():
        if count > MAX_OF_A_KIND:
            message = f"{count - MAX_OF_A_KIND} more findings of the kind {code} are not listed."
            person = all(finding.needs_person for finding in findings if finding.code == code)
            kept.append(Finding(severity=severity, code=Code.MORE, message=message, needs_person=person))
    return tuple(kept)
