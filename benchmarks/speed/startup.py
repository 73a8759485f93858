"""What `--help` costs beyond starting Python."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.speed.measuring import TRUEGREEN, Row, duration, execute, medians

ROUNDS = 30
TARGET_SECONDS = 0.1


def measure(scratch: Path) -> Iterator[Row]:
    run = partial(execute, cwd=scratch)
    ours, bare = medians(
        ROUNDS, partial(run, TRUEGREEN, "--help"), partial(run, sys.executable, "-c", "pass")
    )
    peer, more = f"`python -c pass`: {duration(bare)}", ours - bare
    target = f"under {duration(TARGET_SECONDS)}"
    yield Row(
        "`truegreen --help`", duration(ours), peer, f"{duration(more)} more", target, more < TARGET_SECONDS
    )
