"""Removes the processes and temporary files that a run leaves. The host resets the project's copy itself."""

from __future__ import annotations

import os
import signal
import stat
from collections.abc import Iterator
from contextlib import suppress

PR_SET_CHILD_SUBREAPER = 36
FIRST_EPHEMERAL_PORT = 32768
SYSTEM_FOLDERS = ("/tmp", "/var/tmp", "/dev/shm", "/run")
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
    """Compares the sandbox's private folders with how they were when the server started."""

    def __init__(self, root: str, isolated: bool, own_network: bool) -> None:
        """Note the starting state. Without isolation all but HOME and TMPDIR is the user's."""
        folders = {os.environ["HOME"], os.environ["TMPDIR"], *(SYSTEM_FOLDERS if isolated else ())}
        self._folders = [
            path for path in folders if os.access(path, os.W_OK) and not f"{path}/".startswith(root)
        ]
        self._tables = SHARED_OBJECTS if isolated else ()
        self._own_network = own_network
        self._start = self._survey()
        self._objects = self._held()

    def exist(self) -> bool:
        return self._survey() != self._start or self._held() != self._objects

    def remove(self) -> bool:
        """Remove new files, and return whether all is as it was. If not, the server must not be reused."""
        found = self._survey()
        if found == self._start:
            return self._held() == self._objects
        for path in sorted(found.keys() - self._start.keys(), reverse=True):
            with suppress(OSError):
                (os.rmdir if stat.S_ISDIR(found[path][0]) else os.unlink)(path)
        return not self.exist()

    def _survey(self) -> dict[str, tuple[int, int]]:
        found = {}
        pending: list[tuple[str, int | None]] = [(folder, None) for folder in self._folders]
        while pending:
            path, device = pending.pop()
            with suppress(OSError):
                status = os.lstat(path)
                if device not in (None, status.st_dev):
                    continue  # a mount, such as the copy
                is_folder = stat.S_ISDIR(status.st_mode)
                found[path] = (status.st_mode, 0 if is_folder else status.st_ctime_ns)
                if is_folder:
                    pending.extend((f"{path}/{name}", status.st_dev) for name in os.listdir(path))
        return found

    def _held(self) -> list[bytes]:
        """List what the kernel keeps after a process has ended: shared objects and closing ports."""
        return [*map(_table, self._tables), *(_closing_ports() if self._own_network else ())]


def _closing_ports() -> Iterator[bytes]:
    """Ports that a test chose, and that cannot be bound again for a minute."""
    if b" tw 0 " not in _table("/proc/net/sockstat"):
        for table in ("/proc/net/tcp", "/proc/net/tcp6"):
            ports = (row.split()[1].rpartition(b":")[2] for row in _table(table).splitlines()[1:])
            yield from (port for port in ports if int(port, 16) < FIRST_EPHEMERAL_PORT)


def _table(path: str) -> bytes:
    with suppress(OSError), open(path, "rb") as file:
        return file.read()
    return b""
