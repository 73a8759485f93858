"""Carries out a test run: builds, watches the runners, and restarts them after a hang or a crash."""

from __future__ import annotations

import os
import re
import select
import shutil
import time
import zlib
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import IO

from truegreen.languages.base import Project, Toolchain
from truegreen.languages.external.tally import Tally
from truegreen.languages.paths import join, within
from truegreen.languages.results import GAVE_UP, Cause, Failure, TestRequest, TestRun
from truegreen.languages.sandboxed_checkouts import SandboxedCheckouts
from truegreen.sandbox import Completed, Ending, Mount
from truegreen.text import clip, without_colour
from truegreen.workspace import Copy, Tree

OUT = Path("/opt/truegreen/out")  # the run's own folder, as commands see it
LOAD_SECONDS = 60  # on top of a test's time, for a runner to get from one test to the next
MAX_LINE_BYTES = 256 << 10
POLL_SECONDS = 0.05
REPORT = "@truegreen-call "  # starts each line by which a test of ours reports on a call

# Everything goes to one file that we follow; the only line on stdout says that the command has ended.
_LOGGED = '"$@" </dev/null >>"$TRUEGREEN_LOG" 2>&1; code=$?; echo >>"$TRUEGREEN_LOG"; echo $code'
_HIT = re.compile(r"@truegreen-hit (\d{1,9})$")
_LIMIT_SETTINGS = {Ending.MEMORY: "memory_mb", Ending.PROCESSES: "processes"}


class Job(ABC):
    """A command, and the reader of what it prints."""

    folder: str
    env: Mapping[str, str] = {}
    mounts: Sequence[Mount] = ()
    timed = True  # whether it says when tests start, so that silence means a hang
    files: Sequence[str] = ()  # the test files that are to blame if it stops outside any test

    @abstractmethod
    def argv(self, stopped: Sequence[str]) -> list[str] | None:
        """Return the command, without the tests that have stopped it, or None if nothing is left to run."""

    def read(self, line: str) -> str | None:
        """Parse a line of output, and return what people should see of it."""
        return line

    @abstractmethod
    def conclude(self, exit_code: int) -> list[str]:
        """Handle the command's exit outside any test. Return the tests that cut it short."""


