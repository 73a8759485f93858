"""Measures a running command against its limits.

Resource limits cannot do this: RLIMIT_AS breaks runtimes that reserve address space, RLIMIT_NPROC does not
bind root, and neither adds up over processes. An ordinary user often has no cgroup to write to.
"""

from __future__ import annotations

import os
import stat
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from itertools import chain, islice
from pathlib import Path

from truegreen.sandbox.base import Ending, Limits
from truegreen.sandbox.processes import descendants

# The pause between scheduled walks: at least this, and long enough that they take 0.5% of the time.
_WALK_PAUSE_SECONDS = 2.0
_WALK_PAUSE_FACTOR = 200
# The kernel stamps files from a clock that lags by up to a tick.
_CLOCK_LAG_SECONDS = 0.01
# An empty file still takes an inode and a directory entry.
_SMALLEST_FILE_BYTES = 512


class Watchdog:
    """Checks a command's usage. `parent` is the ancestor of its processes, if this machine can see it."""

    def __init__(self, limits: Limits, writable: Sequence[Path], parent: int | None) -> None:
        self._limits = limits
        self._parent = parent
        self._disk = _DiskMeter(writable, parent)
        self._private: list[int] = []

    def watch_private(self, folders: Sequence[Path], cleanup: ExitStack) -> None:
        """Hold the sandbox's tmpfs folders open, so that they can be measured after the command ends."""
        for folder in folders if self._parent else ():
            with suppress(OSError):
                self._private.append(os.open(f"/proc/{self._parent}/root{folder}", os.O_RDONLY))
                cleanup.callback(os.close, self._private[-1])

    def breach(self) -> Ending | None:
        if self._parent and (ending := _process_breach(self._parent, self._limits)):
            return ending
        allowance = (self._limits.disk_mb << 20) - sum(map(_used_bytes, self._private))
        return Ending.DISK if allowance <= 0 or self._disk.exceeds(allowance) else None


def _used_bytes(tmpfs: int) -> int:
    room = os.statvfs(tmpfs)
    return (room.f_blocks - room.f_bfree) * room.f_frsize + (
        room.f_files - room.f_ffree
    ) * _SMALLEST_FILE_BYTES


def _process_breach(parent: int, limits: Limits) -> Ending | None:
    pids = list(islice(descendants(parent), limits.processes + 1))
    if not pids:
        return None
    if len(pids) > limits.processes:
        return Ending.PROCESSES
    import psutil

    threads = 0
    memory: dict[psutil.Process, int] = {}
    for pid in pids:
        with suppress(psutil.Error):
            process = psutil.Process(pid)
            threads += process.num_threads()
            memory[process] = process.memory_info().rss
    if threads > limits.threads:
        return Ending.PROCESSES
    if sum(memory.values()) <= limits.memory_mb << 20:
        return None
    # Forks share most of their pages. Counting each page once is slow, so it is done only now.
    for process in memory:
        try:
            memory[process] = getattr(process.memory_full_info(), "pss", memory[process])
        except psutil.NoSuchProcess:
            memory[process] = 0
        except psutil.AccessDenied:
            continue
    return Ending.MEMORY if sum(memory.values()) > limits.memory_mb << 20 else None


class _DiskMeter:
    """The size of the files that changed in some host folders since the meter was made.

    A walk is slow in a large project, so it waits until the file systems have lost enough room to matter.
    """

    def __init__(self, folders: Sequence[Path], parent: int | None) -> None:
        self._folders = folders
        self._parent = parent
        self._since = time.time() - _CLOCK_LAG_SECONDS
        self._free = self._free_bytes()
        self._written = 0
        self._lost_since_walk = 0
        self._next_walk = time.monotonic() + _WALK_PAUSE_SECONDS

    def exceeds(self, allowance: int) -> bool:
        before, self._free = self._free, self._free_bytes()
        self._lost_since_walk += sum(max(0, before.get(key, 0) - free) for key, free in self._free.items())
        # What other programs delete can hide a loss of free space, so some walks are scheduled by the clock.
        if self._written + self._lost_since_walk > allowance or time.monotonic() > self._next_walk:
            self._walk()
        return self._written > allowance

    def _free_bytes(self) -> dict[int, int]:
        free = {}
        for folder in self._folders:
            with suppress(OSError):
                system = os.statvfs(folder)
                free[folder.stat().st_dev] = system.f_bfree * system.f_frsize
        return free

    def _walk(self) -> None:
        began = time.thread_time()
        files = chain(*map(_files_under, self._folders), self._deleted_but_open())
        sizes = {
            (file.st_dev, file.st_ino): max(file.st_blocks * 512, _SMALLEST_FILE_BYTES)
            for file in files
            if file.st_ctime >= self._since
        }
        self._written, self._lost_since_walk = sum(sizes.values()), 0
        pause = max(_WALK_PAUSE_SECONDS, (time.thread_time() - began) * _WALK_PAUSE_FACTOR)
        self._next_walk = time.monotonic() + pause

    def _deleted_but_open(self) -> Iterator[os.stat_result]:
        for pid in descendants(self._parent) if self._parent else ():
            for entry in _entries(f"/proc/{pid}/fd"):
                with suppress(OSError):
                    file = entry.stat()
                    on_disk = file.st_dev in self._free or os.readlink(entry).startswith("/memfd:")
                    if on_disk and file.st_nlink == 0:
                        yield file


def _files_under(top: Path) -> Iterator[os.stat_result]:
    pending = [os.path.realpath(top)]
    while pending:
        path = pending.pop()
        with suppress(OSError):
            file = os.lstat(path)
            yield file
            if stat.S_ISDIR(file.st_mode):
                pending += (entry.path for entry in _entries(path))


def _entries(folder: str) -> list[os.DirEntry[str]]:
    try:
        return list(os.scandir(folder))
    except OSError:
        return []
