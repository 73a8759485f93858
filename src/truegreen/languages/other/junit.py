"""Reads JUnit XML in the dialects that runners write."""

from __future__ import annotations

import math
from collections.abc import Callable
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from truegreen.languages.external.tally import Tally
from truegreen.languages.other.naming import Naming
from truegreen.languages.results import Cause, Failure, Outcome, TestResult
from truegreen.text import clip

_OUTCOMES = {"failure": Outcome.FAILED, "error": Outcome.ERROR, "skipped": Outcome.SKIPPED}


def read_junit(report: bytes, naming: Naming, tally: Tally, relative: Callable[[str], str]) -> None:
    """Add a report's results to the tally. Raise ValueError if it is cut short, or is not XML."""
    try:
        root = ElementTree.fromstring(report)
    except (ElementTree.ParseError, LookupError) as error:
        raise ValueError(str(error)) from None
    for suite in root.iter():
        for case in suite.iterfind("testcase"):
            file = relative(case.get("file") or suite.get("file") or "")
            _read_case(case, case.get("classname") or suite.get("name") or "", file, naming, tally)


def _read_case(case: Element, group: str, file: str, naming: Naming, tally: Tally) -> None:
    name = case.get("name") or "unnamed"
    mark = next((found for tag in _OUTCOMES if (found := case.find(tag)) is not None), None)
    if mark is not None and mark.get("message") == "collection failure":  # pytest's file that did not load
        tally.load_errors[naming.place(name)[0]] = _failure(mark)
        return
    path, names = naming.place(group, file)
    outcome = Outcome.PASSED if mark is None else _OUTCOMES[mark.tag]
    if case.get("status") in ("notrun", "disabled", "skipped") and outcome is Outcome.PASSED:
        outcome = Outcome.SKIPPED
    result = TestResult(
        id=naming.unique(path, [*names, name]),
        outcome=outcome,
        seconds=_seconds(case.get("time", "")),
        failure=_failure(mark) if mark is not None and outcome.red else None,
        reason=mark.get("message", "") if mark is not None and not outcome.red else "",
    )
    tally.record(result)


def _failure(mark: Element) -> Failure:
    text = (mark.text or "").strip()
    return Failure(
        cause=Cause.ASSERTION if mark.tag == "failure" else Cause.EXCEPTION,
        kind=mark.get("type", ""),
        message=clip(mark.get("message") or text.partition("\n")[0] or "The test failed.", 2000),
        output=clip(text, 4000),
    )


def _seconds(text: str) -> float:
    try:
        seconds = float(text)
    except ValueError:
        return 0.0
    return seconds if math.isfinite(seconds) else 0.0
