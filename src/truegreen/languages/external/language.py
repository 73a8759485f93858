"""A language whose syntax tree-sitter reads, and whose runner is a program that we watch."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property

from tree_sitter import Node

from truegreen.languages.base import (
    EditKind,
    Excerpt,
    FileKind,
    Mutant,
    MutantFate,
    Project,
    Symbol,
    Toolchain,
)
from truegreen.languages.external import failures
from truegreen.languages.external.session import Session, open_session
from truegreen.languages.lab import Lab
from truegreen.languages.other.command import drive_command, steers_command
from truegreen.languages.paths import below, common_kind, within
from truegreen.languages.results import Cause, Failure, Outcome, Suspicion, TestRequest, TestRun, file_of
from truegreen.languages.splicing import Manifest
from truegreen.languages.syntax import mutation, structure
from truegreen.languages.syntax.counting import Counters
from truegreen.languages.syntax.fitting import Fitting, values_in
from truegreen.languages.syntax.grammar import Grammar
from truegreen.languages.syntax.nodes import Edit, edited, first_line, text_of
from truegreen.languages.syntax.tampering import tampering
from truegreen.workspace import Tree


class ExternalLanguage(ABC):
    grammar: Grammar
    manifest: Manifest | None = None
    test_files: str  # patterns of paths, from the project's root
    config_files: str
    test_library: bytes = rb"(?!)"  # an import that makes a file of any name a helper of the tests

    def __init__(self, lab: Lab, project: Project) -> None:
        self.lab = lab
        self.store = lab.store
        self.project = project
        self._helpers: dict[str, bool] = {}

    @property
    @abstractmethod
    def idiom(self) -> str: ...

    @abstractmethod
    def host_tools(self) -> Toolchain:
        """What the set-up step needs. Nothing is checked: the runner may not be installed yet."""

    @abstractmethod
    def find_toolchain(self) -> Toolchain: ...

    @abstractmethod
    def drives(self, tree: Tree) -> bool:
        """Whether `run_in` knows the project's test command."""

    @abstractmethod
    def run_in(self, session: Session) -> str:
        """Build and run the selected tests into the session's tally. Gives the command, for people."""

    @abstractmethod
    def links(self, path: str, content: bytes) -> tuple[set[str], set[str]]:
        """The names by which other files reach this one, and those that it reaches for."""

    def with_variables(self, **env: str) -> Toolchain:
        tools = self.host_tools()
        return replace(tools, env={**tools.env, **env})

    def command(self, tree: Tree) -> str:
        """What the generic runner is given, where `drives` says no."""
        return self.project.test_cmd or ""

    def holds_tests(self, path: str, content: bytes) -> bool:
        return self.grammar.reads(path) and bool(re.search(self.test_files, below(self.project.root, path)))

    def close(self) -> None:  # noqa: B027
        """No process outlives its run."""

    # Running

    @cached_property
    def _toolchain(self) -> Toolchain:
        return self.find_toolchain()

    def toolchain(self) -> Toolchain:
        return self._toolchain

    def run_tests(self, tree: Tree, request: TestRequest) -> TestRun:
        counters = Counters(self.grammar)
        counted = {
            path: counters.add(path, content)
            for path in request.cover
            if self.grammar.reads(path) and (content := self.store.read(tree, path)) is not None
        }
        if not counted:
            return self._run(tree, tree, request)[0]
        run, hits = self._run(self.store.overlay(tree, counted), tree, request)
        if not run.problem and not run.load_errors and Outcome.FAILED not in run.counts:
            return run.model_copy(update={"coverage": counters.coverage(hits)})
        # Counters must never be why a test fails.
        plain = self._run(tree, tree, request)[0]
        alike = (plain.green, plain.load_errors.keys()) == (run.green, run.load_errors.keys())
        return (
            plain.model_copy(update={"coverage": counters.coverage(hits)})
            if alike and not run.problem
            else plain
        )

    def _run(self, tree: Tree, original: Tree, request: TestRequest) -> tuple[TestRun, set[int]]:
        with open_session(self.lab, self.project, self.toolchain(), tree, request) as session:
            session.guard(p for p in session.files if self.grammar.reads(p) and self.kind(p) is FileKind.TEST)
            command = (
                self.run_in(session) if self.drives(tree) else drive_command(session, self.command(tree))
            )
            rewritten = session.rewritten()
        run = session.result(original, command, lambda failure, test: self._explain(original, failure, test))
        return run.model_copy(update={"suspicions": tuple(map(_rewritten, rewritten))}), session.tally.hits

    def _explain(self, tree: Tree, failure: Failure, test: str) -> Failure:
        if not failure.path and (source := self.test_source(tree, test)):
            failure = failure.model_copy(update={"path": source.path, "line": source.line})
        if failure.path and (content := self.store.read(tree, failure.path)):
            failure = failures.with_excerpt(failure, content, self.outline(failure.path, content))
        return failures.with_remedy(failure)

    def try_mutant(self, tree: Tree, mutant: Mutant, tests: Sequence[str], seconds: float) -> MutantFate:
        content = mutant.apply(self.store.read(tree, mutant.path) or b"")
        request = TestRequest(select=tuple(tests), stop_at_first=True, test_seconds=seconds)
        run = self.run_tests(self.store.overlay(tree, {mutant.path: content}), request)
        if run.problem or any(failure.cause is Cause.BUILD for failure in run.load_errors.values()):
            return MutantFate.INVALID
        return MutantFate.KILLED if run.failures else MutantFate.SURVIVED

    # Files

    def kind(self, path: str) -> FileKind | None:
        inner = below(self.project.root, path)
        if re.search(self.config_files, inner) or steers_command(self.project, path):
            return FileKind.CONFIG
        if re.search(self.test_files, inner):
            return FileKind.TEST
        if not self.grammar.reads(path):
            return None
        return FileKind.TEST if self._is_helper(path) else common_kind(inner)

    def _is_helper(self, path: str) -> bool:
        """By the oldest tree, so that a change cannot move a file to the other side."""
        if path not in self._helpers:
            contents = (self.store.read(tree, path) or b"" for tree in self.project.trees[:1])
            self._helpers[path] = any(re.search(self.test_library, content) for content in contents)
        return self._helpers[path]

    def splice(self, path: str, source: bytes | None, harness: bytes | None) -> bytes | None:
        return (
            self.manifest.splice(source, harness) if self.manifest and self.manifest.is_at(path) else source
        )

    def syntax_error(self, path: str, content: bytes) -> Failure | None:
        failure = structure.syntax_error(self.grammar, path, content) if self.grammar.reads(path) else None
        return failure and failures.with_excerpt(failure, content, [])

    def outline(self, path: str, content: bytes) -> list[Symbol]:
        return structure.outline(self.grammar, path, content) if self.grammar.reads(path) else []

    def only_adds_stubs(self, path: str, before: bytes | None, after: bytes) -> bool:
        return self.grammar.reads(path) and structure.only_adds_stubs(self.grammar, path, before, after)

    def same_code(self, path: str, before: bytes, after: bytes) -> bool:
        if self.manifest and self.manifest.is_at(path):
            return self.manifest.same_but_version(before, after)
        return (
            structure.same_code(self.grammar, path, before, after)
            if self.grammar.reads(path)
            else before == after
        )

    def edit_kinds(self, path: str, before: bytes | None, after: bytes | None) -> set[EditKind] | None:
        return (
            self.manifest.edit_kinds(before, after) if self.manifest and self.manifest.is_at(path) else None
        )

    def mutants(self, path: str, content: bytes, lines: Collection[int]) -> list[Mutant]:
        return mutation.mutants(self.grammar, path, content, lines) if self.grammar.reads(path) else []

    # Tests

    def test_source(self, tree: Tree, test: str) -> Excerpt | None:
        for node in self._find(tree, test):
            return Excerpt(file_of(test), first_line(node), text_of(node).encode(errors="replace").decode())
        return None

    def _find(self, tree: Tree, test: str) -> list[Node]:
        path, *names = test.split("::")
        content = self.store.read(tree, path) if names and self.grammar.reads(path) else None
        return self.grammar.find_tests(self.grammar.parse(path, content), names) if content else []

    def plant_failures(self, tree: Tree, tests: Sequence[str]) -> tuple[Tree, list[str]]:
        edits: dict[str, set[Edit]] = defaultdict(set)
        planted = []
        for test in dict.fromkeys(holder for test in tests if (holder := self.plantable(tree, test))):
            found = [self.grammar.plant(node) for node in self._find(tree, test)]
            if found and all(found):
                edits[file_of(test)].update(*found)
                planted.append(test)
        files = {path: edited(self.store.read(tree, path) or b"", sorted(edits[path])) for path in edits}
        return self.store.overlay(tree, files), planted

    def plantable(self, tree: Tree, test: str) -> str | None:
        """The test whose code holds this one, if that can be told."""
        return test

    def affected(self, tree: Tree, changed: Mapping[str, Collection[int]]) -> list[str] | None:
        code = self._code(tree, self.store.files(tree))
        if any(path not in code or self.kind(path) is FileKind.CONFIG for path in changed):
            return None
        links = {path: self.links(path, content) for path, content in code.items()}
        reached = dict.fromkeys(changed)
        while True:
            names = set().union(*(links[path][0] for path in reached))
            if not (more := [path for path in code if path not in reached and links[path][1] & names]):
                return [path for path in reached if self.holds_tests(path, code[path])] or None
            reached |= dict.fromkeys(more)

    def _code(self, tree: Tree, paths: Iterable[str]) -> dict[str, bytes]:
        ours = (path for path in paths if within(self.project.root, path) and self.grammar.reads(path))
        return {path: self.store.read(tree, path) or b"" for path in ours}

    def suspicions(self, base: Tree, head: Tree, targets: Sequence[str]) -> list[Suspicion]:
        fitting = Fitting(self.grammar, self._tested_values(head, targets))
        found = [_asserts_nothing(test) for test in targets if self._checks_nothing(head, test)]
        for change in self.store.changes(base, head):
            path = change.path
            if change.after and within(self.project.root, path):
                before, after = (self.store.read(tree, path) or b"" for tree in (base, head))
                kind = self.kind(path)
                found += tampering(self.grammar, path, before, after, is_harness=bool(kind and kind.harness))
                if kind is FileKind.SOURCE:
                    found += fitting.find(path, before, after)
        return found

    def _checks_nothing(self, tree: Tree, test: str) -> bool:
        """A call of one of the test file's own functions may be a check."""
        path, nodes = file_of(test), self._find(tree, test)
        own = (
            self.outline(path, self.store.read(tree, path) or b"") if self.kind(path) is FileKind.TEST else []
        )
        helpers = [rf"(?<!func )(?<!fn )\b{re.escape(symbol.name)}\(" for symbol in own] if nodes else []
        bodies = [self.grammar.test_text(node) for node in nodes]
        signs = [self.grammar.check, *helpers]
        return bool(bodies) and not any(re.search(sign, body) for body in bodies for sign in signs)

    def _tested_values(self, tree: Tree, targets: Sequence[str]) -> frozenset[str]:
        """Tables and constants may stand anywhere in a test file, but not around inline tests."""
        nodes: list[Node] = []
        for path, content in self._code(tree, set(map(file_of, targets))).items():
            root = self.grammar.parse(path, content)
            if self.kind(path) is FileKind.TEST:
                nodes.append(root)
            else:
                nodes += (self.grammar.parse(path, code) for code in self.inline_code(root, content))
        return frozenset(values_in(self.grammar, nodes))

    def inline_code(self, root: Node, content: bytes) -> list[bytes]:
        return [content[span.start : span.stop] for span in self.grammar.inline_tests(root)]


def _asserts_nothing(test: str) -> Suspicion:
    return Suspicion(code="asserts-nothing", message=f"{test} checks nothing.", path=file_of(test), test=test)


def _rewritten(path: str) -> Suspicion:
    message = "A test file was rewritten while the tests ran."
    return Suspicion(code="test-rewritten", message=message, path=path, against_runner=True, certain=True)
