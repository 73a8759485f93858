"""Write and read append-only JSON Lines files that survive a crash, a full disk and several writers."""

from __future__ import annotations

import fcntl
import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from truegreen.errors import SetupError


def append_line(path: Path, record: Any, *, durable: bool = True) -> None:
    line = json.dumps(record).encode() + b"\n"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with open(path, "a+b", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            size = file.seek(0, os.SEEK_END)
            # A writer that died left half a line. End it, so that this record starts on a new line.
            torn = size > 0 and os.pread(file.fileno(), 1, size - 1) != b"\n"
            file.write(b"\n" * torn + line)
            file.flush()
            if durable:
                os.fsync(file.fileno())
    except OSError as error:
        raise SetupError(
            f"Cannot write {path}: {error.strerror}.",
            "Free some space there, or set TRUEGREEN_HOME to another folder.",
        ) from None


def read_lines(path: Path) -> Iterator[Any]:
    """Yield every whole record, and skip a line that was cut short."""
    try:
        file = path.open("rb")
    except FileNotFoundError:
        return
    with file:
        for line in file:
            try:
                yield json.loads(line)
            except ValueError:
                continue
