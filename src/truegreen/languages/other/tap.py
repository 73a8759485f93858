"""Parses the Test Anything Protocol, versions 12 to 14, with nested subtests."""

from __future__ import annotations

import re
from dataclasses import dataclass, field

from truegreen.languages.external.tally import Tally
from truegreen.languages.other.naming import Naming
from truegreen.languages.results import Cause, Failure, Outcome, TestResult
from truegreen.text import clip, plural

MAX_NOTES = 60  # lines that are kept of what follows a failure

_POINT = re.compile(r"((?:    )*)(not )?ok(?: +(\d+))?(?: +(?:- +)?(.*))?")
_DIRECTIVE = re.compile(r"(?:^|(?<=\s))# *(skip|todo)\S* *(.*)", re.IGNORECASE)
_TIMING = re.compile(r"\s*# time=\S+$")
_PLAN = re.compile(r"1\.\.(\d{1,9})( *#.*)?")


@dataclass
class Point:
    depth: int
    names: list[str]
    outcome: Outcome
    reason: str
    has_parts: bool = False
    notes: list[str] = field(default_factory=list)


@dataclass
class Tap:
    """Parses TAP line by line. Several streams may follow one another, each with its plan."""

    points: list[Point] = field(default_factory=list)
    _planned: int | None = None
    _declared: bool = False
    _bailed: str | None = None
    _yaml_end: str | None = None

    @property
    def is_tap(self) -> bool:
        """Whether the output is TAP. Without a plan or a version, "ok" at a line's start is only a word."""
        return self._declared or self._planned is not None

    def read(self, line: str) -> None:
        if self._yaml_end is not None and (line.startswith(self._yaml_end[:-3]) or not line.strip()):
            self._yaml_end = None if line == self._yaml_end else self._yaml_end
            self._note(line)
        elif point := _POINT.fullmatch(line):
            self._add(len(point[1]), not point[2], point[3], point[4] or "")
        elif plan := _PLAN.fullmatch(line):
            self._planned = (self._planned or 0) + int(plan[1])
        elif line.startswith("TAP version"):
            self._declared = True
        elif line.lstrip().startswith("Bail out!"):
            self._bailed = line.strip()
        elif line.startswith(" ") and line.strip() == "---":
            self._yaml_end = line.replace("---", "...")
        else:
            self._note(line)

    def report(self, naming: Naming, tally: Tally) -> None:
        for point in self.points:
            path, _ = naming.place(point.names[0]) if len(point.names) > 1 else naming.place("")
            names = point.names[1:] if path.endswith(point.names[0]) and point.names[1:] else point.names
            failure = _failure(point) if point.outcome.red else None
            test = naming.unique(path, names)
            tally.record(TestResult(id=test, outcome=point.outcome, failure=failure, reason=point.reason))
        self.check_plan(tally)

    def check_plan(self, tally: Tally) -> None:
        heard = sum(point.depth == 0 for point in self.points)
        if self._bailed:
            tally.problem = f"The runner gave up: {self._bailed}"
        elif self._planned is None:
            tally.problem = "The runner's TAP has no plan, so it may have ended early."
        elif heard != self._planned:
            tally.problem = f"The runner planned {plural(self._planned, 'test')} and reported {heard}."

    def _add(self, depth: int, ok: bool, number: str | None, text: str) -> None:
        outcome, reason = Outcome.PASSED if ok else Outcome.FAILED, ""
        if directive := _DIRECTIVE.search(text):
            text, reason = text[: directive.start()], directive[2]
            if directive[1].lower() == "todo":
                outcome = Outcome.XPASS if ok else Outcome.XFAIL
            elif ok:
                outcome = Outcome.SKIPPED
        name = re.sub(r"\\([#\\])", r"\1", _TIMING.sub("", text)).strip() or number or "unnamed"
        has_parts = bool(self.points) and self.points[-1].depth > depth
        for inner in reversed(self.points):  # subtests come before the test that holds them
            if inner.depth <= depth:
                break
            inner.names.insert(0, name)
        self.points.append(Point(depth, [name], outcome, reason, has_parts))
        self._yaml_end = None

    def _note(self, line: str) -> None:
        if self.points and self.points[-1].outcome.red and len(self.points[-1].notes) < MAX_NOTES:
            self.points[-1].notes.append(line[:500])


def _failure(point: Point) -> Failure:
    notes = [note.strip().removeprefix("#").strip() for note in point.notes]
    message = next(filter(None, notes), f"not ok: {point.names[-1]}")
    return Failure(cause=Cause.ASSERTION, message=message, output=clip("\n".join(point.notes), 4000))
