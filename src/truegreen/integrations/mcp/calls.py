"""Run a tool call as a `truegreen` command in its own process, so that a cancellation ends all of it."""

from __future__ import annotations

import subprocess
import sys
from collections import deque
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from itertools import count, dropwhile

import anyio
from anyio.abc import ByteReceiveStream, Process
from anyio.streams.text import TextReceiveStream
from mcp.server.mcpserver.exceptions import ToolError

CLEAN_UP_SECONDS = 15
LAST_LINES = 40

Progress = Callable[[float, float | None, str | None], Awaitable[None]]


async def call(arguments: Sequence[str], progress: Progress, stdin: str = "") -> bytes:
    """Run the command and return its stdout. Report each line of its stderr as progress."""
    # With -P, a file in the repository cannot stand in for one of our modules.
    command = [sys.executable, "-P", "-m", "truegreen", *arguments]
    if any("\0" in argument for argument in arguments):
        raise ToolError("An argument holds a NUL character.")
    log: deque[str] = deque(maxlen=LAST_LINES)
    async with await anyio.open_process(command, stdin=subprocess.PIPE) as process:
        assert process.stdin and process.stdout and process.stderr
        try:
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(_relay, process.stderr, progress, log)
                with suppress(anyio.BrokenResourceError):
                    await process.stdin.send(stdin.encode(errors="replace"))
                    await process.stdin.aclose()
                output = b"".join([chunk async for chunk in process.stdout])
            code = await process.wait()
        finally:
            await _end(process)
    if code < 0 or not output:
        complaint = list(dropwhile(lambda line: not line.startswith("Error:"), log)) or log
        raise ToolError("\n".join(complaint).removeprefix("Error: ") or f"It ended with exit code {code}.")
    return output


async def _relay(stream: ByteReceiveStream, progress: Progress, log: deque[str]) -> None:
    steps, rest = count(1), ""
    async for text in TextReceiveStream(stream, errors="replace"):
        *lines, rest = (rest + text).split("\n")
        for line in filter(str.strip, lines):
            log.append(line)
            await progress(next(steps), None, line.strip())


async def _end(process: Process) -> None:
    """Terminate before killing, so that the process stops its sandboxes and its run can be resumed."""
    for ending in (process.terminate, process.kill):
        if process.returncode is None:
            with suppress(ProcessLookupError):
                ending()
            with anyio.move_on_after(CLEAN_UP_SECONDS, shield=True):
                await process.wait()
