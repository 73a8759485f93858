"""Writes a report of checks as JUnit XML."""

from __future__ import annotations

from xml.etree import ElementTree

from truegreen.record.checks import Report, Status
from truegreen.text import printable

_ELEMENTS = {Status.FAILED: "failure", Status.ERROR: "error", Status.BLOCKED: "skipped"}


def render_junit(report: Report) -> bytes:
    root = ElementTree.Element("testsuites")
    suite = ElementTree.SubElement(
        root,
        "testsuite",
        name="truegreen check",
        tests=str(len(report.results)),
        failures=str(len(report.having(Status.FAILED))),
        errors=str(len(report.having(Status.ERROR))),
        skipped=str(len(report.having(Status.BLOCKED))),
        time=f"{sum(result.seconds for result in report.results):.3f}",
    )
    for result in report.results:
        name = _text(result.name.rpartition(".")[2])
        case = ElementTree.SubElement(
            suite, "testcase", classname=result.file, name=name, time=str(result.seconds)
        )
        evidence = _text(result.evidence)
        if result.passed:
            ElementTree.SubElement(case, "system-out").text = evidence
        else:
            ElementTree.SubElement(
                case, _ELEMENTS[result.status], message=evidence.partition("\n")[0]
            ).text = evidence
    ElementTree.indent(root)
    document: bytes = ElementTree.tostring(root, encoding="utf-8", xml_declaration=True)
    return document


def _text(text: str) -> str:
    """Replace the characters that XML cannot hold: control characters, U+FFFE and U+FFFF."""
    return printable(text).replace("\ufffe", "\ufffd").replace("\uffff", "\ufffd")
