"""Runs a package's builds and runners, and reads the events of our reporters."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Sequence
from pathlib import Path

from pydantic import BaseModel, ValidationError

from truegreen.languages.external.failures import INSTALL, build_failure
from truegreen.languages.external.session import OUT, Job, Session
from truegreen.languages.javascript.calls import REPEAT
from truegreen.languages.javascript.failures import Thrown, explain
from truegreen.languages.javascript.runners import FOR_VITE, INSIDE, Choice, command_line
from truegreen.languages.javascript.scripts import Invocation
from truegreen.languages.paths import below, join, within
from truegreen.languages.results import Cause, Failure, Outcome, TestResult, file_of
from truegreen.sandbox import Mount
from truegreen.text import clip
from truegreen.workspace.folders import write_atomically

PREFIX = "@truegreen "
NOT_FOUND = 127  # the shell's code for a program that is not there

_OURS = Path(__file__).parents[2] / "in_sandbox" / "javascript"


class Event(BaseModel):
    event: str
    file: str | None = None
    names: list[str] = []
    repeat: int = 1  # which of its file's tests with these names it is
    outcome: Outcome = Outcome.FAILED
    ms: float | None = None
    reruns: int = 0
    reason: str = ""
    error: Thrown | None = None
    # These describe a program that a watched script starts.
    id: str = ""
    words: list[str] = []
    version: str = ""
    folder: str = ""


class BuildStep(Job):
    timed = False

    def __init__(self, session: Session, command: str) -> None:
        self.folder = session.project.root
        self._session, self._command = session, command

    def argv(self, stopped: Sequence[str]) -> list[str]:
        return ["/bin/sh", "-c", self._command]

    def conclude(self, exit_code: int) -> list[str]:
        session = self._session
        if exit_code == NOT_FOUND:
            session.tally.problem = f"`{self._command}` could not start. {INSTALL}"
        elif exit_code:
            lines = re.findall(r"^.*\berror TS\d+.*", session.output, re.MULTILINE)
            thrown = [Thrown(message=line) for line in lines] or [
                Thrown(name="SyntaxError", stack=session.output)
            ]
            found = [explain(each, session, session.is_guarded, loading=True) for each in thrown]
            found = [each.model_copy(update={"output": each.output or each.message}) for each in found]
            # What is built may be tested under another path, so the whole project is what failed to load.
            session.tally.load_errors[self.folder or "."] = build_failure(found, "")
        return []


class RunnerRun(Job):
    def __init__(self, session: Session, invocation: Invocation, is_test: Callable[[str], bool]) -> None:
        self.folder = session.project.root
        self.mounts = [Mount(_OURS, INSIDE)]
        self._session, self._invocation, self._is_test = session, invocation, is_test
        self._open: list[str] = []
        self._broken: dict[str, Failure] = {}
        self._heard: set[str] = set()
        self._ended = False
        options = [session.toolchain.env.get("NODE_OPTIONS"), invocation.env.get("NODE_OPTIONS")]
        options += [f"--require={INSIDE}/read-only.cjs"] if invocation.runner == "vitest" else []
        self.env = {
            **invocation.env,
            "NODE_OPTIONS": " ".join(filter(None, options)),
            "TRUEGREEN_INSIDE": str(INSIDE),
            "TRUEGREEN_CHOICE": str(OUT / "choice.json"),
            "TRUEGREEN_ROOT": str(session.checkouts.root),
        }
        self.files = self._open

    def argv(self, stopped: Sequence[str]) -> list[str]:
        if self._invocation.runner == "vitest":
            self._copy_reporter(self.folder)
        files = [below(self.folder, file) for file in self._session.files]
        argv = command_line(self._invocation, self._begin(stopped), files)
        plug_and_play = ".pnp." in self.env["NODE_OPTIONS"] and argv[0] != "node"
        return ["node", f"{INSIDE}/start.cjs", *argv] if plug_and_play else argv

    def _copy_reporter(self, folder: str) -> None:
        for file in _OURS.glob("vitest-*"):
            self._session.copy.write(join(folder, f"{FOR_VITE}/{file.name}"), file.read_bytes())

    def _begin(self, stopped: Sequence[str]) -> Choice:
        """Forget the last launch, and tell the reporters which tests this one is for."""
        session = self._session
        self._open.clear()
        self._broken, self._ended = {}, False
        select = [selector.rstrip("/") for selector in session.request.select]
        # Runners choose by title, so tests that share one run together.
        select += [REPEAT.sub("", test) for test in select if REPEAT.search(test)]
        listed = json.dumps({"select": select, "stopped": stopped})
        write_atomically(session.out / "choice.json", listed.encode(), 0o644)
        files = {file_of(selector) for selector in select}
        named = all(re.search(r"\.[cm]?[jt]sx?$", file) and within(self.folder, file) for file in files)
        return Choice(
            files=sorted(below(self.folder, file) for file in files) if named else (),
            names=[test.split("::")[1:] for test in select] if all("::" in test for test in select) else (),
            stopped=[test.split("::")[1:] for test in stopped],
            seed=session.shuffle_seed,
        )

    def read(self, line: str) -> str | None:
        if not line.startswith(PREFIX):
            return line
        try:
            return self._handle_event(Event.model_validate(json.loads(line.removeprefix(PREFIX))))
        except (ValueError, ValidationError, RecursionError):
            return line

    def conclude(self, exit_code: int) -> list[str]:
        session, tally = self._session, self._session.tally
        every = sorted(self._heard)
        for path, failure in self._broken.items():
            tally.fail_files([path] if path else every, failure)
        if exit_code == NOT_FOUND and not every:
            tally.problem = f"{self._invocation.program[0]} is not installed. {INSTALL}"
        elif not self._ended:
            self._explain_early_end(exit_code)
        elif exit_code and not tally.failed:
            session.fault(every, Cause.CRASH, f"No test failed, but the runner ended with code {exit_code}.")
        return []

    def _explain_early_end(self, exit_code: int) -> None:
        session = self._session
        thrown = explain(Thrown(stack=session.output), session, self._is_test, loading=True)
        if self._invocation.runner in ("mocha", "tape", "uvu") and thrown.kind and not self._heard:
            session.tally.load_errors[self.folder or "."] = thrown  # it loads every file before it reports
        else:
            ending = f"The runner ended with code {exit_code}, and no verdict: {clip(thrown.message, 300)}"
            session.tally.problem = ending

    def _handle_event(self, event: Event) -> str | None:
        tally = self._session.tally
        path = self._session.relative(event.file) if event.file else ""
        # Node.js joins nested names like this, and so cannot tell them from one name that holds the sign.
        test = "::".join([path, *event.names]).replace(" > ", "::")
        match event.event:
            case "loading":
                self._open.append(path)
            case "closed" if path in self._open:
                self._open.remove(path)
                tally.pause(path)
            case "next":
                for other in [other for other in tally.running if file_of(other) == path]:
                    tally.pause(other)
                tally.start(test)
            case "start":
                tally.start(test)
            case "pause":
                tally.pause(test)
            case "broken":
                failure = explain(event.error or Thrown(), self._session, self._is_test, loading=True)
                self._broken.setdefault(path, failure)
            case "result":
                self._heard.add(path)
                tally.pause(test)  # tests that share a title share a clock
                test += f"[{event.repeat}]" if event.repeat > 1 else ""
                tally.record(self._result(test, event))
                return f"{event.outcome} {test}"
            case "end":
                self._ended = True
        return None

    def _result(self, test: str, event: Event) -> TestResult:
        failure = (
            explain(event.error or Thrown(), self._session, self._is_test) if event.outcome.red else None
        )
        if failure and event.outcome is Outcome.TIMEOUT:
            failure = failure.model_copy(update={"cause": Cause.TIMEOUT})
        seconds = (event.ms or 0) / 1000
        return TestResult(
            id=test,
            outcome=event.outcome,
            seconds=seconds,
            failure=failure,
            reason=event.reason,
            reruns=event.reruns,
        )
