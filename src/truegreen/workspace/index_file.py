"""Writes git's index, version 2, entry by entry: `git read-tree` would cost a warm run a process."""

from __future__ import annotations

import hashlib
import os
import struct

from truegreen.workspace.trees import Entry

_NUMBERS = struct.Struct(">10I")
_ASSUME_UNCHANGED = 0x8000
_LONGEST_NAME = 0xFFF


class IndexFile:
    def __init__(self, algorithm: str) -> None:
        self._algorithm = algorithm
        self._records: dict[bytes, bytes] = {}

    def add(self, path: str, entry: Entry, status: os.stat_result | None, assume_unchanged: bool) -> None:
        """Record a file. With its status, git need not read it to see that it is unchanged."""
        name = os.fsencode(path)
        numbers: tuple[int, ...] = (0, 0, 0, 0, 0, 0, entry.mode, 0, 0, 0)
        if status:
            times = (*divmod(status.st_ctime_ns, 10**9), *divmod(status.st_mtime_ns, 10**9))
            owner = (status.st_uid, status.st_gid)
            numbers = (*times, status.st_dev, status.st_ino, entry.mode, *owner, status.st_size)
        flags = min(len(name), _LONGEST_NAME) | (_ASSUME_UNCHANGED if assume_unchanged else 0)
        fixed = _NUMBERS.pack(*[number & 0xFFFFFFFF for number in numbers])
        record = fixed + bytes.fromhex(entry.id) + flags.to_bytes(2) + name
        self._records[name] = record + bytes(8 - len(record) % 8)

    def discard(self, path: str) -> None:
        self._records.pop(os.fsencode(path), None)

    def content(self) -> bytes:
        header = b"DIRC" + struct.pack(">II", 2, len(self._records))
        body = b"".join([header, *map(self._records.__getitem__, sorted(self._records))])
        return body + hashlib.new(self._algorithm, body).digest()
