"""Builds test programs, and turns the compiler's errors into failures."""

from __future__ import annotations

import json
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

from truegreen.languages.external.failures import build_failure
from truegreen.languages.external.session import Job, Session
from truegreen.languages.results import Cause, Failure
from truegreen.languages.rust.command import CargoTest
from truegreen.languages.rust.targets import Target
from truegreen.text import clip

# No such name, import, member, field or trait; a private one; other arguments.
_LACKING = re.compile(r"E0(026|061|405|412|422|423|425|432|433|531|560|599|603|609|624)")
_SLIP = re.compile(
    r"cannot find value `[a-z_]\w*` in this scope|unlinked crate|undeclared crate|use (std|core)::"
)
_NOT_FETCHED = re.compile(
    r"offline|no matching package|failed to download|failed to (get|load source)|linker `"
)

InTests = Callable[[str, int], bool]  # whether a byte of a file is part of a test


def cause_in_test(code: str, rendered: str) -> Cause:
    return (
        Cause.MISSING_SYMBOL if _LACKING.fullmatch(code) and not _SLIP.search(rendered) else Cause.BROKEN_TEST
    )


class Building(Job):
    timed = False

    def __init__(
        self, session: Session, command: CargoTest, chosen: Sequence[str], in_tests: InTests
    ) -> None:
        self.folder = session.project.root
        self.programs: dict[str, str] = {}  # by the root file of their crate
        self.libraries: list[str] = []  # folders that build scripts have put shared libraries in
        self.failed = False
        self._session, self._in_tests = session, in_tests
        self._flags = [*command.flags, *([] if "--release" in command.flags else ["--profile=test"]), *chosen]
        self._diagnostics: dict[str, list[Failure]] = defaultdict(list)

    def argv(self, stopped: Sequence[str]) -> list[str]:
        # `cargo test` stops at the first crate that fails, and so would hide the tests of all the others.
        return ["cargo", "build", "--keep-going", "--message-format=json", *self._flags]

    def read(self, line: str) -> str | None:
        try:
            message = json.loads(line)
            return self._handle_event(message["reason"], message)
        except (ValueError, LookupError, TypeError):
            return None if re.match(r"\s+(Compiling|Finished|Locking) |warning: ", line) else line

    def conclude(self, exit_code: int) -> list[str]:
        self.failed = bool(exit_code)
        return []

    def blames(self, target: Target) -> bool:
        return target.root in self._diagnostics

    def explain(self, target: Target, path: str) -> Failure:
        """Why a target was not built: its own errors, or else those of what it depends on."""
        others = [found for listed in self._diagnostics.values() for found in listed]
        diagnostics = self._diagnostics.get(target.root) or others
        output = clip(self._session.output, 4000)
        cause = Cause.ENVIRONMENT if _NOT_FETCHED.search(output) else Cause.BUILD
        unplaced = Failure(cause=cause, message=output.strip().partition("\n")[0], output=output)
        return build_failure(diagnostics or [unplaced], path)

    def _handle_event(self, reason: str, message: dict[str, Any]) -> str | None:
        if reason == "build-script-executed":
            self.libraries += [path.rpartition("=")[2] for path in message["linked_paths"]]
        elif reason == "compiler-artifact" and message["executable"] and message["profile"]["test"]:
            self.programs[self._session.relative(message["target"]["src_path"])] = message["executable"]
        elif reason == "compiler-message" and message["message"]["level"] == "error":
            if failure := self._diagnose(message["message"]):
                self._diagnostics[self._session.relative(message["target"]["src_path"])].append(failure)
            return str(message["message"]["rendered"])
        return None

    def _diagnose(self, error: dict[str, Any]) -> Failure | None:
        span = next((span for span in error["spans"] if span["is_primary"]), None)
        if not span:
            return None
        while span["expansion"] and self._path(span) not in self._session.files:
            span = span["expansion"]["span"]
        path, code = self._path(span), (error["code"] or {}).get("code", "error")
        in_tests = self._in_tests(path, span["byte_start"])
        return Failure(
            cause=cause_in_test(code, error["rendered"]) if in_tests else Cause.BUILD,
            kind=code,
            message=error["message"],
            path=path if path in self._session.files else None,
            line=span["line_start"] if path in self._session.files else None,
            output=clip(error["rendered"], 4000),
        )

    def _path(self, span: dict[str, Any]) -> str:
        return self._session.relative(span["file_name"], self.folder)
