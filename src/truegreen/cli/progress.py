"""Show progress on stderr: a live status line, or plain lines when piped."""

from __future__ import annotations

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout

from rich.live import Live
from rich.text import Text

from truegreen.cli.screen import Screen, shorten
from truegreen.settings.durations import format_duration

_FRAMES_A_SECOND = 8


class Progress:
    def __init__(self, status: str) -> None:
        self.screen = Screen(stderr=True)
        self._status = status
        self._started = time.monotonic()
        self._live: Live | None = None

    def set_status(self, text: str) -> None:
        self._status = text

    def step(self, text: str) -> None:
        """Set the status, and print it as a line if there is no live display."""
        self._status = text
        if not self.screen.console.is_interactive:
            self.screen.say(text)

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Stop the status line while a question is asked."""
        was_live = self._live is not None
        self.stop()
        yield
        if was_live:
            self.start()

    def start(self) -> None:
        if self.screen.console.is_interactive:
            self._live = Live(
                console=self.screen.console,
                get_renderable=self._line,
                refresh_per_second=_FRAMES_A_SECOND,
                transient=True,
                redirect_stdout=False,
                redirect_stderr=False,
            )
            self._live.start()

    def stop(self) -> None:
        if self._live:
            self._live.stop()
            self._live = None

    def _line(self) -> Text:
        elapsed = time.monotonic() - self._started
        frames = "-\\|/" if self.screen.console.options.ascii_only else "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"
        frame = frames[int(elapsed * _FRAMES_A_SECOND) % len(frames)]
        clock = f" · {format_duration(int(elapsed))}"
        status = shorten(self._status, self.screen.room(len(clock) + 3))
        return self.screen.text((frame, "cyan"), f" {status}", (clock, "dim"))


@contextmanager
def working(status: str = "Starting") -> Iterator[Progress]:
    """Show progress, and send whatever is printed meanwhile to stderr, to keep stdout for the result."""
    progress = Progress(status)
    progress.start()
    try:
        with redirect_stdout(sys.stderr):
            yield progress
    finally:
        progress.stop()
