"""Tell an author how to make a skipped test run."""

from __future__ import annotations

from truegreen.judge.evidence import Evidence
from truegreen.languages.results import TestResult


def reason_for_skip(result: TestResult) -> str:
    """Return the first line of the author's reason, without the words that pytest puts in for none."""
    reason = result.reason.partition("\n")[0].rstrip(".")
    return "" if reason in ("Skipped", "unconditional skip") else reason


def advice_for_skip(evidence: Evidence, test: str) -> str:
    """Name the test's place, and the tools that it ran with if the skip gives no reason."""
    excerpt = evidence.suite.language_for(test).test_source(evidence.change.head, test)
    place = f"{excerpt.path}:{excerpt.line}" if excerpt else test
    if reason_for_skip(evidence.runs.head.results[test]):
        return f"Supply what the reason asks for, or remove the mark that applies to {place}."
    tools = ", ".join(f"{name} {value}" for name, value in evidence.suite.environment.items())
    return (
        f"Find the skip that applies to {place}, and remove it or meet its condition. It ran with: {tools}."
    )
