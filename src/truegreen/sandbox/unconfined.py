"""Implements `--sandbox none`: the limits, a scrubbed environment and a private HOME, but no isolation."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path

from truegreen.errors import SetupError
from truegreen.sandbox.base import Command, Ending, Mount
from truegreen.sandbox.job import Backend, Launch
from truegreen.sandbox.layout import Layout, mount_points
from truegreen.sandbox.script import SYSTEM_PATH, scrubbed_environment, start_script
from truegreen.sandbox.supervised import SupervisedLaunch
from truegreen.sandbox.watchdog import Watchdog


class Unconfined(Backend):
    name = "none"
    shares_system = True

    def probe(self) -> None:
        self.run(Command(["true"], Path("/")))

    def prepare(self, command: Command, cleanup: ExitStack) -> Launch:
        return _Launch(command, cleanup)


class _Launch(SupervisedLaunch):
    def __init__(self, command: Command, cleanup: ExitStack) -> None:
        super().__init__(cleanup)
        self._limits = command.limits
        mounts = Layout(command).mounts
        self._writable = [self.scratch, *(mount.source for mount in mounts if mount.writable)]
        _link_nested_mounts(mounts, cleanup)
        home, temporary, script = self.scratch / "home", self.scratch / "tmp", self.scratch / "start"
        home.mkdir()
        temporary.mkdir()
        path = f"{SYSTEM_PATH}:{os.environ.get('PATH', '')}".rstrip(":")
        defaults = {**scrubbed_environment(home, temporary), "PATH": path}
        script.write_bytes(start_script(_on_host(command, mounts), defaults))
        self.environment = {}
        self.supervise(["/bin/sh", str(script)])

    def attach(self, pid: int) -> None:
        self._watchdog = Watchdog(self._limits, self._writable, pid)

    def breach(self) -> Ending | None:
        return self._watchdog.breach()

    def failure(self, output: str) -> SetupError:
        return SetupError(f"Cannot start a command: {output}", "Check that /bin/sh runs.")


def _on_host(command: Command, mounts: Sequence[Mount]) -> Command:
    """Rewrite sandbox paths as host paths, also within `--junitxml=/out/report.xml` or a list of folders."""
    if not mounts:
        return command
    # A mount at its own path maps to itself, which keeps an outer mount from moving it.
    sources = {str(mount.target): str(mount.source) for mount in mounts}
    targets = "|".join(map(re.escape, sorted(sources, key=len, reverse=True)))
    pattern = re.compile(rf"(?<![\w./-])(?:{targets})(?![\w.-])")

    def moved(text: str | Path) -> str:
        return pattern.sub(lambda match: sources[match[0]], str(text))

    return replace(
        command,
        argv=[moved(argument) for argument in command.argv],
        cwd=Path(moved(command.cwd)),
        env={name: moved(value) for name, value in command.env.items()},
        search_path=[Path(moved(folder)) for folder in command.search_path],
    )


def _link_nested_mounts(mounts: Sequence[Mount], cleanup: ExitStack) -> None:
    """Link in `node_modules` and the like for the command, since relative paths cannot be rewritten."""
    for mount, point in mount_points(mounts):
        # A folder that is mounted at its own path is the user's, not a copy.
        if point in (mount.source, mount.target):
            continue
        # Only an empty place is taken: each of these calls fails on anything else.
        with suppress(OSError):
            if point.is_dir():
                point.rmdir()
                cleanup.callback(point.mkdir, exist_ok=True)
            elif point.exists() and not point.is_symlink() and point.stat().st_size == 0:
                point.unlink()
                cleanup.callback(point.touch)
            point.parent.mkdir(parents=True, exist_ok=True)
            point.symlink_to(mount.source)
            cleanup.callback(_remove_link, point)


def _remove_link(path: Path) -> None:
    if path.is_symlink():
        path.unlink()
