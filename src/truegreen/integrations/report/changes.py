"""Turn a diff into rows, each with its coverage and findings."""

from __future__ import annotations

import re
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Literal

from truegreen.integrations import digest
from truegreen.record.receipt import Finding, Receipt
from truegreen.workspace.git import unquote

# A browser is slow with many more table rows than this.
MAX_ROWS = 2000

_HUNK = re.compile(r"@@ -(\d+)(?:,\d+)? \+(\d+)(?:,\d+)? @@")
_FILE = re.compile(r"^diff --git (.*)\n", re.MULTILINE)


@dataclass(frozen=True)
class Row:
    kind: Literal["added", "removed", "same", "gap"]
    text: str
    old: int | None = None
    new: int | None = None
    covered: bool | None = None  # None: not measured, or not a statement
    findings: tuple[Finding, ...] = ()


@dataclass
class ChangedFile:
    path: str
    rows: list[Row] = field(default_factory=list)
    left_out: int = 0
    added: int = 0
    removed: int = 0


def changed_files(diff: str, receipt: Receipt | None) -> list[ChangedFile]:
    sections = _FILE.split(diff)[1:]
    return [
        _file(_path(names), body, receipt) for names, body in zip(sections[::2], sections[1::2], strict=True)
    ]


def _path(names: str) -> str:
    """Return the path in a diff header, which names it twice since renames are not detected."""
    name = names[len(names) // 2 + 1 :]
    return unquote(name.encode()).decode(errors="replace").removeprefix("b/")


def _file(path: str, body: str, receipt: Receipt | None) -> ChangedFile:
    coverage, findings = _margin(path, receipt)
    rows: list[Row] = []
    old = new = 0
    for line in body.split("\n"):
        sign, text = line[:1], line[1:].removesuffix("\r")
        if hunk := _HUNK.match(line):
            old, new = int(hunk[1]), int(hunk[2])
            rows.append(Row("gap", line))
        elif rows and sign == "-":
            rows.append(Row("removed", text, old=old))
            old += 1
        elif rows and sign in ("+", " "):
            same = sign == " "
            rows.append(
                Row(
                    "same" if same else "added",
                    text,
                    old if same else None,
                    new,
                    coverage.get(new),
                    tuple(findings[new]),
                )
            )
            old, new = old + same, new + 1
    kinds = [row.kind for row in rows]
    return ChangedFile(
        path, rows[:MAX_ROWS], max(len(rows) - MAX_ROWS, 0), kinds.count("added"), kinds.count("removed")
    )


def _margin(path: str, receipt: Receipt | None) -> tuple[dict[int, bool], dict[int, list[Finding]]]:
    findings: dict[int, list[Finding]] = defaultdict(list)
    if receipt is None:
        return {}, findings
    for finding in digest.to_look_at(receipt):
        if finding.path == path and finding.line:
            findings[finding.line].append(finding)
    covered = dict.fromkeys(receipt.strength.covered.get(path, ()), True)
    return covered | dict.fromkeys(receipt.strength.uncovered.get(path, ()), False), findings
