"""The whole `verify` command on a real release change, against one plain run of the project's suite."""

from __future__ import annotations

import shutil
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.speed.measuring import TRUEGREEN, Row, duration, execute, medians, subject

CHANGES = (("cachetools", "5.4.0", "5.5.0"), ("sqlparse", "0.5.1", "0.5.2"))
ROUNDS = 3


def measure(scratch: Path) -> Iterator[Row]:
    for change in CHANGES:
        yield from _rows(scratch / "home", *change)


def _rows(home: Path, name: str, base: str, head: str) -> Iterator[Row]:
    made = subject(name, base, head)
    command = (TRUEGREEN, "verify", "--base", base, "--head", head, "--python", made.python, "--json")
    # A change that is left to a person has been through the same gates.
    verify = partial(execute, *command, cwd=made.root, codes=(0, 3))
    verify = partial(verify, TRUEGREEN_HOME=str(home), TRUEGREEN_MUTATION_TIME="0")

    def from_nothing() -> None:
        shutil.rmtree(home, ignore_errors=True)
        verify()

    plain = partial(execute, made.python, "-m", "pytest", "-q", cwd=made.root)
    plain()
    peer, first, again = medians(ROUNDS, plain, from_nothing, verify)
    for how, seconds, limit in (("empty cache", first, 4), ("base cached", again, 2)):
        work = f"`verify` without mutation, {name} {base} to {head}, {how}"
        result = f"{seconds / peer:.1f} times as long"
        suite = f"its suite: {duration(peer)}"
        yield Row(work, duration(seconds), suite, result, f"at most {limit}", seconds <= limit * peer)
