"""Runs Maven or Gradle, and reads its JUnit XML and its compilers' errors."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from pathlib import Path

from truegreen.languages.external.failures import build_failure
from truegreen.languages.external.session import OUT, Job, Session
from truegreen.languages.external.tally import Tally
from truegreen.languages.java.command import INIT_SCRIPT, BuildCommand, init_script
from truegreen.languages.other.command import MAX_REPORT_BYTES, xml_files
from truegreen.languages.other.junit import read_junit
from truegreen.languages.other.naming import Naming
from truegreen.languages.paths import folder_of, join, within
from truegreen.languages.results import Cause, Failure, Outcome, TestResult, file_of
from truegreen.text import clip
from truegreen.workspace.folders import open_regular, write_atomically

BUILD_FILE = re.compile(r"(^|/)(pom\.xml|build\.gradle(\.kts)?)$")
CODE = (".java", ".kt", ".groovy", ".scala")

_DIAGNOSTIC = re.compile(
    r"\[ERROR\] +(?:file://)?(/.+?\.\w+): ?[\[(]?(\d+)[,:\] ][\d\]) :]*(.*)"  # under Maven
    r"|(/.+?\.java):(\d+): error: (.*)|e: (?:file://)?(/.+?\.kt): ?\(?(\d+)[\d,:) ]*(.*)"
)
_LACKING = re.compile(
    r"cannot find symbol|cannot be applied to|no suitable (method|constructor)|does not exist"
    r"|has private access|is not public|does not override|incompatible types|Unresolved reference"
)
_OFFLINE = re.compile(r"offline mode|[Cc]ould not (be )?resolve|Non-resolvable|was not found in any of")
_TOOL_ERROR = re.compile(r"(\[ERROR\] )+(Failed to|Plugin|Some problems|Error resolving)|\* What went wrong")
_FORK_DIED = "The forked VM terminated without properly saying goodbye"
_FRAME = re.compile(r"\bat (?:\S*/)?([\w.$]+)\.[\w$<>]+\((\w+\.\w+):(\d+)\)")
_ASSERTION = re.compile(r"Assertion|ComparisonFailure|MultipleFailures|Verification|WantedButNotInvoked")


class BuildRun(Job):
    timed = False

    def __init__(
        self, session: Session, command: BuildCommand, repository: Path, is_test: Callable[[str], bool]
    ) -> None:
        self.folder = session.project.root
        # A new Gradle home each time: tests can write there, and Gradle runs the scripts that it finds there.
        self.env = {"GRADLE_USER_HOME": str(OUT / "gradle"), **command.env}
        if home := session.toolchain.env.get("GRADLE_USER_HOME"):  # the set-up step's
            self.env = {"GRADLE_RO_DEP_CACHE": f"{home}/caches", **self.env}
        self._session, self._command, self._repository, self._is_test = session, command, repository, is_test
        self._code = sorted(path for path in session.files if path.endswith(CODE))
        self._diagnostics: dict[tuple[str, str, str], Failure] = {}
        self._errors: list[str] = []  # what the tool says of its own failure
        self._fork_died = False

    def argv(self, stopped: Sequence[str]) -> list[str]:
        files = {file_of(selector) for selector in self._session.request.select}
        classes = [_class_of(path, self._session.read(path)) for path in sorted(files)]
        chosen = [] if self._command.filters or not all(classes) else classes
        write_atomically(self._session.out / INIT_SCRIPT, init_script(chosen), 0o644)
        return self._command.argv(self._repository, chosen)

    def read(self, line: str) -> str:
        self._fork_died |= _FORK_DIED in line
        if found := _DIAGNOSTIC.fullmatch(line.strip()):
            path, number, message = (group for group in found.groups() if group is not None)
            self._diagnostics[path, number, message] = self._diagnostic(path, int(number), message, line)
        elif _TOOL_ERROR.match(line) and not self._errors:
            self._errors = [line]
        elif 0 < len(self._errors) < 8 and not re.search(r"^\* Try|^\[ERROR\] *$|^ @ *$", self._errors[-1]):
            self._errors.append(line)
        return line

    def conclude(self, exit_code: int) -> list[str]:
        session, tally = self._session, self._session.tally
        self._read_reports()
        said = clip("\n".join(self._errors[:-1] or self._errors) or session.output[-1000:], 1500)
        if self._fork_died:
            tally.problem = "A test's JVM ended before it had reported, as it does after System.exit."
        elif exit_code and self._diagnostics:
            self._blame_unbuilt_modules()
        elif exit_code and _OFFLINE.search(said):
            tally.problem = (
                f"A dependency is missing, and tests have no network. Run `{self._command}` once yourself "
                f"to download it.\n{said}"
            )
        elif exit_code:
            tally.problem = f"`{self._command}` ended with code {exit_code}.\n{said}"
        return []

    def _read_reports(self) -> None:
        session = self._session
        for file in xml_files(session.copy.directory / self.folder):
            path = session.relative(str(file))
            if not file.name.startswith("TEST-") or path in session.files:
                continue
            module = re.sub(r"(^|/)(target|build)/(\w+-reports|test-results)/.*", "", path)
            if module == path:
                continue
            found, naming = Tally(), _ClassNaming(module, [p for p in self._code if within(module, p)])
            with open_regular(file) as opened:
                try:
                    read_junit(opened.read(MAX_REPORT_BYTES), naming, found, session.relative)
                except ValueError as error:
                    session.tally.problem = f"The report {path} cannot be read: {error}."
            for result in found.results.values():
                session.tally.record(self._explained(result, module))

    def _blame_unbuilt_modules(self) -> None:
        """Give unbuilt tests a load error: one error stops its module, and the modules that depend on it."""
        session = self._session
        modules = [folder_of(path) for path in session.files if BUILD_FILE.search(path)]
        for path in filter(self._is_test, self._code):
            inner = max((module for module in modules if within(module, path)), key=len, default=self.folder)
            sources = re.match(r"(.*/)?src/[^/]+", path)
            place = sources[0] if sources else join(inner, "") or "."
            if place not in session.tally.load_errors and not any(
                within(place, file_of(test)) for test in session.tally.results
            ):
                session.tally.load_errors[place] = build_failure(list(self._diagnostics.values()), path)
        if not session.tally.load_errors:
            session.tally.problem = f"The build failed: {next(iter(self._diagnostics.values())).output}"

    def _diagnostic(self, printed: str, line: int, message: str, output: str) -> Failure:
        path = self._session.relative(printed)
        cause = Cause.BUILD
        if self._is_test(path):
            cause = Cause.MISSING_SYMBOL if _LACKING.search(message) else Cause.BROKEN_TEST
        return Failure(cause=cause, kind="error", message=message, path=path, line=line, output=output)

    def _explained(self, result: TestResult, module: str) -> TestResult:
        """Set the cause by the exception's type: Gradle calls any a failure, and Surefire an error."""
        if not (failure := result.failure):
            return result
        cause = Cause.ASSERTION if _ASSERTION.search(failure.kind) else Cause.EXCEPTION
        if re.search(r"not (yet )?implemented", failure.message, re.IGNORECASE):
            cause = Cause.MISSING_SYMBOL
        update: dict[str, object] = {"cause": cause}
        for name, file, line in _FRAME.findall(failure.output):
            ending = "/".join(["", *name.split(".")[:-1], file])
            if paths := [path for path in self._code if f"/{path}".endswith(ending)]:
                update |= {"path": max(paths, key=lambda path: within(module, path)), "line": int(line)}
                break
        failure = failure.model_copy(update=update)
        return result.model_copy(update={"outcome": Outcome.FAILED, "failure": failure})


class _ClassNaming(Naming):
    def place(self, group: str, file: str = "") -> tuple[str, list[str]]:
        return super().place(group.replace("$", "."), file)

    def unique(self, path: str, names: Sequence[str]) -> str:
        """Drop a method's parameter types, which each version of each tool writes in its own way."""
        return super().unique(path, [*names[:-1], re.sub(r"^(\w+)[({][^)}]*[)}]", r"\1", names[-1])])


def _class_of(path: str, content: bytes) -> str:
    """The full name of a test file's class, or nothing if that is not sure."""
    name = re.search(r"(\w+)\.(java|kt|groovy)$", path, re.ASCII)
    package = re.search(rb"(?m)^\s*package\s+([\w.]+)", content)
    return "" if not name else f"{package[1].decode()}.{name[1]}" if package else name[1]
