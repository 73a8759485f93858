"""Pauses a process partway through pytest's start, as a checkpoint that forks a worker for each job.

Checkpoints form a stack. Only the newest listens to the host; when it leaves, its parent carries on.
"""

from __future__ import annotations

import gc
import os
import signal
import time
from contextlib import suppress

from .bytecode import Bytecode
from .channel import Channel, Job
from .leftovers import Leftovers, adopt_orphans, end_descendants

DUMP_SIGNAL = signal.SIGXCPU  # a worker answers it with its stack, and ends
POLL_SECONDS = 0.02
DUMP_SECONDS = 5


class Checkpoint:
    def __init__(self, channel: Channel, bytecode: Bytecode, leftovers: Leftovers | None) -> None:
        self._channel = channel
        self._bytecode = bytecode
        self._leftovers = leftovers  # None where the sandbox itself is thrown away after the run

    def serve(self) -> Job:
        """Fork a worker for each job. This returns only in the worker, with its job."""
        self._adopts = self._leftovers is not None and adopt_orphans()
        gc.freeze()  # or each worker's collections would copy every page
        while True:
            job = self._channel.receive()
            if job.get("leave"):
                os._exit(0)
            self._bytecode.keep(job.get("compile", ()), job.get("forget", False))
            worker = os.fork()
            if worker == 0:
                self._channel.owner = os.getpid()
                os.setpgid(0, 0)
                return job
            if "until" in job:
                os.waitpid(worker, 0)
                self._sweep(job["token"])
            else:
                self._sweep(self._watch(worker))

    def _watch(self, worker: int) -> str:
        """Wait for the host to end the job. Its token came after the fork, so no worker can know it."""
        running = True
        while running and not self._channel.has_command(POLL_SECONDS):
            ended, status = os.waitpid(worker, os.WNOHANG)
            if ended:
                running = False
                self._channel.send("exited", code=os.waitstatus_to_exitcode(status))
        command = self._channel.receive()
        if running and command.get("dump"):
            running = _ask_for_stack(worker)
        with suppress(OSError):
            os.killpg(worker, signal.SIGKILL)
        if running:
            os.kill(worker, signal.SIGKILL)
            os.waitpid(worker, 0)
        return str(command["token"])

    def _sweep(self, token: str) -> None:
        clean = False
        if self._adopts and self._leftovers:
            end_descendants()
            clean = self._leftovers.remove()
        self._channel.send("swept", token=token, clean=clean, output=self._channel.take_output())


def _ask_for_stack(worker: int) -> bool:
    """Signal the worker to dump its stack and exit. Return whether it still runs."""
    os.kill(worker, DUMP_SIGNAL)
    deadline = time.monotonic() + DUMP_SECONDS
    while time.monotonic() < deadline:
        if os.waitpid(worker, os.WNOHANG)[0]:
            return False
        time.sleep(0.002)
    return True