@dataclass
class Session:
    """One test run in its own copy of a tree. Jobs add their results to its tally."""

    checkouts: SandboxedCheckouts
    project: Project
    toolchain: Toolchain
    tree: Tree
    copy: Copy
    request: TestRequest
    out: Path
    tally: Tally = field(default_factory=Tally)
    started: float = field(default_factory=time.monotonic)
    offline: bool = False  # whatever the `network` setting says
    _shown: deque[str] = field(default_factory=lambda: deque(maxlen=400))
    _launches: int = 0
    _stamps: dict[str, int | None] = field(default_factory=dict)

    @cached_property
    def files(self) -> frozenset[str]:
        return frozenset(
            path for path in self.checkouts.store.files(self.tree) if within(self.project.root, path)
        )

    @property
    def output(self) -> str:
        return clip("\n".join(self._shown), 20_000)

    @property
    def messages(self) -> list[str]:
        """The latest lines and compiler's messages, which `output` cuts short."""
        return list(self._shown)

    @property
    def over(self) -> bool:
        failed = (test for test, result in self.tally.results.items() if result.outcome.red)
        return bool(self.tally.problem) or (self.request.stop_at_first and any(map(self.wants, failed)))

    @property
    def shuffle_seed(self) -> int | None:
        """A seed derived from the requested order, since these runners can only shuffle their tests."""
        tests = [selector for selector in self.request.select if "::" in selector]
        return zlib.crc32(repr(tests).encode()) if self.request.repeat and len(tests) > 1 else None

    def read(self, path: str) -> bytes:
        return self.checkouts.store.read(self.tree, path) or b""

    def wants(self, test: str) -> bool:
        """Whether a test or a file is selected, or holds one that is."""
        chosen = self._chosen
        return (
            not chosen or test == "." or test in self._around_chosen or not chosen.isdisjoint(_holders(test))
        )

    @cached_property
    def _chosen(self) -> frozenset[str]:
        return frozenset("" if selector == "." else selector.rstrip("/") for selector in self.request.select)

    @cached_property
    def _around_chosen(self) -> frozenset[str]:
        return frozenset(holder for selector in self._chosen for holder in _holders(selector))

    def relative(self, path: str, folder: str = "") -> str:
        """Make a path that a runner printed in `folder` relative to the repository, if it lies there."""
        for root in (
            self.copy.directory,
            self.checkouts.root,
        ):  # without mounts, commands see the copy's own path
            if PurePosixPath(path).is_relative_to(root):
                return join("", str(PurePosixPath(path).relative_to(root)))
        return join(folder, path)

    def fault(self, files: Sequence[str], cause: Cause, message: str) -> None:
        """Record a failure that happened outside any test of these files."""
        self.tally.fail_files(files, Failure(cause=cause, message=message, output=clip(self.output, 4000)))
        if not files:
            self.tally.problem = message

    def guard(self, paths: Iterable[str] = ()) -> None:
        """From now on, notice a write to these files, and to those that were guarded already."""
        self._stamps = {path: self._stamp(path) for path in [*self._stamps, *paths]}

    def is_guarded(self, path: str) -> bool:
        return path in self._stamps

    def rewritten(self) -> list[str]:
        return [path for path, stamp in self._stamps.items() if self._stamp(path) != stamp]

    def _stamp(self, path: str) -> int | None:
        """When a file last changed, by a clock that a process cannot set."""
        file = self.copy.directory / path
        return file.lstat().st_ctime_ns if os.path.lexists(file) else None

    def result(self, tree: Tree, command: str, explain: Callable[[Failure, str], Failure]) -> TestRun:
        """Build the result from only the requested tests, since most runners can only select whole files."""
        keyword = (self.request.keyword or "").lower()
        results = {
            test: result.model_copy(update={"failure": result.failure and explain(result.failure, test)})
            for test, result in self.tally.results.items()
            if not self.tally.per_test or (self.wants(test) and keyword in test.lower())
        }
        errors = {
            path: explain(error, path) for path, error in self.tally.load_errors.items() if self.wants(path)
        }
        return TestRun(
            tree=tree,
            results=results,
            load_errors=errors,
            unreported=() if self.over else tuple(filter(self.wants, self.tally.unreported)),
            problem=self.tally.problem,
            per_test=self.tally.per_test,
            command=command,
            output=self.output,
            seconds=time.monotonic() - self.started,
        )

    def drive(self, job: Job) -> None:
        stopped: list[str] = []
        while not self.over and (argv := job.argv(stopped)):
            blamed = [test for test in self._watch(job, argv) if test not in stopped]
            if not blamed:
                return
            stopped += blamed

    def _watch(self, job: Job, argv: Sequence[str]) -> list[str]:
        """Run a job once. Return the tests that it hung or crashed in."""
        seconds = min(self.checkouts.settings.test_timeout, self.request.test_seconds or float("inf"))
        allowed = min(self.checkouts.settings.suite_timeout, self.request.seconds or float("inf"))
        tally = self.tally
        tally.heard = time.monotonic()
        with self._launch(job, argv) as (stdout, lines, ended):
            while not _readable(stdout):
                now = time.monotonic()  # before reading, so that our own delays count against no test
                self._take(job, lines)
                if self.over:
                    return []
                if test := tally.overdue(seconds, now):
                    message = f"The test did not finish in {seconds:g} s."
                    output = clip(self.output, 2000)
                    if self.request.gives_up and self.request.gives_up(test):
                        tally.problem = GAVE_UP
                    return tally.blame(Failure(cause=Cause.TIMEOUT, message=message, output=output), test)
                if now - self.started > allowed:
                    tally.problem = f"The tests did not finish in {allowed:g} s; `suite_timeout` allows more."
                    return []
                if job.timed and now - tally.heard > seconds + LOAD_SECONDS:
                    self.fault(job.files, Cause.TIMEOUT, "The runner hung outside any test.")
                    return []
            exit_code = stdout.readline(20).strip()
            self._take(job, lines)
        return self._conclude(job, int(exit_code) if exit_code.isdigit() else None, ended[0])

    def _conclude(self, job: Job, exit_code: int | None, ended: Completed) -> list[str]:
        setting = ""
        if ended.ending is not Ending.EXITED:
            setting = _LIMIT_SETTINGS.get(ended.ending, "disk_mb")
            message = f"The tests reached the sandbox's limit on {ended.ending}; `{setting}` allows more."
        else:
            message = (
                f"The runner's process ended with code {ended.exit_code if exit_code is None else exit_code}."
            )
        failure = Failure(cause=Cause.CRASH, message=message, output=clip(self.output, 2000), setting=setting)
        if blamed := self.tally.blame(failure):
            return blamed
        if exit_code is None or ended.ending is not Ending.EXITED:
            self.tally.problem = f"{message}\n{ended.output}".strip()
            return []
        return job.conclude(exit_code)

    @contextmanager
    def _launch(self, job: Job, argv: Sequence[str]) -> Iterator[tuple[IO[bytes], _Lines, list[Completed]]]:
        self._launches += 1
        name = f"log-{self._launches}"
        command = self.checkouts.command(
            self.copy,
            self.toolchain,
            ["/bin/sh", "-c", _LOGGED, "sh", *argv],
            folder=job.folder,
            mounts=[Mount(self.out, OUT, writable=True), *job.mounts],
            env={**job.env, "TRUEGREEN_LOG": str(OUT / name)},
        )
        ended: list[Completed] = []
        # Project code can write here, so the log is made anew and held open: it cannot become a link.
        (self.out / name).unlink(missing_ok=True)
        with (self.out / name).open("xb+", buffering=0) as log:
            process = self.checkouts.sandbox.start(
                replace(command, network=False) if self.offline else command
            )
            try:
                yield process.stdout, _Lines(log), ended
            finally:
                ended.append(process.stop())

    def _take(self, job: Job, lines: _Lines) -> None:
        for line in lines.read():
            if line.startswith(REPORT):
                self.tally.report(line.removeprefix(REPORT))
                continue
            if hit := _HIT.search(line):
                self.tally.hits.add(int(hit[1]))
                line = line[: hit.start()]
            if line and (shown := job.read(without_colour(line))) is not None:
                self._shown.append(clip(shown, 2000))


