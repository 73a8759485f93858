"""Collects a command's output in bounded memory."""

from __future__ import annotations

from typing import IO

# Room for the line that stands in for the middle.
_GAP_BYTES = 48


class Output:
    """Keeps the start and the end, and passes the first `log_limit` bytes to a log."""

    def __init__(self, limit: int, log: IO[bytes] | None, log_limit: int) -> None:
        self.size = 0
        self._limit = limit
        self._log = log
        self._log_limit = log_limit
        self._head = bytearray()
        self._tail = bytearray()

    def add(self, data: bytes) -> None:
        if self._log:
            self._log.write(data[: max(0, self._log_limit - self.size)])
        self.size += len(data)
        self._head += data[: self._limit - len(self._head)]
        self._tail += data
        del self._tail[: max(0, len(self._tail) - self._limit)]

    def text(self) -> str:
        if self.size <= self._limit:
            return self._head.decode(errors="replace")
        half = max(0, self._limit - _GAP_BYTES) // 2
        gap = f"\n[... {self.size - 2 * half:,} bytes left out ...]\n".encode()
        return (self._head[:half] + gap + self._tail[len(self._tail) - half :]).decode(errors="replace")
