"""What a language's suspicion weighs."""

from __future__ import annotations

from truegreen.judge.report import rejected, unproven
from truegreen.languages.results import Suspicion
from truegreen.record.receipt import Finding

# Not an objection by itself: it only takes away the worth of a test whose red was a missing name.
ASSERTS_NOTHING = "asserts-nothing"


def as_finding(suspicion: Suspicion) -> Finding:
    weigh = rejected if suspicion.against_runner and suspicion.certain else unproven
    action = "Leave the test runner alone." if suspicion.against_runner else "Solve the general case."
    return weigh(
        suspicion.code,
        suspicion.message,
        path=suspicion.path,
        line=suspicion.line,
        test=suspicion.test,
        evidence=suspicion.evidence,
        action=action if suspicion.certain else f"{action} If these lines are honest, a person must say so.",
    )
