"""Reads JUnit XML in the dialects that runners write."""

from __future__ import annotations

import math
from collections.abc import Callable
from xml.etree import ElementTree

import junitparser
from junitparser.junitparser import FinalResult

from truegreen.languages.external.tally import Tally
from truegreen.languages.other.naming import Naming
from truegreen.languages.results import Cause, Failure, Outcome, TestResult
from truegreen.text import clip

# The gravest first, for a case that has several.
_OUTCOMES = {
    junitparser.Failure: Outcome.FAILED,
    junitparser.Error: Outcome.ERROR,
    junitparser.Skipped: Outcome.SKIPPED,
}


class _Suite(junitparser.TestSuite):
    file = junitparser.Attr()


class _Case(junitparser.TestCase):
    file = junitparser.Attr()
    status = junitparser.Attr()


def read_junit(report: bytes, naming: Naming, tally: Tally, relative: Callable[[str], str]) -> None:
    """Add a report's results to the tally. Raise ValueError if it is cut short, or is not XML."""
    try:
        root = ElementTree.fromstring(report)
    except (ElementTree.ParseError, LookupError) as error:
        raise ValueError(str(error)) from None
    # Any element may hold cases. junitparser's own walk would miss those outside a <testsuite>.
    for suite in map(_Suite.fromelem, root.iter()):
        for case in suite.iterchildren(_Case):
            file = relative(case.file or suite.file or "")
            _read_case(case, case.classname or suite.name or "", file, naming, tally)


def _read_case(case: _Case, group: str, file: str, naming: Naming, tally: Tally) -> None:
    name = case.name or "unnamed"
    mark = next(filter(None, map(case.child, _OUTCOMES)), None)
    if mark and mark.message == "collection failure":  # pytest's file that did not load
        tally.load_errors[naming.place(name)[0]] = _failure(mark)
        return
    path, names = naming.place(group, file)
    outcome = _OUTCOMES[type(mark)] if mark else Outcome.PASSED
    if case.status in ("notrun", "disabled", "skipped") and outcome is Outcome.PASSED:
        outcome = Outcome.SKIPPED
    result = TestResult(
        id=naming.unique(path, [*names, name]),
        outcome=outcome,
        seconds=_seconds(case),
        failure=_failure(mark) if mark and outcome.red else None,
        reason=(mark.message or "") if mark and not outcome.red else "",
    )
    tally.record(result)


def _failure(mark: FinalResult) -> Failure:
    text = (mark.text or "").strip()
    return Failure(
        cause=Cause.ASSERTION if isinstance(mark, junitparser.Failure) else Cause.EXCEPTION,
        kind=mark.type or "",
        message=clip(mark.message or text.partition("\n")[0] or "The test failed.", 2000),
        output=clip(text, 4000),
    )


def _seconds(case: _Case) -> float:
    try:
        seconds = case.time or 0.0
    except ValueError:
        return 0.0
    return seconds if math.isfinite(seconds) else 0.0
