"""Runs a user's test command, and reads whatever report it leaves."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from truegreen.languages.base import Project, Toolchain
from truegreen.languages.external.failures import with_remedy
from truegreen.languages.external.session import OUT, Job, Session, open_session
from truegreen.languages.other.junit import read_junit
from truegreen.languages.other.naming import Naming
from truegreen.languages.other.tap import Tap
from truegreen.languages.paths import below, join
from truegreen.languages.results import Cause, Failure, Outcome, TestRequest, TestResult, TestRun, file_of
from truegreen.languages.sandboxed_checkouts import SandboxedCheckouts
from truegreen.text import clip
from truegreen.workspace import Tree
from truegreen.workspace.folders import open_regular

MAX_REPORT_BYTES = 64 << 20
REPORT = OUT / "junit.xml"

_NOT_STARTED = (126, 127)  # the shell's codes for a program that it cannot find or run
# The files that a task runner reads, by its name.
_STEERING = {
    "make": r"(GNU)?[Mm]akefile|.*\.mk",
    "just": r"\.?[Jj]ustfile",
    "rake": r"Rakefile",
    "rspec": r"\.rspec",
    "prove": r"\.proverc",
    "mvn": r"pom\.xml|\.mvn/.*",
    "gradle": r"(build|settings)\.gradle(\.kts)?",
    "ctest": r"CMakeLists\.txt",
    "phpunit": r"phpunit.*\.xml(\.dist)?",
    "nox": r"noxfile\.py",
}
_SCRIPT = re.compile(
    r"""(?:^|[;&|(]\s*|(?<![\w.-])(?:sh|bash|perl|ruby|python3?|node|tclsh|lua|php)(?:\s+-\w+)*\s+["']?)"""
    r"(?:\w+=\S*\s+)*(?=([\w./-]+))"
)


def run_command(
    checkouts: SandboxedCheckouts, project: Project, toolchain: Toolchain, tree: Tree, request: TestRequest
) -> TestRun:
    """Run the whole of `project.test_cmd`, and pick the requested tests from its results."""
    with open_session(checkouts, project, toolchain, tree, request) as session:
        command = drive_command(session, project.test_cmd or "")
    return session.result(tree, command, lambda failure, _: with_remedy(failure))


def drive_command(session: Session, command: str) -> str:
    session.drive(CommandRun(session, command))
    return command


def started_scripts(folder: str, command: str) -> list[str]:
    return [join(folder, script) for script in _SCRIPT.findall(command)]


def steers_command(project: Project, path: str) -> bool:
    """Whether a file is a script that the test command starts, or the recipe of its task runner."""
    command, inner = project.test_cmd or "", below(project.root, path)
    if path in started_scripts(project.root, command):
        return True
    return any(
        re.search(rf"\b{tool}w?\b", command) and re.fullmatch(_STEERING[tool], inner) for tool in _STEERING
    )


class CommandRun(Job):
    timed = False

    def __init__(self, session: Session, command: str) -> None:
        self.folder = session.project.root
        self.env = {"TRUEGREEN_JUNIT": str(REPORT)}
        self._session = session
        self._command = command
        self.tap = Tap()
        scripts = [path for path in started_scripts(self.folder, command) if path in session.files]
        self._naming = Naming(self.folder, session.files, scripts[0] if len(scripts) == 1 else None)

    def argv(self, stopped: Sequence[str]) -> list[str]:
        return ["/bin/sh", "-c", self._command.replace("{junit}", str(REPORT))]

    def read(self, line: str) -> str:
        self.tap.read(line)
        return line

    def conclude(self, exit_code: int) -> list[str]:
        session, tally = self._session, self._session.tally
        if not self._read_reports():
            self._read_exit_code(exit_code)
        elif exit_code and not tally.problem and not tally.failed:
            message = f"No test failed, but the command ended with code {exit_code}."
            session.fault(sorted(set(map(file_of, tally.results))), Cause.CRASH, message)
        return []

    def _read_reports(self) -> bool:
        session, naming = self._session, self._naming
        reports = list(self._junit_reports())
        for report in reports:
            try:
                read_junit(report, naming, session.tally, lambda path: session.relative(path, self.folder))
            except ValueError as error:
                session.tally.problem = f"The JUnit report cannot be read: {error}."
        if not reports and self.tap.is_tap:
            self.tap.report(naming, session.tally)
        return bool(reports) or self.tap.is_tap

    def _read_exit_code(self, exit_code: int) -> None:
        session, tally = self._session, self._session.tally
        if exit_code in _NOT_STARTED:
            tally.problem = f"The test command could not start: {clip(session.output, 500)}"
        elif "{junit}" in self._command:
            # Most often the code did not compile, which is a red like any other.
            failure = Failure(
                cause=Cause.CRASH, message="No JUnit report was written.", output=session.output
            )
            tally.load_errors[self.folder or "."] = failure
        else:
            message = f"The test command ended with code {exit_code}."
            failure = Failure(cause=Cause.ASSERTION, message=message, output=clip(session.output, 4000))
            outcome = Outcome.FAILED if exit_code else Outcome.PASSED
            test = self._naming.unplaced
            tally.record(TestResult(id=test, outcome=outcome, failure=failure if exit_code else None))
            tally.per_test = False

    def _junit_reports(self) -> Iterator[bytes]:
        """Yield the new reports. One that the tree holds already is stale, unless the command rewrote it."""
        session = self._session
        top = session.out if "{junit}" in self._command else session.copy.directory / self.folder
        for file in dict.fromkeys([*xml_files(session.out), *xml_files(top)]):
            with open_regular(file) as opened:
                content = opened.read(MAX_REPORT_BYTES)
            stale = file.is_relative_to(session.copy.directory) and self._is_copy(content)
            if re.search(rb"<testsuites?\b", content[:4096]) and not stale:
                yield content

    def _is_copy(self, content: bytes) -> bool:
        """Whether a report is a copy of a fixture, as build tools make in their own folders."""
        session = self._session
        return any(session.read(path) == content for path in session.files if path.endswith(".xml"))


def xml_files(top: Path) -> list[Path]:
    """List XML files without following links, since project code could write to these folders."""
    if top.resolve() != top.parent.resolve() / top.name:
        return []
    found = [
        Path(folder, name) for folder, _, names in os.walk(top) for name in names if name.endswith(".xml")
    ]
    return sorted(path for path in found if path.is_file() and not path.is_symlink())
