"""Writes a report of checks as JUnit XML."""

from __future__ import annotations

import io

from junitparser import Error, Failure, JUnitXml, Skipped, TestCase, TestSuite

from truegreen.record.checks import Report, Result, Status
from truegreen.text import printable

_RESULTS = {Status.FAILED: Failure, Status.ERROR: Error, Status.BLOCKED: Skipped}


def render_junit(report: Report) -> bytes:
    suite = TestSuite("truegreen check")
    suite.add_testcases([_case(result) for result in report.results])
    document, written = JUnitXml(), io.BytesIO()
    document.add_testsuite(suite)
    document.write(written, pretty=True)
    return written.getvalue()


def _case(result: Result) -> TestCase:
    case = TestCase(_text(result.name.rpartition(".")[2]), result.file, result.seconds)
    evidence = _text(result.evidence)
    if result.passed:
        case.system_out = evidence
    else:
        problem = _RESULTS[result.status](evidence.partition("\n")[0])
        problem.text = evidence
        case.result = [problem]
    return case


def _text(text: str) -> str:
    """Replace the characters that XML cannot hold: control characters, U+FFFE and U+FFFF."""
    return printable(text).replace("\ufffe", "\ufffd").replace("\uffff", "\ufffd")
