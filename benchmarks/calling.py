"""Calls programs that models wrote, always in the sandbox, and keeps what they answered."""

from __future__ import annotations

import functools
import hashlib
import json
import sqlite3
import sys
import zlib
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from benchmarks.pypi import CACHE
from truegreen.errors import SetupError
from truegreen.sandbox import Command, Limits, Mount, Sandbox, open_sandbox

INSIDE = Path(__file__).with_name("calling_inside.py").resolve()
LIMITS = Limits(seconds=3600, output_bytes=256 << 20)


def failed(answer: str) -> bool:
    """`!hangs`, `!ValueError` and the like, or `!missing` from a program that never got to the call."""
    return answer.startswith("!")


def call_all(
    programs: Sequence[str],
    calls: Sequence[str],
    *,
    seconds: float = 0.1,
    setup: str = "",
    stop_at_failure: bool = False,
) -> list[list[str]]:
    """For each program, the repr of each call's value. A call is an expression or a statement.

    `seconds` is the CPU time of one call. `setup` runs once, and calls can use the names in its `__all__`.
    """
    job = {"calls": list(calls), "seconds": seconds, "setup": setup, "stop_at_failure": stop_at_failure}
    prefix = _digest(INSIDE.read_text() + json.dumps(job))
    keys = {program: _digest(prefix + json.dumps(program)) for program in programs}
    CACHE.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(CACHE / "answers.sqlite", timeout=60)) as cache:
        cache.execute("create table if not exists answers (key text primary key, packed blob)")
        known = {program: _stored(cache, key) for program, key in keys.items()}
        if new := [program for program, packed in known.items() if packed is None]:
            known |= zip(new, _execute({**job, "programs": new}), strict=True)
            with cache:
                cache.executemany("replace into answers values (?, ?)", [(keys[p], known[p]) for p in new])
    answers = {program: json.loads(zlib.decompress(packed)) for program, packed in known.items()}
    return [answers[program] for program in programs]


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def _stored(cache: sqlite3.Connection, key: str) -> bytes | None:
    row = cache.execute("select packed from answers where key = ?", (key,)).fetchone()
    return row and row[0]


@functools.cache
def _sandbox() -> Sandbox:
    return open_sandbox()


def _execute(job: dict[str, Any]) -> list[bytes]:
    home = Path(sys.base_prefix)
    done = _sandbox().run(
        Command(
            [str(Path(sys.executable).resolve()), "-SP", "/calling.py"],
            Path("/tmp"),
            mounts=[Mount(home, home), Mount(INSIDE, Path("/calling.py"))],
            env={"PYTHONHASHSEED": "0"},
            limits=LIMITS,
            stdin=json.dumps(job).encode(),
        )
    )
    if done.exit_code:
        raise SetupError(f"Calling the programs failed ({done.ending}): {done.output[-2000:]}")
    return [zlib.compress(line.encode()) for line in done.output.splitlines()]
