"""Collects the markers that ran, in this process and in those that it starts."""

from __future__ import annotations

import builtins
import os
from collections.abc import Iterable

from .markers import HITS


class Relay:
    """Replaces the dict of hits in a child process. It writes at once, as the child may end abruptly."""

    def __init__(self, path: str) -> None:
        self._path = path
        self._seen: set[str] = set()

    def __setitem__(self, key: str, value: None) -> None:
        if key in self._seen:
            return
        self._seen.add(key)
        try:
            descriptor = os.open(self._path, os.O_WRONLY | os.O_APPEND)
        except OSError:
            return
        os.write(descriptor, os.fsencode(key) + b"\0")
        os.close(descriptor)


class Hits:
    def __init__(self) -> None:
        self._hits: dict[str, None] = {}
        self._shared: dict[str, dict[str, None]] = {}
        self._relayed = -1
        self._offset = 0
        self.heard_children = False  # whether the last `take` included hits from child processes
        setattr(builtins, HITS, self._hits)

    def follow_children(self, path: str) -> None:
        self._relayed = os.open(path, os.O_RDONLY | os.O_CREAT, 0o600)
        os.register_at_fork(after_in_child=lambda: setattr(builtins, HITS, Relay(path)))

    def share(self, fixture: str) -> None:
        """Keep a shared fixture's hits: later tests that use it depend on that code without running it."""
        self._shared[fixture] = dict(self._hits)

    def take(self, fixtures: Iterable[str] = ()) -> dict[str, list[str]]:
        """The labels hit since the last call, and by these fixtures, by file."""
        for fixture in fixtures:
            self._hits.update(self._shared.get(fixture, ()))
        keys = list(self._hits)
        self._hits.clear()
        relayed = self._from_children()
        self.heard_children = bool(relayed)
        return _by_file(keys + relayed)

    def _from_children(self) -> list[str]:
        if self._relayed < 0:
            return []
        try:
            data = os.pread(self._relayed, 1 << 20, self._offset)
        except OSError:  # a test closed it, or mocks the file system
            return []
        *keys, rest = data.split(b"\0")
        self._offset += len(data) - len(rest)
        return [os.fsdecode(key) for key in keys]


def _by_file(keys: list[str]) -> dict[str, list[str]]:
    by_file: dict[str, list[str]] = {}
    for key in keys:
        path, _, label = key.rpartition("\n")
        by_file.setdefault(path, []).append(label)
    return by_file
