"""Find a one-line fault in a commit's source that its plain suite notices."""

from __future__ import annotations

import itertools
import random
import re
from collections.abc import Iterable, Iterator

from pydantic import BaseModel

from benchmarks.history.labels import split_rust
from benchmarks.history.plain import Edits, PlainCheckout
from benchmarks.history.repository import Commit, git, is_source, paths

TRIES = 10
TRIES_FOR_NARROW = 4  # after so many, a fault that breaks much will do
NARROW_SHARE = 0.1
STATEMENT = re.compile(r"\s*(\} *)?(else )?(if|elif|while|return)\b|\s*(let |const |var )?[\w.]+ :?= ")
PAIRS = (
    *((" == ", " != "), (" === ", " !== "), (" < ", " >= "), (" > ", " <= "), (" + ", " - ")),
    *(
        (" && ", " || "),
        (" and ", " or "),
        (" is None", " is not None"),
        (" True", " False"),
        (" true", " false"),
    ),
)
SWAPS = (*PAIRS, *((new, old) for old, new in PAIRS), ("if not ", "if "), ("if (!", "if ("), ("if !", "if "))


class Fault(BaseModel):
    path: str
    line: int
    text: str  # the line with the fault in it
    noticed_by: list[str] = []

    def edits(self, commit: Commit) -> Edits:
        lines = git(commit.clone, "show", f"{commit.id}:{self.path}").split("\n")
        lines[self.line - 1] = self.text
        return {self.path: "\n".join(lines)}


def find_fault(commit: Commit, plain: PlainCheckout) -> Fault | None:
    """Try faults in a seeded order. One that breaks few tests is the hardest to see, so it is preferred."""
    head = plain.run(commit.id)
    noticed: list[Fault] = []
    for tried, fault in enumerate(itertools.islice(_candidates(commit), TRIES), 1):
        run = plain.run(commit.id, fault.edits(commit), seconds=4 * head.seconds + 15)
        # A fault that stops the build or hangs tells little about a judge, and fails no test by name.
        fault.noticed_by = sorted(run.having("failed") & head.having("passed"))
        if fault.noticed_by:
            noticed.append(fault)
        narrow = 0 < len(fault.noticed_by) <= max(1, NARROW_SHARE * len(head.tests))
        if narrow or (noticed and tried >= TRIES_FOR_NARROW):
            break
    return min(noticed, key=lambda fault: len(fault.noticed_by), default=None)


def _candidates(commit: Commit) -> Iterator[Fault]:
    """Take turns between the files that the commit changed and the rest of the source."""
    chance = random.Random(commit.id)
    source = set(filter(is_source, paths(commit.clone, "ls-tree", "-r", "--name-only", commit.id)))
    groups = [
        list(_faults_in(commit, part)) for part in (source & {*commit.changed}, source - {*commit.changed})
    ]
    for group in groups:
        chance.shuffle(group)
    return filter(None, itertools.chain.from_iterable(itertools.zip_longest(*groups)))


def _faults_in(commit: Commit, files: Iterable[str]) -> Iterator[Fault]:
    for path in sorted(files):
        text = git(commit.clone, "show", f"{commit.id}:{path}")
        code = split_rust(text)[0] if path.endswith(".rs") else text
        for number, line in enumerate(code.split("\n"), 1):
            if STATEMENT.match(line) and line.isascii():
                for old, new in SWAPS:
                    if old in line:
                        yield Fault(path=path, line=number, text=line.replace(old, new, 1))
