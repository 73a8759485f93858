"""Runs test programs and doctests, and reads libtest's events."""

from __future__ import annotations

import json
import re
from abc import abstractmethod
from collections.abc import Callable, Sequence
from typing import Any

from truegreen.languages.external.session import Job, Session
from truegreen.languages.paths import folder_of
from truegreen.languages.results import Cause, Failure, Outcome, TestResult, file_of
from truegreen.languages.rust.building import cause_in_test
from truegreen.languages.rust.command import CargoTest
from truegreen.languages.rust.doctests import DOCTEST
from truegreen.languages.rust.targets import Target
from truegreen.text import clip

# One test at a time, so that a crash has one culprit.
_OPTIONS = ("-Zunstable-options", "--format=json", "--report-time", "--test-threads=1")
_OUTCOMES = {"ok": Outcome.PASSED, "failed": Outcome.FAILED, "ignored": Outcome.SKIPPED}
_PANIC = re.compile(
    r"panicked at (.+?):(\d{1,9}):\d+:\n(.*?)(?:\nnote: |\nstack backtrace|\n\n|\Z)", re.DOTALL
)
_COMPILER_ERROR = re.compile(r"^error(?:\[(E\d+)\])?: (.*)", re.MULTILINE)
_DOCTEST_NAME = re.compile(r"(.+?) - (?:(.+) )?\(line (\d{1,9})\).*")


class _Libtest(Job):
    def __init__(self, session: Session, files: Sequence[str]) -> None:
        self.files = files
        self._session = session
        self._heard: dict[str, str] = {}  # the id of each name
        self._open = self._ended = 0  # suites

    @abstractmethod
    def test_id(self, name: str) -> str: ...

    def read(self, line: str) -> str | None:
        printed, brace, event = line.partition('{ "type": ')
        try:
            shown = self._handle_event(json.loads(brace + event))
        except (ValueError, LookupError, TypeError):
            return line
        return (printed + shown) or None

    def conclude(self, exit_code: int) -> list[str]:
        session = self._session
        failed = any(
            session.tally.results[t].outcome.red for t in self._heard.values() if t in session.tally.results
        )
        if self._open or not self._ended:
            session.fault(self.files, Cause.CRASH, f"The tests ended with code {exit_code}, and no verdict.")
        elif exit_code and not failed:
            session.fault(
                self.files, Cause.CRASH, f"No test failed, but the program ended with code {exit_code}."
            )
        return []

    def _handle_event(self, event: dict[str, Any]) -> str:
        what = event["event"]
        if event["type"] == "suite":
            self._open, self._ended = int(what == "started"), self._ended + (what != "started")
            return ""
        test = self._heard[event["name"]] = self.test_id(str(event["name"]))
        if what == "started":
            self._session.tally.start(test)
        elif what in _OUTCOMES:
            text = f"{event.get('stdout', '')}\n{event.get('message', '')}".strip()
            result = TestResult(
                id=test,
                outcome=_OUTCOMES[what],
                seconds=event.get("exec_time", 0),
                failure=self._failure(text) if what == "failed" else None,
                reason=text if what == "ignored" else "",
            )
            self._session.tally.record(result)
            return f"test {event['name']} ... {what}"
        return ""

    def _failure(self, text: str) -> Failure:
        session, output = self._session, clip(text, 4000)
        if "Couldn't compile the test" in text and (error := _COMPILER_ERROR.search(text)):
            return Failure(cause=cause_in_test(error[1] or "", text), message=error[2], output=output)
        panics = list(_PANIC.finditer(text))
        if not panics:  # it gave back an error, or did not panic when it should have
            return Failure(
                cause=Cause.ASSERTION, message=clip(text, 500) or "The test failed.", output=output
            )
        path, message = session.relative(panics[-1][1], session.project.root), panics[-1][3].strip()
        sides = re.search(r"^ +left: (.*)\n +right: (.*)", message, re.MULTILINE)
        code = (
            b"".join(session.read(path).split(b"\n")[int(panics[-1][2]) - 1 :][:1])
            if path in session.files
            else b""
        )
        stub = message.startswith(("not yet implemented", "not implemented"))
        asserted = message.startswith("assertion") or b"assert" in code
        return Failure(
            cause=Cause.MISSING_SYMBOL if stub else Cause.ASSERTION if asserted else Cause.EXCEPTION,
            kind="panic",
            message=clip(message, 2000),
            path=path if code else None,
            line=int(panics[-1][2]) if code else None,
            actual=clip(sides[1], 500) if sides else None,
            expected=clip(sides[2], 500) if sides else None,
            output=output,
        )


