"""The whole `verify` command on a real release change, against one plain run of the project's suite."""

from __future__ import annotations

import shutil
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.speed.measuring import TRUEGREEN, Row, duration, execute, medians, subject
from truegreen.record.receipt import Receipt
from truegreen.suite.cache import ResultCache

CHANGES = (("cachetools", "5.4.0", "5.5.0"), ("sqlparse", "0.5.1", "0.5.2"))
ROUNDS = 7


def measure(scratch: Path) -> Iterator[Row]:
    for change in CHANGES:
        yield from _rows(scratch / "home", *change)


def _rows(home: Path, name: str, base: str, head: str) -> Iterator[Row]:
    made = subject(name, base, head)
    command = (TRUEGREEN, "verify", "--base", base, "--head", head, "--python", made.python, "--json")
    variables = {"TRUEGREEN_HOME": str(home), "TRUEGREEN_MUTATION_TIME": "0"}

    def verify(cached: bool) -> None:
        # A change that is left to a person has been through the same gates.
        receipt = Receipt.model_validate_json(execute(*command, cwd=made.root, codes=(0, 3), **variables))
        assert next(run.cached for run in receipt.runs if run.name == "base") == cached
        _keep_only_base(home, receipt)

    def from_nothing() -> None:
        shutil.rmtree(home, ignore_errors=True)
        verify(cached=False)

    plain = partial(execute, made.python, "-m", "pytest", "-q", cwd=made.root)
    plain()
    peer, first, again = medians(ROUNDS, plain, from_nothing, partial(verify, cached=True))
    for how, seconds, limit in (("empty cache", first, 4), ("base cached", again, 2)):
        work = f"`verify` without mutation, {name} {base} to {head}, {how}"
        result = f"{seconds / peer:.1f} times as long"
        suite = f"its suite: {duration(peer)}"
        yield Row(work, duration(seconds), suite, result, f"at most {limit}", seconds <= limit * peer)


def _keep_only_base(home: Path, receipt: Receipt) -> None:
    """The same change is judged again, and a new one would find no other run in the cache."""
    folder = home / "cache" / "results"
    for entry in list(folder.iterdir()):
        run = ResultCache(folder).get(entry.name)
        if not run or run.tree != receipt.base_tree or run.coverage is not None:
            entry.unlink()
