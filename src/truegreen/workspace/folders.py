"""File operations for folders that untrusted code has written: none follows a link or blocks on a FIFO."""

from __future__ import annotations

import fcntl
import os
import stat
import struct
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

SIGNATURE = struct.Struct("qdQQI")  # packed, since there is one for every file of every copy
TEMPORARY = ".truegreen-" + "[0-9a-f]" * 16  # the names that `temporary_beside` gives


def signature(status: os.stat_result) -> bytes:
    """Differs once a file is written: a program can set the mtime back, but not the ctime."""
    return SIGNATURE.pack(status.st_ctime_ns, status.st_mtime, status.st_size, status.st_ino, status.st_mode)


def temporary_beside(path: Path) -> Path:
    return path.with_name(f".truegreen-{os.urandom(8).hex()}")


def create(path: str | Path, permissions: int, *, umask: bool = False) -> IO[bytes]:
    descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, permissions)
    if not umask:
        os.fchmod(descriptor, permissions)
    return open(descriptor, "wb")


def write_atomically(path: Path, data: bytes, permissions: int) -> None:
    temporary = temporary_beside(path)
    try:
        with create(temporary, permissions) as file:
            file.write(data)
        temporary.replace(path)
    except BaseException:
        temporary.unlink(missing_ok=True)
        raise


@contextmanager
def open_regular(path: str | Path, mode: str = "rb") -> Iterator[IO[bytes]]:
    def opener(name: str, flags: int) -> int:
        return os.open(name, flags | os.O_NOFOLLOW | os.O_NONBLOCK)

    with open(path, mode, opener=opener) as file:
        yield file


def status_of(path: str | Path) -> os.stat_result | None:
    try:
        return os.lstat(path)
    except (FileNotFoundError, NotADirectoryError):
        return None


def is_direct(path: Path) -> bool:
    """Whether no part of an absolute path is a link."""
    return os.path.realpath(path) == str(path)


def list_folder(path: str) -> dict[str, os.stat_result]:
    """The entries of a folder of ours, which is first made accessible again if a command locked it."""
    if os.lstat(path).st_mode & 0o700 != 0o700:
        os.chmod(path, 0o755)
    descriptor = os.open(path, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        return {name: os.lstat(name, dir_fd=descriptor) for name in os.listdir(descriptor)}
    finally:
        os.close(descriptor)


@contextmanager
def locked(folder: Path, *, wait: bool = True, shared: bool = False) -> Iterator[None]:
    """A folder's lock leaves no file, and ends with its process. Not waiting raises BlockingIOError."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        try:
            fcntl.flock(
                descriptor, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | (0 if wait else fcntl.LOCK_NB)
            )
        except BlockingIOError:
            raise
        except OSError:
            pass  # some network file systems cannot lock
        yield
    finally:
        os.close(descriptor)


def remove(path: str | Path) -> None:
    """Delete anything, locked folders included."""
    status = status_of(path)
    if status is None:
        return
    if not stat.S_ISDIR(status.st_mode):
        os.unlink(path)
        return
    with suppress(OSError, RecursionError):
        for name in list_folder(str(path)):
            remove(f"{path}/{name}")
        os.rmdir(path)
        return
    # Folders can nest deeper than a path can name. These two programs cope with that.
    for command in (["chmod", "-R", "u+rwx"], ["rm", "-rf"]):
        subprocess.run([*command, "--", path], capture_output=True, check=False)
    if os.path.lexists(path):
        os.rmdir(path)  # raises the reason