class ProgramRun(_Libtest):
    def __init__(self, session: Session, target: Target, files: Sequence[str], argv: Sequence[str]) -> None:
        super().__init__(session, files or [target.root])
        self.folder = folder_of(target.manifest)
        self._target, self._argv = target, argv

    def argv(self, stopped: Sequence[str]) -> list[str]:
        session = self._session
        argv = [*self._argv, *_OPTIONS]
        if stopped:
            return [*argv, "--exact", *(f"--skip={name}" for name in self._heard)]
        argv += [f"--shuffle-seed={seed}"] if (seed := session.shuffle_seed) else []
        return [*argv, *self._filters()]

    def test_id(self, name: str) -> str:
        return self._target.test_id(name)

    def _filters(self) -> list[str]:
        """Return libtest's name filters. They may let more tests run than were asked for, never fewer."""
        selected = self._session.request.select
        modules = {module.path: module.names for module in self._target.modules}
        ours = [test for test in selected if file_of(test) in modules]
        if any("::" not in test and (test in modules or not test.endswith(".rs")) for test in selected):
            return []
        return ["::".join([*modules[file_of(test)], test.partition("::")[2]]) for test in ours]


class CustomRun(Job):
    """A target with `harness = false` is one test: a program that passes by ending with code 0."""

    timed = False

    def __init__(self, session: Session, target: Target, program: str) -> None:
        self.folder, self.files = folder_of(target.manifest), [target.root]
        self._session, self._program, self._test = session, program, f"{target.root}::main"

    def argv(self, stopped: Sequence[str]) -> list[str]:
        return [self._program]

    def conclude(self, exit_code: int) -> list[str]:
        message, output = f"The program ended with code {exit_code}.", clip(self._session.output, 4000)
        failure = Failure(cause=Cause.ASSERTION, message=message, output=output) if exit_code else None
        outcome = Outcome.FAILED if exit_code else Outcome.PASSED
        self._session.tally.record(TestResult(id=self._test, outcome=outcome, failure=failure))
        return []


class DoctestRun(_Libtest):
    timed = False  # cargo may build first

    def __init__(
        self,
        session: Session,
        command: CargoTest,
        files: Sequence[str],
        numbers: Callable[[str], dict[int, int]],
    ) -> None:
        super().__init__(session, files)
        self.folder = session.project.root
        self._command, self._numbers = command, numbers

    def argv(self, stopped: Sequence[str]) -> list[str]:
        # Rustdoc splits its arguments at spaces, so of a name only the item can be given.
        items = [_DOCTEST_NAME.fullmatch(name) for name, test in self._heard.items() if test in stopped]
        skipped = [f"--skip={(item[2] or f'{item[3]})').split()[0]}" for item in items if item]
        cargo = ["cargo", "test", "--doc", "--no-fail-fast", "--quiet", *self._command.flags]
        return [*cargo, "--", *_OPTIONS, *self._command.test_flags, *skipped]

    def test_id(self, name: str) -> str:
        parts = _DOCTEST_NAME.fullmatch(name)
        if not parts:
            raise ValueError(name)
        path = self._session.relative(parts[1], self.folder)
        number = self._numbers(path).get(int(parts[3]), f"line {parts[3]}")
        test = "::".join(filter(None, [path, DOCTEST, parts[2]]))
        return test if number == 1 else f"{test}[{number}]"
