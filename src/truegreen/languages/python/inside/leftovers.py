"""What a run leaves in the sandbox outside the copy, which the host resets: processes and temporary files."""

from __future__ import annotations

import os
import signal
import stat
from collections.abc import Iterator, Sequence
from contextlib import suppress

PR_SET_CHILD_SUBREAPER = 36
SHARED_OBJECTS = ("/proc/sysvipc/shm", "/proc/sysvipc/sem", "/proc/sysvipc/msg")


def adopt_orphans() -> bool:
    """Make this process the parent of every orphan below it, so that none can hide in a new session."""
    try:
        import ctypes

        return bool(ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) == 0)
    except (ImportError, OSError, AttributeError):
        return False


def has_children() -> bool:
    try:
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
    except ChildProcessError:
        return False
    return True


def end_descendants() -> None:
    while has_children():
        for child in list(_children()):
            with suppress(OSError):
                os.kill(child, signal.SIGKILL)
                os.waitpid(child, 0)


def _children() -> Iterator[int]:
    for name in filter(str.isdigit, os.listdir("/proc")):
        with suppress(OSError, IndexError), open(f"/proc/{name}/stat", "rb") as file:
            if int(file.read().rpartition(b")")[2].split()[1]) == os.getpid():
                yield int(name)


class Leftovers:
    """The sandbox's private folders, against how they were when the server started."""

    def __init__(self, mounts: Sequence[str]) -> None:
        self._mounts = frozenset(mounts)  # never entered
        folders = {"/tmp", "/var/tmp", "/dev/shm", "/run", os.environ.get("HOME", "/tmp")}
        self._folders = [path for path in folders - self._mounts if os.access(path, os.W_OK)]
        self._start = self._survey()
        self._objects = _shared_objects()

    def exist(self) -> bool:
        return self._survey() != self._start or _shared_objects() != self._objects

    def remove(self) -> bool:
        """Whether all is as it was. If not, the server must not be used again."""
        found = self._survey()
        if found == self._start:
            return _shared_objects() == self._objects
        for path in sorted(found.keys() - self._start.keys(), reverse=True):
            with suppress(OSError):
                (os.rmdir if stat.S_ISDIR(found[path][0]) else os.unlink)(path)
        return not self.exist()

    def _survey(self) -> dict[str, tuple[int, int]]:
        found = {}
        pending = list(self._folders)
        while pending:
            path = pending.pop()
            with suppress(OSError):
                status = os.lstat(path)
                is_folder = stat.S_ISDIR(status.st_mode)
                found[path] = (status.st_mode, 0 if is_folder else status.st_ctime_ns)
                if is_folder:
                    inner = (f"{path}/{name}" for name in os.listdir(path))
                    pending.extend(entry for entry in inner if entry not in self._mounts)
        return found


def _shared_objects() -> list[bytes]:
    tables = []
    for path in SHARED_OBJECTS:
        with suppress(OSError), open(path, "rb") as file:
            tables.append(file.read())
    return tables
