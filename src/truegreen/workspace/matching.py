"""Finding the text that an edit means, even with the wrong indentation. All text here has LF endings."""

from __future__ import annotations

import difflib
import itertools
from collections import Counter
from typing import NamedTuple

from truegreen.text import clip

TAB_WIDTHS = (4, 8, 2, 3, 1)
SCALES = (1, 2, 0.5)  # two spaces a level against four, either way
MAX_SHOWN_LINES = 30
MAX_SHOWN_WIDTH = 200


class Match(NamedTuple):
    start: int
    end: int
    replacement: str


def find_exact(text: str, old: str, new: str, limit: int) -> list[Match]:
    """Overlapping matches count too."""
    matches: list[Match] = []
    start = text.find(old)
    while start >= 0 and len(matches) < limit:
        matches.append(Match(start, start + len(old), new))
        start = text.find(old, start + 1)
    if len(matches) == 1 and "\n" in new.rstrip("\n"):
        # Lines quoted with too little indentation match from the middle of the file's indentation.
        skipped = text[text.rfind("\n", 0, matches[0].start) + 1 : matches[0].start]
        if skipped.isspace() and _indentation(old) and "\n" not in old.rstrip("\n"):
            shifted = find_reindented(text, old, new)
            return [match for match in shifted if match.start == matches[0].start - len(skipped)] or matches
    return matches


def find_reindented(text: str, old: str, new: str) -> list[Match]:
    """Runs of whole lines that equal `old` but for one change of indentation, which `new` gets too."""
    lines, wanted = text.split("\n"), old.removesuffix("\n").split("\n")
    bare, wanted_bare = [line.strip() for line in lines], [line.strip() for line in wanted]
    if not any(wanted_bare):
        return []
    tabs = _prefers_tabs(lines)
    matches, start = [], 0
    for index, line in enumerate(lines):
        if bare[index] == wanted_bare[0] and bare[index : index + len(wanted)] == wanted_bare:
            found = lines[index : index + len(wanted)]
            if (replacement := _reindent(new, wanted, found, tabs)) is not None:
                end = start + len("\n".join(found)) + old.endswith("\n")
                matches.append(Match(start, min(end, len(text)), replacement))
        start += len(line) + 1
    return matches


def closest_lines(text: str, old: str) -> str:
    lines, wanted = text.split("\n"), old.strip("\n").split("\n")
    bare = [line.strip()[:MAX_SHOWN_WIDTH] for line in lines]
    offsets = {line.strip(): offset for offset, line in enumerate(wanted) if len(line.strip()) > 3}
    # Each line that is in the file votes for where the passage would start.
    votes = Counter(index - offsets[line] for index, line in enumerate(bare) if line in offsets)
    if not votes:
        longest = max(offsets, key=len, default=old.strip())
        similar = difflib.get_close_matches(longest[:MAX_SHOWN_WIDTH], dict.fromkeys(bare), n=1, cutoff=0.4)
        votes.update(bare.index(line) - offsets.get(longest, 0) for line in similar)
    if not votes:
        return "Nothing in it is close; read the file again."
    first = max(0, votes.most_common(1)[0][0])
    shown = enumerate(lines[first : first + min(len(wanted), MAX_SHOWN_LINES)], first + 1)
    return "The closest lines are:\n" + "\n".join(f"{n}: {clip(line, MAX_SHOWN_WIDTH)}" for n, line in shown)


def _indentation(line: str) -> str:
    return line[: len(line) - len(line.lstrip(" \t"))]


def _columns(line: str, tab_width: int, scale: float = 1) -> int:
    return int(len(_indentation(line).expandtabs(tab_width)) * scale)


def _prefers_tabs(lines: list[str]) -> bool:
    starts = Counter(line[:1] for line in lines)
    return starts["\t"] > starts[" "]


def _reindent(new: str, wanted: list[str], found: list[str], tabs: bool) -> str | None:
    """`new` as the file would indent it. None if the lines found nest differently from those wanted."""
    pairs = [(_indentation(a), _indentation(b)) for a, b in zip(wanted, found, strict=True) if a.strip()]
    if any(theirs for _, theirs in pairs):
        tabs = any("\t" in theirs for _, theirs in pairs)
    fits = [
        (scale, width, shifts.pop())
        for scale, width in itertools.product(SCALES, TAB_WIDTHS)
        if len(shifts := {_columns(theirs, width) - _columns(ours, width, scale) for ours, theirs in pairs})
        == 1
    ]
    if not fits:
        return None
    scale, width, shift = min(fits, key=lambda fit: (fit[0] != 1, fit[2] != 0))
    untouched = dict(zip(wanted, found, strict=True))
    result = []
    for line in new.split("\n"):
        columns = _columns(line, width, scale) + shift
        if not line.strip():
            result.append(line)
        elif line in untouched:
            result.append(untouched[line])
        elif columns < 0:
            return None
        else:
            indentation = "\t" * (columns // width) + " " * (columns % width) if tabs else " " * columns
            result.append(indentation + line.lstrip(" \t"))
    return "\n".join(result)
