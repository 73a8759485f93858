"""Runs a test script that cannot be taken apart, and takes over each runner that it starts."""

from __future__ import annotations

import json
import re
import shlex
from collections.abc import Callable, Sequence
from dataclasses import replace

from truegreen.languages.external.session import Session
from truegreen.languages.external.shell import SimpleCommand
from truegreen.languages.javascript.runners import INSIDE, Choice, command_line
from truegreen.languages.javascript.running import BuildStep, Event, RunnerRun
from truegreen.languages.javascript.scripts import Invocation, invocation_of, is_lint
from truegreen.languages.javascript.tap_runners import TapResults, tap_arguments
from truegreen.languages.other.command import CommandRun
from truegreen.languages.results import Cause
from truegreen.workspace.folders import write_atomically


class WatchedScript(RunnerRun):
    """Runs a script while watch.cjs pauses each installed program at its start, until `_answer` decides."""

    timed = False

    def __init__(self, session: Session, command: str, is_test: Callable[[str], bool]) -> None:
        super().__init__(session, Invocation("script", ["/bin/sh", "-c"], [command]), is_test)
        self.must_run_whole = False  # a program that we skipped may have been the test
        self._command = command
        self._plain = CommandRun(session, command)
        self._choice = Choice()
        self._skipped = False
        self._tap_runner: tuple[str, str] | None = None  # its name and its folder
        preloads = f"--require={INSIDE}/watch.cjs --require={INSIDE}/read-only.cjs"
        options = f"{self.env['NODE_OPTIONS']} {preloads}"
        self.env = {**self.env, **self._plain.env, "NODE_OPTIONS": options, "TRUEGREEN_WATCH": "1"}

    def argv(self, stopped: Sequence[str]) -> list[str]:
        self._choice = self._begin(stopped)
        return self._plain.argv(stopped)

    def read(self, line: str) -> str | None:
        shown = super().read(line)
        return self._plain.read(line) if shown == line else shown

    def conclude(self, exit_code: int) -> list[str]:
        session, driven = self._session, self._invocation.runner != "script"
        if self._tap_runner:
            self._read_tap(*self._tap_runner, 0 if driven else exit_code)
        if driven:
            return super().conclude(exit_code)
        if self._tap_runner:
            return []
        if exit_code and re.search(r"\berror TS\d+", session.output):
            return BuildStep(session, self._command).conclude(exit_code)
        self.must_run_whole = self._skipped
        return [] if self._skipped else self._plain.conclude(exit_code)

    def _read_tap(self, runner: str, folder: str, exit_code: int) -> None:
        session, tap = self._session, self._plain.tap
        results = TapResults(session, folder, self._is_test)
        (results.read_ava if runner == "ava" else results.read_node_tap)(tap.points)
        tap.check_plan(session.tally)
        if exit_code and not session.tally.failed and not session.tally.problem:
            session.fault([], Cause.CRASH, f"No test failed, but the script ended with code {exit_code}.")

    def _handle_event(self, event: Event) -> str | None:
        if event.event == "runner" and event.words:
            self._invocation, self._ended = Invocation(event.words[0], event.words, []), False
        elif event.event == "program" and event.words and re.fullmatch(r"[\d-]{1,40}", event.id):
            answer = self._answer(event)
            write_atomically(
                self._session.out / f"answer-{event.id}.json", json.dumps(answer).encode(), 0o644
            )
            return f"not run: {shlex.join(event.words)}" if "skip" in answer else None
        return super()._handle_event(event)

    def _answer(self, event: Event) -> dict[str, object]:
        session, (program, *arguments) = self._session, event.words
        folder = session.relative(event.folder)
        if program in ("ava", "tap"):
            self._tap_runner = program, folder
            return {"words": tap_arguments(program, arguments, event.version)}
        if is_lint(shlex.join(event.words)):
            self._skipped = True
            return {"skip": True}
        invocation = invocation_of(SimpleCommand({}, event.words))
        if not invocation or invocation.runner == "node" or folder.startswith("/"):
            return {}
        self._invocation, self._ended = invocation, False
        if invocation.runner == "vitest":
            self._copy_reporter(folder)
        choice = self._choice if folder == self.folder else replace(self._choice, files=())
        return {"words": command_line(replace(invocation, version=event.version), choice, [])[1:]}
