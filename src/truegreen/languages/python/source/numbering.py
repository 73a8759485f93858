"""Git ends a line at a line feed alone. Python also ends one at a carriage return, and decodes first."""

from __future__ import annotations

import codecs
import tokenize
from collections.abc import Collection

# These spell any character, a line break too, with other bytes.
_ESCAPING = ("unicode-escape", "raw-unicode-escape", "utf-7", "idna", "punycode")


def encoding_of(content: bytes) -> str:
    """As the parser finds it, which does not mind what else these two lines hold."""
    lines = (line.decode(errors="replace").encode() for line in content.splitlines(keepends=True)[:2])
    return tokenize.detect_encoding(lambda: next(lines, b""))[0].removesuffix("-sig")


def keeps_its_lines(content: bytes, encoding: str) -> bool:
    """Whether the file has the same lines once it is decoded."""
    name = codecs.lookup(encoding).name
    if name == "utf-8":
        return True
    if name in _ESCAPING:
        return False
    lines = [line + b"\n" for line in content.splitlines()]
    decode = codecs.getincrementaldecoder(name)().decode
    return [decode(line).encode() for line in lines] == b"".join(lines).decode(name).encode().splitlines(True)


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
