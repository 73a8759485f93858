"""Decides whether a process is safe to fork as a checkpoint, and tracks the project files that it read."""

from __future__ import annotations

import os
import re
import sys
import warnings
from collections.abc import Collection
from contextlib import suppress
from typing import Any

from .auditing import listen
from .leftovers import has_children
from .places import Places, file_of

WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT
CHANGES = frozenset({"os.mkdir", "os.remove", "os.rename", "os.rmdir", "os.symlink", "os.link", "os.chmod"})
# What these read and write cannot be seen from here.
OPAQUE = frozenset({"subprocess.Popen", "os.system", "os.posix_spawn", "sqlite3.connect"})
WATCHED = CHANGES | OPAQUE | {"open"}
_IN_MEMORY = re.compile(r"^:memory:$|^file:.*[?&]mode=memory")  # each fork gets a copy of such a database


class Footprint:
    """The project files that this process has touched on its way to a checkpoint."""

    def __init__(self, places: Places) -> None:
        self._places = places
        self._descriptors = set(_descriptors().values())
        self.read = {
            path for module in list(sys.modules.values()) if (path := places.relative(file_of(module)))
        }
        self.wrote = False
        self.opaque = False
        self.recording = False
        self._hooked = False
        self._set_code = False

    @property
    def may_have_set_code(self) -> bool:
        """Whether any function may have been given other code, here or before this process was forked."""
        return self._set_code or not self._hooked

    def start(self) -> None:
        if not self._hooked:
            listen(self._audit)
        self.recording = self._hooked = True

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "object.__setattr__":
            self._set_code |= arguments[1] == "__code__"
        if not self.recording or event not in WATCHED:
            return
        if event in OPAQUE:
            in_memory = event == "sqlite3.connect" and _IN_MEMORY.search(str(arguments[0]))
            self.opaque |= not in_memory and self._places.caller() is not None
        elif isinstance(arguments[0], (str, bytes, os.PathLike)):
            path = os.path.abspath(os.fsdecode(arguments[0]))
            relative = self._places.relative(path)
            if relative is not None:
                self.wrote |= event in CHANGES or bool(arguments[2] & WRITING)
                self.read.update([relative, self._places.relative(os.path.realpath(path)) or relative])

    def hazard(self, capture_files: Collection[int]) -> str | None:
        """Say why forking is unsafe: what forks would share or lose. Return None if it is safe."""
        if self.wrote:
            return "it wrote to the project"
        if self.opaque:
            return "it ran a program or opened a database"
        if has_children():
            return "it started a process"
        if _keeps_threads():
            return "it started a thread"
        opened = _descriptors()
        harmless = self._descriptors | {os.devnull} | {opened.get(number) for number in capture_files}
        for name in set(opened.values()) - harmless:
            return f"it holds {name} open"
        with open("/proc/self/maps", "rb") as maps:
            return "it holds shared memory" if b" rw-s " in maps.read() else None


def _descriptors() -> dict[int, str]:
    opened = {}
    with suppress(OSError):
        for number in os.listdir("/proc/self/fd"):
            with suppress(OSError):
                opened[int(number)] = os.readlink(f"/proc/self/fd/{number}")
    return opened


def _keeps_threads() -> bool:
    """Whether threads outlive a trial fork. Fork-safe libraries, such as OpenBLAS, end theirs."""
    if len(os.listdir("/proc/self/task")) == 1:
        return False
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        child = os.fork()
    if child == 0:
        os._exit(0)
    os.waitpid(child, 0)
    return len(os.listdir("/proc/self/task")) > 1
