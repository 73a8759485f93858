"""Runs a program on the user's own machine, with a time limit and no terminal."""

from __future__ import annotations

import os
import signal
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, NamedTuple

MAX_OUTPUT_BYTES = 512 << 10
GRACE_SECONDS = 3


class Ran(NamedTuple):
    exit_code: int | None  # None: it was stopped at its time limit
    output: str  # the end of it
    complaints: str  # the end of stderr, where that is kept apart


def run_program(
    argv: Sequence[str],
    cwd: Path,
    seconds: float,
    *,
    env: Mapping[str, str] | None = None,
    merged: bool = True,
) -> Ran:
    """Run a program. If it ends in time its children live on; output goes to files, so none blocks us."""
    with TemporaryFile() as out, TemporaryFile() as err:
        process = subprocess.Popen(
            argv,
            cwd=cwd,
            env={**os.environ, **(env or {})},
            stdin=subprocess.DEVNULL,
            stdout=out,
            stderr=out if merged else err,
            start_new_session=True,
        )
        code = None
        try:
            with suppress(subprocess.TimeoutExpired):
                code = process.wait(seconds)
        finally:
            if code is None:
                _stop(process)
        return Ran(code, _end_of(out), _end_of(err))


def _stop(process: subprocess.Popen[bytes]) -> None:
    def send(number: int) -> None:
        with suppress(ProcessLookupError, PermissionError, subprocess.TimeoutExpired):
            os.killpg(process.pid, number)
            process.wait(GRACE_SECONDS)

    try:
        send(signal.SIGTERM)
    finally:
        # Also after a second Ctrl-C: a deploy must not go on beside its rollback.
        send(signal.SIGKILL)


def _end_of(file: IO[bytes]) -> str:
    start = max(os.fstat(file.fileno()).st_size - MAX_OUTPUT_BYTES, 0)
    data = os.pread(file.fileno(), MAX_OUTPUT_BYTES, start)
    # Half a line may hold half a secret, which no mask would know.
    return (data.partition(b"\n")[2] if start else data).decode(errors="replace")
