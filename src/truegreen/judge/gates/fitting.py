"""Not fitted to the tests: the code solves the general case, as far as syntax and probing can tell."""

from __future__ import annotations

from truegreen.judge.evidence import Evidence
from truegreen.judge.outcomes import failure_of, fate
from truegreen.judge.report import Report, failure_details, unproven
from truegreen.judge.suspicions import ASSERTS_NOTHING, as_finding
from truegreen.text import plural


def fitting(evidence: Evidence) -> Report:
    suspicions = [found for found in evidence.suspicions if not found.against_runner]
    gaps: list[str] = []
    broken: list[str] = []
    inputs = 0
    for probing in evidence.probings:
        suspicions += probing.suspicions
        gaps += probing.not_checked
        inputs += probing.inputs
        broken += [probing.problem] if probing.problem and not probing.inputs else []
    findings = [
        as_finding(evidence, found) for found in dict.fromkeys(suspicions) if found.code != ASSERTS_NOTHING
    ]
    for problem in broken:
        message = f"No other input could be tried on the changed code: {problem}."
        action = "Read the change for fitting to the tests. If time ran out, raise probe_time."
        findings.append(unproven("probe-broke", message, action=action, needs_person=True))
    turned = set(evidence.turned_green)
    for test, run in evidence.trials.order_dependent.items():
        if test in turned:
            how = "alone" if len(run.results) == 1 else "in another order"
            message = f"{test} passes in the suite, but {fate(run, test)} {how}."
            action = "Make the answer depend on the input, not on the calls before it."
            details = failure_details(test, failure_of(run, test), action)
            findings.append(unproven("order-dependent", message, **details))
    return Report(
        f"Read the change, reordered the targets and tried {plural(inputs, 'other input')}.", findings, gaps
    )