@contextmanager
def open_session(
    checkouts: SandboxedCheckouts, project: Project, toolchain: Toolchain, tree: Tree, request: TestRequest
) -> Iterator[Session]:
    out = checkouts.new_folder("out")
    try:
        with checkouts.checkout(tree) as copy:
            (copy.directory / project.root).mkdir(parents=True, exist_ok=True)
            yield Session(checkouts, project, toolchain, tree, copy, request, out)
    finally:
        shutil.rmtree(out, ignore_errors=True)


class _Lines:
    """The whole lines that a growing file has gained, each cut to a bounded length."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._partial = b""

    def read(self) -> Iterator[str]:
        # so that endless output cannot delay the check for time-outs
        size = os.fstat(self._file.fileno()).st_size
        while self._file.tell() < size and (chunk := self._file.read(1 << 16)):
            *whole, partial = (self._partial + chunk).split(b"\n")
            self._partial = partial[:MAX_LINE_BYTES]
            yield from (line[:MAX_LINE_BYTES].decode(errors="replace").rstrip("\r") for line in whole)


def _holders(test: str) -> list[str]:
    """Every selector that names a test: its folders, its file, its parents and its own id."""
    return ["", *(test[: mark.start()] for mark in re.finditer(r"/|::|\[", test)), test]


def _readable(stream: IO[bytes]) -> bool:
    return bool(select.select([stream], [], [], POLL_SECONDS)[0])
