"""Runs one package's test program, and parses what it prints."""

from __future__ import annotations

import re
from collections import defaultdict, deque
from collections.abc import Sequence
from pathlib import Path

from truegreen.languages.external.session import Job, Session
from truegreen.languages.go.building import PROGRAMS, Program
from truegreen.languages.go.packages import TEST_FUNCTION
from truegreen.languages.results import Cause, Failure, Outcome, TestResult
from truegreen.sandbox import Mount
from truegreen.text import clip

MARK = "\x16"  # since Go 1.20, the runner puts this before each line of its own
MAX_LINES = 200  # that are kept of one test's output

_EVENT = re.compile(r"=== (RUN|PAUSE|CONT|NAME) +(\S*)")
_RESULT = re.compile(r"--- (PASS|FAIL|SKIP): (\S+) \((\d+\.\d+)s\)")
_OUTCOMES = {"PASS": Outcome.PASSED, "FAIL": Outcome.FAILED, "SKIP": Outcome.SKIPPED}
_LOGGED = re.compile(r".*?    (\S+\.go):(\d{1,9}): ?(.*)")
_FRAME = re.compile(r"\t(.+\.go):(\d{1,9})( \+0x\w+)?")


class PackageRun(Job):
    def __init__(
        self,
        session: Session,
        folder: str,
        files: Sequence[str],
        program: Program,
        directory: Path,
        marked: bool,
    ) -> None:
        self.folder, self.files = folder, files
        self.mounts = [Mount(directory, PROGRAMS)]
        self._session, self._program, self._marked = session, program, marked
        texts = {path: session.read(path).decode(errors="replace") for path in reversed(files)}
        self._homes = {name: path for path, text in texts.items() for name in TEST_FUNCTION.findall(text)}
        self._lines: dict[str, deque[str]] = defaultdict(lambda: deque(maxlen=MAX_LINES))
        self._current = ""
        self._panic: list[str] = []
        self._finished = False

    def argv(self, stopped: Sequence[str]) -> list[str] | None:
        session = self._session
        due = [name for name in self._homes if name != "TestMain" and session.wants(self._id(name))]
        due = [name for name in due if self._id(name) not in session.tally.results]
        narrowed = bool(stopped or session.request.select)
        if narrowed and not due:
            return None
        self._current, self._panic, self._finished = "", [], False
        argv = [str(PROGRAMS / self._program.name), *self._program.arguments, "-test.timeout=0"]
        argv.append("-test.v=test2json" if self._marked else "-test.v=true")
        argv += [f"-test.run=^({'|'.join(due)})$"] if narrowed else []
        return argv + ([f"-test.shuffle={seed}"] if (seed := session.shuffle_seed) else [])

    def read(self, line: str) -> str | None:
        printed, mark, own = line.rpartition(MARK)
        if self._marked and not mark:
            self._output(line)
        elif not self._event(own.strip()):
            self._output(own)
        return (printed + own) or None

    def conclude(self, exit_code: int) -> list[str]:
        session = self._session
        ours = {
            test: result
            for test, result in session.tally.results.items()
            if test.startswith(tuple(self.files))
        }
        failed = [test for test, result in ours.items() if result.outcome.red]
        if not self._finished and self._current and self._id(self._current) in failed:
            return self._record_panic(failed)
        if not self._finished:
            ended = self._panicked() or Failure(
                cause=Cause.CRASH, message="The tests ended without a verdict."
            )
            session.tally.fail_files(
                self.files, ended.model_copy(update={"output": clip(session.output, 4000)})
            )
        elif exit_code and not failed:
            session.fault(
                self.files, Cause.CRASH, f"No test failed, but the program ended with code {exit_code}."
            )
        return []

    def _id(self, name: str) -> str:
        top, *inner = name.split("/")
        return "::".join([self._homes.get(top, self.files[0]), top, *inner])

    def _event(self, line: str) -> bool:
        tally = self._session.tally
        if event := _EVENT.search(line):
            self._current = event[2]
            if event[1] == "PAUSE":
                tally.pause(self._id(event[2]))
            elif event[1] != "NAME" and event[2]:
                self._start(event[2], resumed=event[1] == "CONT")
        elif result := _RESULT.search(line):
            self._current = result[2]
            self._record(result[2], _OUTCOMES[result[1]], float(result[3]))
        elif line in ("PASS", "FAIL"):
            self._finished = True
        return bool(event or _RESULT.search(line))

    def _start(self, name: str, resumed: bool) -> None:
        tally, test = self._session.tally, self._id(name)
        if not self._marked and not resumed:
            # Older versions report subtests only when their parent ends.
            for other in [other for other in tally.running if not test.startswith(f"{other}::")]:
                tally.pause(other)
        if test not in tally.results:
            tally.start(test)

    def _output(self, line: str) -> None:
        if (self._panic or line.startswith(("panic: ", "fatal error: "))) and len(self._panic) < MAX_LINES:
            self._panic.append(line)
        self._lines[self._current].append(line[:2000])

    def _record(self, name: str, outcome: Outcome, seconds: float) -> None:
        own = list(self._lines[name])
        inner = (
            [line for other, lines in self._lines.items() if other.startswith(f"{name}/") for line in lines]
            if outcome.red
            else []
        )
        failure = self._failure(own + inner) if outcome.red else None
        reason = own[-1].strip().partition(": ")[2] if own and outcome is Outcome.SKIPPED else ""
        test = self._id(name)
        self._session.tally.record(
            TestResult(id=test, outcome=outcome, seconds=seconds, failure=failure, reason=reason)
        )

    def _failure(self, lines: Sequence[str]) -> Failure:
        output = clip("\n".join(lines), 4000)
        logged = next(filter(None, map(_LOGGED.fullmatch, lines)), None)
        path = self._session.relative(logged[1], self.folder) if logged else ""
        placed = logged if path in self._session.files else None
        return Failure(
            cause=Cause.ASSERTION,
            message=(logged and logged[3]) or clip(" ".join(output.split()), 500) or "The test failed.",
            path=path if placed else None,
            line=int(placed[2]) if placed else None,
            output=output,
        )

    def _record_panic(self, failed: Sequence[str]) -> list[str]:
        """Attach a panic to its test. The runner reports the test as failed, prints the panic, and ends."""
        tally, top = self._session.tally, self._id(self._current.partition("/")[0])
        for test in failed:
            if f"{test}::".startswith(f"{top}::") and (panic := self._panicked()):
                tally.results[test] = tally.results[test].model_copy(update={"failure": panic})
        return [top]

    def _panicked(self) -> Failure | None:
        if not self._panic:
            return None
        session = self._session
        frames = [
            (session.relative(frame[1]), int(frame[2]))
            for frame in map(_FRAME.fullmatch, self._panic)
            if frame
        ]
        path, line = next(((path, line) for path, line in frames if path in session.files), (None, None))
        message = re.sub(r" \[recovered.*\]$", "", self._panic[0].partition(": ")[2])
        output = clip("\n".join(self._panic), 4000)
        return Failure(
            cause=Cause.EXCEPTION, kind="panic", message=message, path=path, line=line, output=output
        )
