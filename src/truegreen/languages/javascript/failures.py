"""Turns the errors of JavaScript's runners and compilers into failures."""

from __future__ import annotations

import re
from collections.abc import Callable

from pydantic import BaseModel

from truegreen.languages.external.failures import INSTALL
from truegreen.languages.external.session import Session
from truegreen.languages.results import Cause, Failure
from truegreen.text import clip, without_colour

# As in a stack (file:line), from tsc (file(line) or from Babel (file: message (line:).
_PLACE = re.compile(
    r"(?:^|(?<=[\s(]))(?=(?:file://)?(/[^:()\n]+|[\w.][^\s:()]*)(?::|\(|: [^\n]{0,300}\()(\d{1,9})[:,)\n])"
)
_HEADLINE = re.compile(r"^(?: Exception during run: )?(\w*Error)(?: \[\w+\])?: (.*)", re.MULTILINE)
_NO_MODULE = re.compile(
    r"""(?:Cannot find (?:module|package)|Failed to (?:load url|resolve import)"""
    r"""|Could not locate module) ['"]?([^'"\s]+)"""
)
_LACKING = re.compile(
    r"is not a (function|constructor)|does not provide an export named|Named export .* not found"
    r"|\bTS(2305|2307|2339|2551|2554|2614|2724)\b"
)
_UNPARSED = re.compile(
    r"SyntaxError|Transform failed|Parse fail|invalid JS syntax|PARSE_ERROR|Expression expected|\bTS\d{4,5}\b"
)


class Thrown(BaseModel):
    name: str | None = None
    message: str | None = None
    stack: str | None = None
    expected: str | None = None
    actual: str | None = None


def explain(
    thrown: Thrown, session: Session, is_test: Callable[[str], bool], loading: bool = False
) -> Failure:
    stack = without_colour(thrown.stack or "")
    headline = _HEADLINE.search(stack)
    name = thrown.name or (headline[1] if headline else "")
    message = without_colour(thrown.message or (headline[2] if headline else stack.strip()[:500])).strip()
    path, line = _place(f"{stack}\n{message}\n", session)
    cause = _cause(name, message, in_test=path is None or is_test(path), loading=loading)
    return Failure(
        cause=cause,
        kind=name,
        message=clip(message, 2000) or "The test failed.",
        path=path,
        line=line,
        expected=thrown.expected,
        actual=thrown.actual,
        output=clip(
            "\n".join(line for line in stack.split("\n") if not _is_foreign_frame(line)).strip(), 4000
        ),
        remedy=INSTALL if cause is Cause.ENVIRONMENT else "",
    )


def _place(text: str, session: Session) -> tuple[str | None, int | None]:
    for found in _PLACE.finditer(text):
        if (path := session.relative(found[1], session.project.root)) in session.files:
            return path, int(found[2])
    return None, None


def _cause(name: str, message: str, in_test: bool, loading: bool) -> Cause:
    if missing := _NO_MODULE.search(message):
        ours = missing[1].startswith((".", "/", "@/", "~/", "#")) and "node_modules" not in missing[1]
        return Cause.MISSING_SYMBOL if ours else Cause.ENVIRONMENT
    if "AssertionError" in name or re.match(r"(expect|assert)[.(]|Snapshot", message):
        return Cause.ASSERTION
    if re.fullmatch(r"not (yet )?implemented\.?", message, re.IGNORECASE):
        return Cause.MISSING_SYMBOL
    if in_test and _LACKING.search(message):
        slip = re.match(r"[\w.(), ]*\b(expect|assert)\b[\w.(), ]* is not a function", message)
        return Cause.BROKEN_TEST if slip else Cause.MISSING_SYMBOL
    if loading and _UNPARSED.search(f"{name} {message}"):
        return Cause.BROKEN_TEST if in_test else Cause.BUILD
    mistyped = in_test and (name == "ReferenceError" or "Invalid Chai property" in message)
    return Cause.BROKEN_TEST if mistyped else Cause.EXCEPTION


def _is_foreign_frame(line: str) -> bool:
    return line.lstrip().startswith("at ") and bool(
        re.search(r"node_modules|node:|<anonymous>\)|/opt/truegreen/", line)
    )
