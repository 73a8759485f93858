"""Implements `Language` for a project that we cannot parse. Its tests run; gates on syntax find nothing."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence

from truegreen.errors import UsageError
from truegreen.languages.base import Excerpt, FileKind, Mutant, MutantFate, Project, Symbol, Toolchain
from truegreen.languages.other.command import run_command, steers_command
from truegreen.languages.paths import below, common_kind
from truegreen.languages.results import Failure, TestRequest, TestRun
from truegreen.languages.sandboxed_checkouts import SandboxedCheckouts
from truegreen.workspace import Tree


class Other:
    def __init__(self, checkouts: SandboxedCheckouts, project: Project) -> None:
        if not project.test_cmd:
            raise UsageError(
                "This is no kind of project whose tests truegreen knows how to run: it found no Python "
                "tests, package.json, go.mod, Cargo.toml, pom.xml or build.gradle that goes with the code.",
                "Give the command that runs the tests, as in --test-cmd 'make test'. It should print TAP or "
                "write JUnit XML. If the language was mistaken, give --language.",
            )
        self.checkouts = checkouts
        self.project = project

    @property
    def idiom(self) -> str:
        return (
            f"The tests run with `{self.project.test_cmd}`. Write new ones as the project's own are written, "
            "in a folder named test or tests, where that command finds them."
        )

    def toolchain(self) -> Toolchain:
        # Nothing says when the tools of an unknown runner change, so its results last for one suite.
        return Toolchain({"command": self.project.test_cmd or ""}, fingerprint=str(self.checkouts.opened))

    def run_tests(self, tree: Tree, request: TestRequest) -> TestRun:
        return run_command(self.checkouts, self.project, self.toolchain(), tree, request)

    def kind(self, path: str) -> FileKind | None:
        if steers_command(self.project, path):
            return FileKind.CONFIG
        return common_kind(below(self.project.root, path))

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

    def try_mutant(self, tree: Tree, mutant: Mutant, tests: Sequence[str], seconds: float) -> MutantFate:
        return MutantFate.INVALID

    def close(self) -> None:
        """Do nothing, since no process outlives its run."""
