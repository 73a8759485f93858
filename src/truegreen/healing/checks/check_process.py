"""Runs one check file in a sandbox of its own, so that no file can touch another's results."""

from __future__ import annotations

import os
import pickle
import select
import sys
import time
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from truegreen.sandbox import Command, Ending, Limits, Mount, Sandbox
from truegreen.settings import Settings
from truegreen.text import clip

IMAGE = "docker.io/library/python:3.12-slim"
MAX_MESSAGE_BYTES = 1 << 20

_START = (
    "import sys; sys.path.append(sys.argv[1]); from truegreen.live.runner import main; main(*sys.argv[2:])"
)


class Listed(BaseModel, frozen=True):
    name: str
    about: str = ""
    needs: tuple[str, ...] = ()


class Loaded(BaseModel):
    said: Literal["loaded"]
    checks: list[Listed]


class Asked(BaseModel):
    said: Literal["probe"]
    probe: str
    arguments: dict[str, Any]


class Ended(BaseModel):
    said: Literal["ended"]
    raised: str = ""
    message: str = ""


Said = Loaded | Asked | Ended
_SAID: TypeAdapter[Said] = TypeAdapter(Annotated[Said, Field(discriminator="said")])


class LostError(Exception):
    """The check's process ended, hung or sent an unreadable message. It has been stopped."""


class CheckProcess:
    def __init__(self, sandbox: Sandbox, settings: Settings, folder: Path, file: str) -> None:
        self._process = sandbox.start(_command(sandbox, settings, folder, file))
        self._sink, self._source = self._process.stdin.fileno(), self._process.stdout.fileno()
        os.set_blocking(self._sink, False)

    def send(self, message: object, deadline: float) -> Said:
        """Send a message and return the answer."""
        unsent = memoryview(pickle.dumps(message, protocol=5))
        while unsent:
            self._await(self._sink, select.POLLOUT, deadline)
            try:
                unsent = unsent[os.write(self._sink, unsent) :]
            except BrokenPipeError:
                raise self._lost("ended early") from None
        return self.receive(deadline)

    def receive(self, deadline: float) -> Said:
        line = b""
        while not line.endswith(b"\n") and len(line) < MAX_MESSAGE_BYTES:
            self._await(self._source, select.POLLIN, deadline)
            if not (chunk := os.read(self._source, 1 << 16)):
                raise self._lost("ended early")
            line += chunk
        try:
            return _SAID.validate_json(line)
        except ValidationError:
            raise self._lost("sent something that cannot be read") from None

    def close(self) -> None:
        self._process.stop()

    def _await(self, descriptor: int, event: int, deadline: float) -> None:
        poll = select.poll()
        poll.register(descriptor, event)
        left = deadline - time.monotonic()
        if left <= 0 or not poll.poll(left * 1000):
            raise self._lost("ran out of time (the setting is `test_timeout`)")

    def _lost(self, how: str) -> LostError:
        completed = self._process.stop()
        if completed.ending is not Ending.EXITED:
            how = f"was stopped at the limit on {completed.ending}"
        return LostError(f"The check {how}.\n{clip(completed.output, 1000)}".strip())


def _command(sandbox: Sandbox, settings: Settings, folder: Path, file: str) -> Command:
    """Build a command that sees Python, our package and the checks: no repository, variables or network."""
    package = Path(__file__).resolve().parents[2]
    shown, python = [package, folder], "python3"
    if sandbox.shares_system:
        python = os.path.realpath(getattr(sys, "_base_executable", sys.executable))
        shown += [Path(python), *(Path(python).parents[1] / name for name in {"lib", sys.platlibdir})]
    return Command(
        argv=[python, "-I", "-S", "-B", "-c", _START, str(package.parent), str(folder), file],
        cwd=folder,
        mounts=[Mount(path, path) for path in shown],
        limits=Limits(memory_mb=settings.memory_mb, processes=settings.processes, disk_mb=settings.disk_mb),
        image=IMAGE,
    )
