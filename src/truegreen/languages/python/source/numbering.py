"""Git ends a line at a line feed alone. Python also ends one at a carriage return, and decodes first."""

from __future__ import annotations

import codecs
import tokenize
from collections.abc import Collection


def encoding_of(content: bytes) -> str:
    """Raises SyntaxError for one that Python would refuse."""
    lines = iter(content.splitlines(keepends=True)[:2])
    return tokenize.detect_encoding(lambda: next(lines, b""))[0].removesuffix("-sig")


def line_moving_encoding(content: bytes) -> str | None:
    """The file's encoding, if it spells line breaks with other bytes or hides them, as UTF-7 can."""
    try:
        encoding = encoding_of(content)
    except SyntaxError:
        return None
    if codecs.lookup(encoding).name == "utf-8":
        return None
    try:
        apart = [line.decode(encoding).encode() for line in content.splitlines(keepends=True)]
        return None if apart == content.decode(encoding).encode().splitlines(keepends=True) else encoding
    except (LookupError, ValueError):
        return encoding


def as_python_counts(content: bytes, lines: Collection[int]) -> set[int]:
    """The parser's numbers for these lines of git's."""
    if content.count(b"\r") == content.count(b"\r\n"):
        return set(lines)
    found, in_git = set(), 1
    for number, line in enumerate(content.splitlines(keepends=True), start=1):
        if in_git in lines:
            found.add(number)
        in_git += line.endswith(b"\n")
    return found
