"""Whether `verify --incremental` gives the full verdict, over a series of seeded edits to real projects."""

from __future__ import annotations

import random
import sys
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from benchmarks.speed.edits import KINDS, draw
from benchmarks.speed.incremental import started
from benchmarks.speed.measuring import Row
from benchmarks.speed.real_project import Checkout, clones_in
from truegreen.concurrency import overlap
from truegreen.record.receipt import Receipt

EDITS = 200
# Edits make loops endless, and mutants decide no verdict. Few calls are compared, to keep it to minutes.
SETTINGS = {"test_timeout": "5", "mutation_time": "0", "budget": "30"}


def measure_clones(clones: Path, work: Path, edits: int = EDITS) -> Iterator[Row]:
    starts = [start for clone in clones_in(clones) if (start := started(clone, work / "agreement"))]
    count = -(-edits // len(starts))
    pairs = [pair for checkout, _, base in starts for pair in _verdicts(checkout, base, count)]
    same = sum(quick.verdict is full.verdict for quick, full in pairs)
    verdicts = ", ".join(
        f"{n} {verdict}" for verdict, n in Counter(full.verdict for _, full in pairs).items()
    )
    reusing = sum(_reused(quick) > 0 for quick, _ in pairs)
    yield Row(
        f"Verdicts after {len(pairs)} seeded edits to {len(starts)} projects",
        f"`--incremental`: results reused in {reusing}",
        f"in full: {verdicts}",
        f"{same} the same",
        "all",
        same == len(pairs),
    )


def _verdicts(checkout: Checkout, base: str, count: int) -> Iterator[tuple[Receipt, Receipt]]:
    """Edit after edit, as an agent works. One that makes the verdict worse is taken back with the next."""
    apart = replace(checkout, home=checkout.home.parent / "full" / "home")
    apart.truegreen("approve", "verify", "--yes", "--base", base)
    sides = [(checkout, ["--incremental"]), (apart, [])]

    def judged() -> list[Receipt]:
        return overlap(lambda side: side[0].verify("--base", base, *side[1], **SETTINGS).receipt, sides, 2)

    rng, usual = random.Random(0), _objections(judged()[1])
    for number, kind in enumerate(rng.choices(list(KINDS), list(KINDS.values()), k=count)):
        edit = draw(checkout.root, kind, rng)
        before = edit.file.read_bytes() if edit.file.exists() else None
        edit.file.write_bytes(edit.content)
        quick, full = judged()
        differing = _objections(quick) ^ _objections(full)
        print(
            checkout.root.name,
            number,
            kind,
            _reused(quick),
            quick.verdict,
            full.verdict,
            *differing,
            file=sys.stderr,
        )
        yield quick, full
        if _objections(full) != usual or kind == "configuration":
            edit.file.unlink() if before is None else edit.file.write_bytes(before)


def _objections(receipt: Receipt) -> set[str]:
    return {finding.code for finding in receipt.objections}


def _reused(receipt: Receipt) -> int:
    return next(run.reused for run in receipt.runs if run.name == "head")
