"""Implements `Language` for a Go module."""

from __future__ import annotations

import re
from functools import cached_property
from pathlib import Path

from truegreen.languages.base import EditKind, Project, Toolchain
from truegreen.languages.external.language import ExternalLanguage
from truegreen.languages.external.session import Session
from truegreen.languages.external.tools import DOWNLOADS, ask_host, checked, has_downloads, shown, stamp
from truegreen.languages.go.building import Builds
from truegreen.languages.go.command import GoTest
from truegreen.languages.go.grammar import GoGrammar
from truegreen.languages.go.packages import Module, imports, module_name
from truegreen.languages.go.running import PackageRun
from truegreen.languages.paths import below, folder_of, join
from truegreen.languages.results import file_of
from truegreen.languages.sandboxed_checkouts import SandboxedCheckouts
from truegreen.workspace import Store, Tree

EVERY_PACKAGE = "go test ./..."

# Comments, and all that go.mod says of versions. A `replace` can name other code, so it is not among them.
_VERSIONS = re.compile(
    rb"(?m)//.*|^\s*(require|retract|exclude)\s*\((//.*|[^)])*+\)|^\s*(require|retract|exclude|go|toolchain)\s.*"
)


def detect(store: Store, tree: Tree) -> list[Project]:
    return [
        Project(folder_of(path), "go") for path in store.files(tree) if path.rpartition("/")[2] == "go.mod"
    ]


class Go(ExternalLanguage):
    grammar = GoGrammar()
    test_files = r"_test\.go$|(^|/)test(data|utils?|helpers?)/|\.golden$"
    test_library = rb'(?m)^(import)?\s*"testing"\s*$'
    config_files = r"(^|/)go\.(work|env)$|^vendor/github\.com/stretchr/"
    idiom = (
        "Tests are `func TestXxx(t *testing.T)` in a file named *_test.go, in the folder and the package of "
        "the code that they test. Use a table and `t.Run` for cases, and `t.Errorf` with what you got and "
        "what you want. Import only the standard library and what go.mod has. A call of a function that does "
        'not exist yet fails with missing_symbol; a stub\'s body is `panic("not implemented")`. '
        "A test's id is `path/x_test.go::TestName::subtest`."
    )

    def __init__(self, checkouts: SandboxedCheckouts, project: Project) -> None:
        super().__init__(checkouts, project)
        self._command = GoTest.parse(project.test_cmd or EVERY_PACKAGE)
        self._builds = Builds()

    def host_tools(self) -> Toolchain:
        paths = [Path(line) for line in ask_host(self.checkouts, ["go", "env", "GOROOT", "GOMODCACHE"])]
        env = {"GOTOOLCHAIN": "local", "GOFLAGS": "-buildvcs=false -modcacherw"}
        if has_downloads(self.checkouts):
            env["GOMODCACHE"] = str(DOWNLOADS / "go")
        elif paths[1:] and paths[1].is_dir():
            env["GOMODCACHE"] = str(paths[1])
        return Toolchain(
            {},
            stamp(path / "cache" / "download" for path in paths[1:]),
            shown(paths),
            [path / "bin" for path in paths[:1]],
            env,
            image="golang:1",
        )

    def find_toolchain(self) -> Toolchain:
        offline = self.with_variables(GOPROXY="off")
        return checked(
            self.checkouts, offline, ["go", "version"], "Install Go 1.19 or later, and put it on PATH."
        )

    def drives(self, tree: Tree) -> bool:
        return self._command is not None

    def run_in(self, session: Session) -> str:
        assert self._command
        module = Module.read(self.project.root, session.files, session.read)
        with self._builds.of(session, module, self._command) as build:
            session.tally.load_errors |= build.errors
            for folder, program in sorted(build.programs.items()):
                files = module.test_files.get(folder, [])
                if any(map(session.wants, files)):
                    job = PackageRun(session, folder, files, program, build.directory, self._marks_its_lines)
                    job.env = self._command.env
                    session.drive(job)
        return self.project.test_cmd or EVERY_PACKAGE

    def edit_kinds(self, path: str, before: bytes | None, after: bytes | None) -> set[EditKind] | None:
        if path.rpartition("/")[2] != "go.mod":
            return None
        old, new = (_VERSIONS.sub(b"", content or b"").split() for content in (before, after))
        return {EditKind.DEPENDENCIES if old == new else EditKind.CODE}

    def plantable(self, tree: Tree, test: str) -> str | None:
        """Accept a test that one file declares. Among platforms' files, only the compiler can choose."""
        path, name = test.split("::")[:2] if "::" in test else (test, "")
        beside = [
            p for p in self.store.files(tree) if p.endswith("_test.go") and folder_of(p) == folder_of(path)
        ]
        declaring = [p for p in beside if f"func {name}(".encode() in (self.store.read(tree, p) or b"")]
        return f"{path}::{name}" if declaring == [file_of(test)] else None

    def links(self, path: str, content: bytes) -> tuple[set[str], set[str]]:
        package = join(self._module_name, below(self.project.root, folder_of(path)))
        as_test = f"{package} [test]"
        if path.endswith("_test.go"):
            return {as_test}, {package, as_test, *imports(content)}
        return {package}, imports(content)

    @cached_property
    def _module_name(self) -> str:
        manifests = (self.store.read(tree, join(self.project.root, "go.mod")) for tree in self.project.trees)
        return module_name(next(filter(None, reversed(list(manifests))), b""))

    @cached_property
    def _marks_its_lines(self) -> bool:
        return not re.search(r"\bgo1\.1?\d\b", self.toolchain().description["go"])
