"""Every back end, ready for a test, and bubblewrap once more as an ordinary user."""

import functools
import multiprocessing
import os
import secrets
import shutil
import subprocess
import textwrap
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil
import pytest

from truegreen.sandbox import Command, Limits, Mount, open_sandbox
from truegreen.sandbox.container import Container
from truegreen.sandbox.engine import Engine

IMAGE = "localhost/truegreen-test"
NOBODY = 65534
PROJECT = Path("/project")

_CONTAINER = pytest.param("container", marks=pytest.mark.slow)
BACK_ENDS = ["bubblewrap", "none", _CONTAINER]
WALLED = ["bubblewrap", "bubblewrap-unprivileged", _CONTAINER]
EVERY = [*WALLED, "none"]


@functools.cache
def engine_with_test_image():
    name = os.environ.get("SANDBOX_TEST_ENGINE", "podman")
    inspect = [name, "image", "inspect", IMAGE]
    if not shutil.which(name) or subprocess.run(inspect, capture_output=True).returncode:
        pytest.skip(f"needs {name} and the image that scripts/build-test-image makes")
    return Engine.named(name)


def make_sandbox(name):
    if name != "container":
        return open_sandbox(name)
    sandbox = Container()
    sandbox.engine = engine_with_test_image()
    return sandbox


class Unprivileged:
    """Runs commands from a process that has given up root."""

    name = "bubblewrap"

    def __init__(self):
        self._worker = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _become_nobody)

    def run(self, command):
        return self._worker.submit(_run_in_worker, command).result()

    def close(self):
        self._worker.shutdown()


def _become_nobody():
    # All imports are done by now: the interpreter may lie where only root can read.
    os.setgroups([])
    os.setgid(NOBODY)
    os.setuid(NOBODY)


_opened = functools.cache(open_sandbox)


def _run_in_worker(command):
    return _opened("bubblewrap").run(command)


@dataclass
class Bench:
    """A sandbox, a host folder, and `work` in that folder, which commands see as /project."""

    sandbox: object
    folder: Path
    uid: int

    @property
    def work(self):
        return self.folder / "work"

    def write(self, name, text=""):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    def command(self, *argv, mounts=(), limits=None, **fields):
        # The user owns every file, so that only the sandbox can be what refuses.
        for path in [self.folder, *self.folder.rglob("*")]:
            os.lchown(path, self.uid, -1)
        fields = {"cwd": PROJECT, "image": IMAGE} | fields
        mounts = [Mount(self.work, PROJECT, writable=True), *mounts]
        return Command(argv, mounts=mounts, limits=Limits(**{"seconds": 120} | (limits or {})), **fields)

    def run(self, *argv, **fields):
        return self.sandbox.run(self.command(*argv, **fields))

    def shell(self, script, **fields):
        return self.run("sh", "-c", script, **fields)

    def python(self, source, **fields):
        return self.run("python3", "-S", "-c", textwrap.dedent(source), **fields)


class Sleeper:
    """A `sleep` that can be told from every other process of the machine."""

    def __init__(self):
        self.seconds = f"600.{secrets.randbelow(10**12)}"
        self.command = f"sleep {self.seconds}"

    def count(self):
        found = 0
        for pid in psutil.pids():
            with suppress(psutil.Error):
                found += psutil.Process(pid).cmdline() == ["sleep", self.seconds]
        return found


def eventually(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
