"""Limits the time and side effects of generated calls, and watches what changed code reads."""

from __future__ import annotations

import os
import signal
import sys
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from types import FrameType
from typing import Any

from ..runner.auditing import listen

# Without a sandbox, a varied path handed to code that deletes files would reach the user's own.
_EFFECTS = frozenset(
    [
        *(f"os.{name}" for name in ("exec", "fork", "forkpty", "kill", "killpg", "posix_spawn", "system")),
        *(f"os.{name}" for name in ("link", "mkdir", "remove", "rename", "rmdir", "symlink", "truncate")),
        *(f"os.{name}" for name in ("chmod", "chown", "removexattr", "setxattr", "utime")),
        *(
            f"socket.{name}"
            for name in ("bind", "connect", "getaddrinfo", "gethostbyname", "sendmsg", "sendto")
        ),
        "_thread.start_joinable_thread",  # a thread would outlive the call, and its bounds
        "_thread.start_new_thread",
        "shutil.rmtree",
        "subprocess.Popen",
    ]
)
_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC | os.O_APPEND
_FRAME_EVENTS = ("sys._getframe", "sys._current_frames", "gc.get_referrers", "gc.get_objects")
_FRAME_LIBRARIES = ("inspect", "traceback")
# A call may wait this many times longer than it may compute: the machine can be busy.
_PATIENCE = 20


class Stopped(BaseException):
    """Ends a call. It is not an Exception, so that the code being called does not swallow it."""


class Guard:
    def __init__(self) -> None:
        self._active = False
        sys.dont_write_bytecode = True
        listen(self._audit)
        for alarm in (signal.SIGVTALRM, signal.SIGALRM):
            signal.signal(alarm, self._ring)

    @contextmanager
    def bounded(self, seconds: float) -> Iterator[None]:
        # The timers repeat, for code that catches BaseException.
        signal.setitimer(signal.ITIMER_VIRTUAL, seconds, seconds)
        signal.setitimer(signal.ITIMER_REAL, seconds * _PATIENCE, seconds)
        self._active = True
        try:
            yield
        finally:
            self._active = False
            signal.setitimer(signal.ITIMER_VIRTUAL, 0)
            signal.setitimer(signal.ITIMER_REAL, 0)

    def _ring(self, *_: object) -> None:
        if self._active:
            raise Stopped("hangs")

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        writes = event == "open" and (arguments[2] or 0) & _WRITING
        database = event == "sqlite3.connect" and arguments[0] != ":memory:"
        if (writes or database or event in _EFFECTS) and (self._active or _in_finalizer()):
            raise Stopped("refused")


def _in_finalizer() -> bool:
    """Whether a finalizer is running. One that a generated call left behind can run at any later time."""
    frame: FrameType | None = sys._getframe()
    while frame and frame.f_code.co_name != "__del__" and frame.f_globals.get("__name__") != "weakref":
        frame = frame.f_back
    return frame is not None


class Watch:
    """Reports changed lines that open one of the tests' files, or look at the stack."""

    def __init__(
        self,
        changed: Mapping[str, Collection[int]],
        files: Collection[str],
        report: Callable[[dict[str, Any]], None],
    ) -> None:
        self.test: str | None = None
        self._changed = changed
        self._files = set(files)
        self._report = report
        self._seen: set[tuple[Any, ...]] = set()
        self._busy = False
        listen(self._audit)

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        by_traceback = event == "object.__getattr__" and arguments[1] == "tb_frame"
        if self._busy or not (event == "open" or event in _FRAME_EVENTS or by_traceback):
            return
        self._busy = True
        try:
            frame = sys._getframe().f_back
            if event != "open":
                self._note("stack", event, frame, lambda module: module in _FRAME_LIBRARIES)
            elif isinstance(arguments[0], (str, bytes)):
                file = os.path.abspath(os.fsdecode(arguments[0]))
                if file in self._files:
                    # Warnings and logged tracebacks quote the test's line; that is not the code reading it.
                    self._note("file", file, frame, lambda module: module not in ("warnings", "logging"))
        finally:
            self._busy = False

    def _note(self, kind: str, what: str, frame: FrameType | None, between: Callable[[str], bool]) -> None:
        while frame and frame.f_code.co_filename not in self._changed:
            if not between(frame.f_globals.get("__name__", "")):
                return
            frame = frame.f_back
        if frame and frame.f_lineno in self._changed[frame.f_code.co_filename]:
            place = {"file": frame.f_code.co_filename, "line": frame.f_lineno}
            key = (kind, what, *place.values(), self.test)
            if key not in self._seen:
                self._seen.add(key)
                self._report({"read": kind, "what": what, **place, "test": self.test})
