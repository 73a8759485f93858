"""Picks a back end, and ties it to Ctrl-C."""

from __future__ import annotations

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

from truegreen.sandbox.base import Sandbox
from truegreen.sandbox.bubblewrap import Bubblewrap


def open_sandbox(choice: str = "auto") -> Sandbox:
    sandbox = Bubblewrap()
    sandbox.probe()
    return sandbox


@contextmanager
def interrupt_on_ctrl_c(sandbox: Sandbox) -> Iterator[None]:
    """Python tells only the main thread of a Ctrl-C, which would then wait for its pools' commands."""
    previous = signal.getsignal(signal.SIGINT)
    if threading.current_thread() is not threading.main_thread() or not callable(previous):
        yield
        return

    def handle(number: int, frame: FrameType | None) -> None:
        sandbox.interrupt()
        previous(number, frame)

    signal.signal(signal.SIGINT, handle)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, previous)
