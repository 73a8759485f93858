"""Implements `Language` for a Maven or Gradle build, with all of its modules."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping
from dataclasses import replace
from functools import cached_property

from truegreen.languages.base import EditKind, FileKind, Project, Toolchain
from truegreen.languages.external.language import ExternalLanguage
from truegreen.languages.external.session import Session
from truegreen.languages.external.tools import checked
from truegreen.languages.java import build_files
from truegreen.languages.java.command import BuildCommand
from truegreen.languages.java.grammar import JavaGrammar
from truegreen.languages.java.running import BUILD_FILE, CODE, BuildRun
from truegreen.languages.java.tools import WRAPPERS, find_tools, maven_repository
from truegreen.languages.paths import below, folder_of, join, within
from truegreen.languages.registry import entry_named
from truegreen.workspace import Store, Tree

_NAMES = {"mvn": "Maven", "gradle": "Gradle"}


def detect(store: Store, tree: Tree) -> list[Project]:
    """Find each build that is not inside another."""
    folders = {folder_of(path) for path in store.files(tree) if entry_named("java").declared_by(path)}
    tops = [folder for folder in folders if not any(o != folder and within(o, folder) for o in folders)]
    return [Project(folder, "java") for folder in sorted(tops)]


class Java(ExternalLanguage):
    grammar = JavaGrammar()
    test_files = r"(^|/)src/(test\w*|\w+Test|it)/"
    test_library = rb"(?m)^import (static )?(junit|org\.junit|org\.testng)\."
    config_files = r"(^|/)(\.mvn/|gradle/wrapper/|(mvn|gradle)w(\.cmd|\.bat)?$)"

    @property
    def idiom(self) -> str:
        return (
            f"The tests run with `{self._command or self.project.test_cmd}`. Put new ones under "
            "src/test/java, in a class named *Test, with the framework that the other tests use. "
            "A call of a method that does not exist yet fails with missing_symbol; a stub's body is "
            '`throw new UnsupportedOperationException("not implemented");`. '
            "A test's id is `path/NameTest.java::method`."
        )

    def host_tools(self) -> Toolchain:
        path = join(self.project.root, WRAPPERS[self._tool])
        wrappers = (self.store.read(tree, path) or b"" for tree in self.project.trees[:1])
        return find_tools(self.checkouts, self._tool, b"".join(wrappers))

    def find_toolchain(self) -> Toolchain:
        fix = f"Install a JDK and {_NAMES[self._tool]}, and put them on PATH, or give --test-cmd."
        tools = checked(self.checkouts, self.host_tools(), ["javac", "-version"], fix)
        if not self._command:
            return tools
        found = checked(self.checkouts, tools, ["sh", "-c", f"command -v {self._tool}"], fix)
        return replace(found, description={**tools.description, "runner": found.description["sh"]})

    def drives(self, tree: Tree) -> bool:
        return self._command is not None

    def run_in(self, session: Session) -> str:
        assert self._command
        session.drive(BuildRun(session, self._command, maven_repository(self.checkouts), self._is_test))
        return str(self._command)

    def kind(self, path: str) -> FileKind | None:
        """Take all of src/main as source: a package there may be called `test`, or a class `KeySpec`."""
        inner = below(self.project.root, path)
        first_set = re.search(r"(^|/)src/([^/]+)/", inner)
        if (first_set and first_set[2] == "main") or (
            self._command and BUILD_FILE.search(inner) and not first_set
        ):
            return FileKind.SOURCE
        return super().kind(path)

    def splice(self, path: str, source: bytes | None, harness: bytes | None) -> bytes | None:
        if not BUILD_FILE.search(path):
            return source
        return (build_files.splice_pom if path.endswith(".xml") else build_files.splice_gradle)(
            source, harness
        )

    def edit_kinds(self, path: str, before: bytes | None, after: bytes | None) -> set[EditKind] | None:
        if path.endswith(".versions.toml"):
            return {EditKind.DEPENDENCIES}
        if re.search(r"(^|/)src/(changes|site|main/javadoc)/", path):
            return {EditKind.DOCS}
        if not BUILD_FILE.search(path):
            return None
        classify = build_files.pom_edit_kinds if path.endswith(".xml") else build_files.gradle_edit_kinds
        return classify(before, after)

    def affected(self, tree: Tree, changed: Mapping[str, Collection[int]]) -> list[str] | None:
        """Narrow only for edits of tests: interfaces, injection and reflection do not name a class."""
        return super().affected(tree, changed) if all(map(self._is_test, changed)) else None

    def links(self, path: str, content: bytes) -> tuple[set[str], set[str]]:
        name = path.rpartition("/")[2].partition(".")[0]
        return {name}, set(re.findall(r"\w+", content.decode(errors="replace")))

    def _is_test(self, path: str) -> bool:
        return path.endswith(CODE) and self.kind(path) is FileKind.TEST

    @cached_property
    def _command(self) -> BuildCommand | None:
        return BuildCommand.parse(self.project.test_cmd or f"{self._declared_tool} test")

    @property
    def _tool(self) -> str:
        return self._command.tool if self._command else self._declared_tool

    @cached_property
    def _declared_tool(self) -> str:
        pom = join(self.project.root, "pom.xml")
        return "mvn" if any(self.store.read(tree, pom) for tree in self.project.trees[-1:]) else "gradle"
