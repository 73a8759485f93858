"""Keeps writable replicas of dependency folders, for sandboxes that cannot lay an overlay on them."""

from __future__ import annotations

import hashlib
import itertools
import os
import shutil
import stat
from contextlib import ExitStack, suppress
from pathlib import Path

from truegreen.workspace.folders import list_folder, locked, remove, status_of

MAX_BYTES = 2 << 30
MAX_FILES = 200_000
KEPT = 8

Listing = dict[str, tuple[os.stat_result, "Listing"]]


class TooLargeError(OSError):
    pass


class Replica:
    """Outlives the run, since the first copy takes seconds. It is locked until `held` closes."""

    def __init__(self, source: Path, cache: Path, held: ExitStack) -> None:
        self._source = source
        self._bytes = self._files = 0
        self._listing = self._list(str(source))
        self._slot = _free_slot(cache, hashlib.sha256(os.fsencode(source)).hexdigest()[:32], held)
        self.directory = self._slot / "files"

    def restore(self) -> None:
        """Make it equal to its source again. A file that a command wrote has a later ctime than the stamp."""
        stamp = self._slot / "restored"
        last = status_of(stamp)
        self.directory.mkdir(exist_ok=True)
        self._restore(str(self._source), str(self.directory), self._listing, last.st_ctime_ns if last else 0)
        stamp.touch()

    def _list(self, folder: str) -> Listing:
        listing: Listing = {}
        with os.scandir(folder) as entries:
            for entry in entries:
                status = entry.stat(follow_symlinks=False)
                self._files += 1
                self._bytes += status.st_size
                if self._files > MAX_FILES or self._bytes > MAX_BYTES:
                    raise TooLargeError(folder)
                if stat.S_ISDIR(status.st_mode):
                    listing[entry.name] = status, self._list(entry.path)
                elif stat.S_ISREG(status.st_mode) or stat.S_ISLNK(status.st_mode):
                    listing[entry.name] = status, {}
        return listing

    def _restore(self, source: str, target: str, wanted: Listing, since_ns: int) -> None:
        present = list_folder(target)
        for name in present.keys() - wanted.keys():
            remove(f"{target}/{name}")
        for name, (original, inside) in wanted.items():
            status, path = present.get(name), f"{target}/{name}"
            if stat.S_ISDIR(original.st_mode):
                if not (status and stat.S_ISDIR(status.st_mode)):
                    remove(path)
                    os.mkdir(path)
                self._restore(f"{source}/{name}", path, inside, since_ns)
            elif not (status and _is_same(status, original, since_ns)):
                remove(path)
                shutil.copy2(f"{source}/{name}", path, follow_symlinks=False)


def _is_same(copy: os.stat_result, original: os.stat_result, since_ns: int) -> bool:
    marks = [(each.st_mode, each.st_size, each.st_mtime_ns) for each in (copy, original)]
    return marks[0] == marks[1] and original.st_ctime_ns <= copy.st_ctime_ns < since_ns


def _free_slot(cache: Path, key: str, held: ExitStack) -> Path:
    cache.mkdir(mode=0o700, parents=True, exist_ok=True)
    for number in itertools.count():
        slot = cache / f"{key}-{number}"
        if not slot.exists():
            _prune(cache)
        slot.mkdir(exist_ok=True)
        with suppress(BlockingIOError):
            held.enter_context(locked(slot, wait=False))
            break
    os.utime(slot)
    return slot


def _prune(cache: Path) -> None:
    with suppress(OSError):
        for slot in sorted(cache.iterdir(), key=os.path.getmtime)[:-KEPT]:
            with suppress(BlockingIOError), locked(slot, wait=False):
                remove(slot)
