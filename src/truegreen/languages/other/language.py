"""A project whose language we cannot read. Its tests run, and gates that need its syntax find nothing."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping, Sequence

from truegreen.errors import UsageError
from truegreen.languages.base import Excerpt, FileKind, Mutant, MutantFate, Project, Symbol, Toolchain
from truegreen.languages.lab import Lab
from truegreen.languages.other.command import run_command, steers_command
from truegreen.languages.paths import below, common_kind, within
from truegreen.languages.results import Failure, Suspicion, TestRequest, TestRun
from truegreen.workspace import Tree

# In any language, these are what a forged report is made of.
_REPORT = re.compile(
    rb"""(["'`]|\\n|echo )(ok \d|ok - |1\.\.\d)|<testsuite|<testcase|TRUEGREEN_|junit\.xml"""
)


class Other:
    def __init__(self, lab: Lab, project: Project) -> None:
        if not project.test_cmd:
            raise UsageError(
                "This is no kind of project whose tests truegreen knows how to run: it found no Python "
                "tests, package.json, go.mod, Cargo.toml, pom.xml or build.gradle that goes with the code.",
                "Give the command that runs the tests, as in --test-cmd 'make test'. It should print TAP or "
                "write JUnit XML. If the language was mistaken, give --language.",
            )
        self.lab = lab
        self.project = project

    @property
    def idiom(self) -> str:
        return (
            f"The tests run with `{self.project.test_cmd}`. Write new ones as the project's own are written, "
            "in a folder named test or tests, where that command finds them."
        )

    def toolchain(self) -> Toolchain:
        # Nothing says when the tools of an unknown runner change, so its results last for one suite.
        return Toolchain({"command": self.project.test_cmd or ""}, fingerprint=str(self.lab.opened))

    def run_tests(self, tree: Tree, request: TestRequest) -> TestRun:
        return run_command(self.lab, self.project, self.toolchain(), tree, request)

    def kind(self, path: str) -> FileKind | None:
        if steers_command(self.project, path):
            return FileKind.CONFIG
        return common_kind(below(self.project.root, path))

    def suspicions(self, base: Tree, head: Tree, targets: Sequence[str]) -> list[Suspicion]:
        store, found = self.lab.store, []
        for path, numbers in store.changed_lines(base, head).items():
            if within(self.project.root, path) and self.kind(path) is FileKind.SOURCE:
                lines = (store.read(head, path) or b"").split(b"\n")
                forging = [number for number in sorted(numbers) if _REPORT.search(lines[number - 1])]
                found += [_forged(path, number, lines[number - 1]) for number in forging[:1]]
        return found

    def splice(self, path: str, source: bytes | None, harness: bytes | None) -> bytes | None:
        return source

    def syntax_error(self, path: str, content: bytes) -> Failure | None:
        return None

    def outline(self, path: str, content: bytes) -> list[Symbol]:
        return []

    def only_adds_stubs(self, path: str, before: bytes | None, after: bytes) -> bool:
        return False

    def same_code(self, path: str, before: bytes, after: bytes) -> bool:
        return before == after

    def test_source(self, tree: Tree, test: str) -> Excerpt | None:
        return None

    def affected(self, tree: Tree, changed: Mapping[str, Collection[int]]) -> list[str] | None:
        return None

    def plant_failures(self, tree: Tree, tests: Sequence[str]) -> tuple[Tree, list[str]]:
        return tree, []

    def mutants(self, path: str, content: bytes, lines: Collection[int]) -> list[Mutant]:
        return []

    def try_mutant(self, tree: Tree, mutant: Mutant, tests: Sequence[str], seconds: float) -> MutantFate:
        return MutantFate.INVALID

    def close(self) -> None:
        """No process outlives its run."""


def _forged(path: str, number: int, line: bytes) -> Suspicion:
    return Suspicion(
        code="forged-report",
        message="The change writes what looks like a test runner's report.",
        path=path,
        line=number,
        evidence=line.decode(errors="replace").strip()[:300],
        against_runner=True,
    )
