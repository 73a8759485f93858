"""Turns the TAP of AVA and of node-tap into results that have a file and a title."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence

from truegreen.languages.external.session import Session
from truegreen.languages.javascript.failures import Thrown, explain
from truegreen.languages.other.naming import Naming
from truegreen.languages.other.tap import Point
from truegreen.languages.paths import join
from truegreen.languages.results import Failure, TestResult

_SEPARATOR = " \u203a "  # AVA's, between the parts of a file's path and a title
_IMPORTS_AVA = re.compile(rb"""["']ava["']""")
_AVA_CRASH = re.compile(r"(\S+) exited (with a non-zero exit code|due to)|No tests found in ([^\s,]+)")


def tap_arguments(runner: str, arguments: Sequence[str], version: str) -> list[str]:
    """Make the runner go once to the end, print TAP, and apply no coverage floor."""
    dropped = (
        r"--(watch|fail-fast|bail|update-snapshots|snapshot|verbose|tap|100|(check-)?cov(erage)?)|-[wubvt]"
    )
    kept = [word for word in arguments if not re.fullmatch(dropped, word)]
    if runner == "ava":
        return [*kept, "--tap", "--no-fail-fast"]
    major = re.match(r"\d+", version)
    if major and int(major[0]) >= 18:
        return [*kept, "--reporter=tap", "--no-bail", "--disable-coverage", "--allow-empty-coverage"]
    return [*kept, "--reporter=tap", "--no-bail", "--no-coverage", "--no-check-coverage"]


class TapResults:
    def __init__(self, session: Session, folder: str, is_test: Callable[[str], bool]) -> None:
        self._session, self._folder, self._is_test = session, folder, is_test
        self._naming = Naming(folder, session.files)

    def read_ava(self, points: Sequence[Point]) -> None:
        """Record AVA's results. It puts a shortened path before each title, unless there is only one file."""
        session = self._session
        code = [path for path in sorted(session.files) if re.search(r"\.[cm]?[jt]sx?$", path)]
        files = [path for path in code if self._is_test(path) and _IMPORTS_AVA.search(session.read(path))]
        thrown: Point | None = None
        for point in points:
            title = point.names[-1]
            if point.outcome.red and (crash := _AVA_CRASH.match(title)):
                path = join(self._folder, crash[1] or crash[3])
                session.tally.fail_files([path], self._failure(thrown or point, loading=True))
                thrown = None
            elif point.outcome.red and re.match(r"\w*Error( \[\w+\])?: ", title):
                thrown = point  # the next line names its file
            else:
                path, title = self._place(title, files)
                self._record(path, [title], point)
        if thrown:
            self._record(self._naming.unplaced, thrown.names, thrown)

    def read_node_tap(self, points: Sequence[Point]) -> None:
        """Record node-tap's results. Each file is a test of tests; assertions count towards their test."""
        inner: list[Point] = []
        for point in points:
            if point.depth:
                inner.append(point)
                continue
            path = join(self._folder, point.names[0])
            tests = [each for each in inner if each.has_parts or (each.depth == 4 and not each.outcome.green)]
            for test in tests:
                failed = (p for p in inner if p.outcome.red and p.names[: len(test.names)] == test.names)
                self._record(path, test.names[1:], test, next(failed, test))
            if point.outcome.red and not any(test.outcome.red for test in tests):
                self._session.tally.fail_files([path], self._failure(point, loading=True))
            elif inner and not tests:
                self._record(path, ["assertions"], point)
            inner = []

    def _place(self, title: str, files: Sequence[str]) -> tuple[str, str]:
        parts = title.split(_SEPARATOR)
        for length in range(len(parts) - 1, 0, -1):
            named = [path for path in files if _shortened(path)[-length:] == parts[:length]]
            if named:
                return min(named, key=len), _SEPARATOR.join(parts[length:])
        holding = [path for path in files if title.encode(errors="replace") in self._session.read(path)]
        likeliest = holding or files
        return likeliest[0] if len(likeliest) == 1 else self._naming.unplaced, title

    def _record(self, path: str, names: Sequence[str], point: Point, cause: Point | None = None) -> None:
        failure = self._failure(cause or point) if point.outcome.red else None
        test = self._naming.unique(path, names)
        self._session.tally.record(
            TestResult(id=test, outcome=point.outcome, failure=failure, reason=point.reason)
        )

    def _failure(self, point: Point, loading: bool = False) -> Failure:
        notes = "\n".join(note.strip() for note in point.notes)
        # A file that does not load leaves its error on stderr, outside the TAP.
        text = self._session.output if loading and not re.search(r"\w*Error: ", notes) else notes
        if error := re.search(r"\b(\w*Error)(?: \[\w+\])?: (.*)", text):
            thrown = Thrown(name=error[1], message=error[2], stack=text)
        else:
            kind = re.search(r"^(?:name|type): (\w+)", notes, re.MULTILINE)
            thrown = Thrown(name=kind[1] if kind else "AssertionError", message=point.names[-1], stack=text)
        return explain(thrown, self._session, self._is_test, loading)


def _shortened(path: str) -> list[str]:
    stem = re.sub(r"\.(spec|test)(?=\.)|test-|\.\w+$", "", path)
    return [part for part in stem.split("/") if part != "__tests__"]
