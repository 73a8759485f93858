"""Exchanges commands and records with the fork server in one sandbox."""

from __future__ import annotations

import json
import os
import select
import time
from collections import deque
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from truegreen.languages.python.records import Record, parse_record
from truegreen.sandbox import Completed, Process

MAX_LINE_BYTES = 32 << 20  # enough for the ids of some 200,000 tests


class Lost(Exception):
    """The sandbox has ended, or no longer answers."""


class Connection:
    def __init__(self, process: Process) -> None:
        self._process = process
        self._lines: deque[bytes] = deque()
        self._partial = bytearray()
        self._readable = select.poll()
        self._readable.register(process.stdout, select.POLLIN)

    def send(self, command: Mapping[str, Any]) -> None:
        with suppress(BrokenPipeError):  # the next `receive` says so
            self._process.stdin.write(json.dumps(command).encode() + b"\n")
            self._process.stdin.flush()

    def receive(self, deadline: float) -> Record | None:
        """Return the next record, or None once the deadline has passed."""
        while True:
            while self._lines:
                if record := parse_record(self._lines.popleft()):
                    return record
            left = deadline - time.monotonic()
            if not self._readable.poll(max(0, min(left, 3600)) * 1000):
                return None
            self._read()
            if left < 0 and not self._lines:
                return None

    def close(self) -> Completed:
        return self._process.stop()

    def _read(self) -> None:
        chunk = os.read(self._process.stdout.fileno(), 1 << 16)
        if not chunk:
            raise Lost
        *ended, rest = chunk.split(b"\n")
        if ended:
            ended[0], self._partial = bytes(self._partial) + ended[0], bytearray()
            self._lines.extend(filter(None, ended))
        if len(self._partial) < MAX_LINE_BYTES:
            self._partial += rest
