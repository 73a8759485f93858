"""Read a batch file: JSON Lines, indented objects one after another, or one JSON array."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from truegreen.errors import UsageError
from truegreen.text import read_user_file

MAX_FILE_BYTES = 256 << 20  # SWE-bench's records hold whole patches and test lists
FORM = 'Write one JSON object a line, such as {"id": "a", "repo": "path", "task": "What to do"}.'

# Spaces that editors and web pages leave, the marks of files that were joined, and comments.
_FILLER = re.compile(r"(?:[\s,\ufeff\u200b\x1a]|(?:#|//).*)*")


def read_records(path: Path) -> Iterator[tuple[str, dict[str, Any]]]:
    """Yield each record's place in the file, and the record."""
    text = read_user_file(path, MAX_FILE_BYTES)
    at = _skip(text, 0)
    in_array = text.startswith("[", at)
    line, counted, at = 1, 0, at + in_array
    while (at := _skip(text, at)) < len(text):
        if in_array and text[at] == "]":
            in_array, at = False, at + 1
            continue
        line, counted = line + text.count("\n", counted, at), at
        place = f"{path}, line {line}"
        record, at = _decode(text, at, place)
        yield place, record
    if in_array:
        raise UsageError(f"{path} ends before its closing `]`.", "Check that the file is whole.")


def _skip(text: str, at: int) -> int:
    filler = _FILLER.match(text, at)
    assert filler
    return filler.end()


def _decode(text: str, at: int, place: str) -> tuple[dict[str, Any], int]:
    try:
        record, end = json.JSONDecoder(object_pairs_hook=_without_repeats).raw_decode(text, at)
    except json.JSONDecodeError as error:
        where = f"line {error.lineno}, column {error.colno}"
        cause = f"{error.msg.removesuffix(' at')} at {where}"
        raise UsageError(f"{place}: this is not valid JSON: {cause}.", FORM) from None
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{place}: {error}.", FORM) from None
    if not isinstance(record, dict):
        raise UsageError(f"{place}: this is not a JSON object.", FORM)
    return record, end


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    record: dict[str, Any] = {}
    for written, value in pairs:
        if (key := written.strip()) in record:
            raise ValueError(f"`{key}` is given twice")
        record[key] = value
    return record
