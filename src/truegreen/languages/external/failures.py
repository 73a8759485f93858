"""Turns the messages of runners and compilers into failures that a reader can act on."""

from __future__ import annotations

import re
from collections.abc import Sequence

from truegreen.languages.base import Symbol
from truegreen.languages.results import Cause, Failure
from truegreen.text import clip

EXCERPT_LINES = 8  # on each side of the failing one

_SANDBOX_FAULTS = (
    (
        r"ENETUNREACH|EAI_AGAIN|ENOTFOUND|ECONNREFUSED|[Nn]etwork is unreachable|[Cc]onnection refused"
        r"|dial (tcp|udp)|failed to lookup address",
        "If the test needs a service outside the sandbox, set `network = true` in your own configuration.",
        "network",
    ),
    (
        r"EROFS|[Rr]ead-only file system",
        "Tests may write only to the repository, HOME and /tmp; installed dependencies are read-only.",
        "",
    ),
)
INSTALL = "Install the project's dependencies, or declare a `setup` command that does."


def with_remedy(failure: Failure) -> Failure:
    for pattern, remedy, setting in _SANDBOX_FAULTS:
        if failure.cause in (Cause.EXCEPTION, Cause.ASSERTION) and re.search(pattern, failure.message):
            # An assertion may be about just such an error, so it keeps its cause.
            ours = (
                {"cause": Cause.ENVIRONMENT, "setting": setting} if failure.cause is Cause.EXCEPTION else {}
            )
            return failure.model_copy(update={"remedy": remedy, **ours})
    return failure


def with_excerpt(failure: Failure, content: bytes, symbols: Sequence[Symbol]) -> Failure:
    lines = content.decode(errors="replace").split("\n")
    if not failure.line or failure.line > len(lines):
        return failure
    holding = [symbol for symbol in symbols if symbol.first_line <= failure.line <= symbol.last_line]
    first, last = (holding[-1].first_line, holding[-1].last_line) if holding else (1, len(lines))
    excerpt = "\n".join(
        f"{'>' if number == failure.line else ' '} {number:4} {lines[number - 1][:200]}".rstrip()
        for number in range(
            max(first, failure.line - EXCERPT_LINES), min(last, failure.line + EXCERPT_LINES) + 1
        )
    )
    return failure.model_copy(update={"excerpt": excerpt, "function": holding[-1].name if holding else None})


def build_failure(diagnostics: Sequence[Failure], test_file: str) -> Failure:
    """Pick the diagnostic that best says why a test file was not built. A missing name ranks last."""
    gravity = [Cause.ENVIRONMENT, Cause.BUILD, Cause.BROKEN_TEST, Cause.EXCEPTION, Cause.MISSING_SYMBOL]
    chosen = min(diagnostics, key=lambda found: (gravity.index(found.cause), found.path != test_file))
    everything = "\n".join(dict.fromkeys(found.output for found in diagnostics))
    remedy = INSTALL if chosen.cause is Cause.ENVIRONMENT else ""
    return chosen.model_copy(update={"output": clip(everything, 4000), "remedy": remedy})
