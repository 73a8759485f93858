"""Compare failures, and group tests by the cause of their failure."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable

from truegreen.judge.outcomes import failure_of
from truegreen.languages.results import Cause, Failure, TestRun
from truegreen.text import without_colour

MAX_HEADLINE = 200  # characters, since it goes into a verdict's first line

ERROR_WORD = re.compile(r"error\b|\bfatal\b", re.IGNORECASE)
# What differs between two runs of the same failure: temporary paths, addresses, ids, times and counts.
_VOLATILE = re.compile(r"/tmp/\S+|0x[0-9a-f]+|[0-9a-f-]*\d[0-9a-f-]*", re.IGNORECASE)


def headline(failure: Failure | None) -> str:
    """Return the error in one line, with no full stop."""
    if failure is None:
        return "no error was reported"
    line = without_colour(failure.message).strip().partition("\n")[0].rstrip(".:")
    if failure.kind not in line and failure.kind != failure.cause:
        line = f"{failure.kind}: {line}"
    if not failure.kind and not failure.line and failure.cause is not Cause.TIMEOUT:
        # Only the command's own output says why it ended.
        said = error_line(failure.output)
        line += f": {said}" if said and said not in line else ""
    return line if len(line) <= MAX_HEADLINE else line[:MAX_HEADLINE] + "…"


def error_line(output: str) -> str:
    """Return the first line of a command's output that speaks of an error, or else the last."""
    lines = [line.strip() for line in without_colour(output).splitlines() if line.strip()]
    errors = [line for line in lines if ERROR_WORD.search(line)]
    return (errors or lines[-1:] or [""])[0].rstrip(".")


def cause_key(failure: Failure | None) -> tuple[object, ...]:
    """Return a value that failures with one cause share, in one run or in two."""
    if failure is None:
        return ()
    statement = next((line for line in failure.excerpt.splitlines() if line.startswith(">")), "")
    if failure.cause is Cause.ASSERTION and statement:
        # The values may differ, and an edit above may have moved the line.
        return failure.path, failure.function, re.sub(r"^> *\d+|\s", "", statement)
    return (_VOLATILE.sub("0", headline(failure)),)


def same_error(one: Failure | None, other: Failure | None) -> bool:
    return one is not None and other is not None and cause_key(one) == cause_key(other)


def by_cause(run: TestRun, tests: Iterable[str]) -> list[list[str]]:
    """Group failing tests, and files that do not load, in the order in which they were given."""
    groups = defaultdict(list)
    for test in tests:
        groups[test in run.results, cause_key(failure_of(run, test))].append(test)
    return list(groups.values())
