"""Implements `Language` for a cargo package or workspace."""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Mapping
from functools import cached_property, partial
from pathlib import Path

from tree_sitter import Node

from truegreen.languages.base import EditKind, FileKind, Project, Toolchain
from truegreen.languages.external.language import ExternalLanguage
from truegreen.languages.external.session import Session
from truegreen.languages.external.tools import DOWNLOADS, ask_host, checked, has_downloads, shown, stamp
from truegreen.languages.paths import folder_of, join, within
from truegreen.languages.rust.cargo import HAS_TESTS, Cargo
from truegreen.languages.rust.command import CargoTest
from truegreen.languages.rust.doctests import doc_comments, examples
from truegreen.languages.rust.grammar import RustGrammar
from truegreen.languages.rust.modules import module_files
from truegreen.languages.rust.splicing import splice_tests
from truegreen.languages.splicing import Manifest
from truegreen.workspace import Store, Tree

EVERY_PACKAGE = "cargo test --workspace"

_METADATA = (
    *("rust-version", "authors", "description", "documentation", "readme", "homepage"),
    *("repository", "license", "license-file", "keywords", "categories", "include", "exclude", "metadata"),
)
_MANIFEST = Manifest(
    "Cargo.toml",
    harness=(
        *("dev-dependencies", "test", "profile.test", "package.autotests", "package.build"),
        *("lib.test", "lib.doctest", "lib.harness"),
    ),
    versions=("package.version", "workspace.package.version"),
    parts={
        EditKind.DEPENDENCIES: ("dependencies", "build-dependencies", "workspace.dependencies"),
        EditKind.METADATA: (
            "badges",
            *(f"{table}.{key}" for table in ("package", "workspace.package") for key in _METADATA),
        ),
        EditKind.TOOLING: ("lints", "workspace.lints"),
    },
)
_CRATE_ROOT = re.compile(r"(^|/)(lib|main)\.rs$")


def detect(store: Store, tree: Tree) -> list[Project]:
    """Find each workspace, and each package that is not in one."""
    manifests = {
        folder_of(p): _MANIFEST.read(store.read(tree, p)) for p in store.files(tree) if _MANIFEST.is_at(p)
    }
    workspaces = [folder for folder, manifest in manifests.items() if "workspace" in manifest]
    alone = [folder for folder in manifests if not any(within(workspace, folder) for workspace in workspaces)]
    return [Project(folder, "rust") for folder in [*workspaces, *alone]]


class Rust(ExternalLanguage):
    grammar = RustGrammar()
    manifest = _MANIFEST
    test_files = r"(^|/)tests/|(^|[/_])tests\.rs$|_test\.rs$|\.snap$"
    config_files = (
        r"(^|/)(\.cargo/|rust-toolchain(\.toml)?$|\.config/nextest\.toml$)|^(?!(.*/)?src/)(.*/)?build\.rs$"
    )
    idiom = (
        "Tests are `#[test]` functions: in tests/NAME.rs for public items, which they import by the crate's "
        "name, or in a `#[cfg(test)] mod tests` at the end of the source file. Use "
        "`assert_eq!(actual, expected)`, and no crate that Cargo.toml lacks. A call of a function that does "
        "not exist yet fails with missing_symbol; a stub's body is `todo!()`. "
        "A test's id is `src/lib.rs::tests::name`."
    )

    def host_tools(self) -> Toolchain:
        env = {
            "RUSTUP_AUTO_INSTALL": "0",
            **({"RUSTUP_TOOLCHAIN": name} if (name := self._channel()) else {}),
        }
        sysroots = [Path(line) for line in ask_host(self.checkouts, ["rustc", "--print", "sysroot"], env)]
        home = Path(os.environ.get("CARGO_HOME") or Path.home() / ".cargo")
        fetched = (
            [] if has_downloads(self.checkouts) else [home / "registry", home / "git"]
        )  # not the credentials
        chosen = {"CARGO_HOME": str(home)} if shown(fetched) else {}
        return Toolchain(
            {},
            stamp(folder for path in fetched for folder in path.glob("*/*")),
            shown([*sysroots, *fetched]),
            [sysroot / "bin" for sysroot in sysroots],
            {"CARGO_HOME": str(DOWNLOADS / "cargo")} if has_downloads(self.checkouts) else chosen,
            image="rust:1",
        )

    def find_toolchain(self) -> Toolchain:
        # Any value lets libtest report in JSON. This one names no crate, so the compiler stays stable.
        offline = self.with_variables(CARGO_NET_OFFLINE="true", RUSTC_BOOTSTRAP="no_crate_but_libtest")
        fix = f"Install Rust {self._channel() or '1.74 or later'}, and put it on PATH."
        return checked(self.checkouts, offline, ["cargo", "--version"], fix)

    def drives(self, tree: Tree) -> bool:
        return self._command is not None

    def run_in(self, session: Session) -> str:
        assert self._command
        Cargo(session, self.grammar, self._command).test()
        return self.project.test_cmd or EVERY_PACKAGE

    def kind(self, path: str) -> FileKind | None:
        return FileKind.TEST if path in self._test_modules else super().kind(path)

    def splice(self, path: str, source: bytes | None, harness: bytes | None) -> bytes | None:
        if not self.grammar.reads(path):
            return super().splice(path, source, harness)
        return None if source is None else splice_tests(self.grammar, source, harness or b"")

    def holds_tests(self, path: str, content: bytes) -> bool:
        return bool(HAS_TESTS.search(content) or re.search(rb"//[/!].*```", content))

    def affected(self, tree: Tree, changed: Mapping[str, Collection[int]]) -> list[str] | None:
        """Narrow only for edits of tests, because a trait or a macro is used without its module's name."""
        narrow = all(self.kind(path) is FileKind.TEST for path in changed)
        return super().affected(tree, changed) if narrow else None

    def links(self, path: str, content: bytes) -> tuple[set[str], set[str]]:
        name = Path(path).parent.name if path.endswith("/mod.rs") else Path(path).stem
        return {name}, set(re.findall(r"\w+", content.decode(errors="replace")))

    def inline_code(self, root: Node, content: bytes) -> list[bytes]:
        found = [example for comments in doc_comments(root).values() for example in examples(comments)]
        blocks = ["\n".join(["fn main() {", *example.code[1:-1], "}"]) for example in found]
        return [*super().inline_code(root, content), *(block.encode(errors="replace") for block in blocks)]

    @cached_property
    def _command(self) -> CargoTest | None:
        return CargoTest.parse(self.project.test_cmd or EVERY_PACKAGE)

    @cached_property
    def _test_modules(self) -> frozenset[str]:
        """Files of any name that only `#[cfg(test)] mod` brings in, in the newest tree that has them."""
        for_tests: dict[str, bool] = {}
        for tree in self.project.trees:
            roots = [
                p for p in self.store.files(tree) if within(self.project.root, p) and _CRATE_ROOT.search(p)
            ]
            modules = [module for root in roots for module in module_files(root, partial(self._parse, tree))]
            for_tests |= {module.path: module.for_tests for module in modules}
        return frozenset(path for path, is_test in for_tests.items() if is_test)

    def _parse(self, tree: Tree, path: str) -> Node | None:
        content = self.store.read(tree, path)
        return None if content is None else self.grammar.parse(path, content)

    def _channel(self) -> str | None:
        """The toolchain that the project pins. Only a name counts: a path would run the project's program."""
        folders = dict.fromkeys([self.project.root, ""])
        paths = [join(folder, f"rust-toolchain{suffix}") for folder in folders for suffix in (".toml", "")]
        text = b"\n".join(
            self.store.read(tree, path) or b"" for tree in self.project.trees[:1] for path in paths
        )
        named = re.search(rb"""^\s*(?:channel\s*=\s*["'])?((?:stable|beta|nightly|1\.)[\w.-]*)""", text, re.M)
        return named[1].decode() if named else None
