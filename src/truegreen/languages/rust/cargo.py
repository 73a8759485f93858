"""Runs a workspace's tests: lists the targets, builds them, runs each, then runs the doctests."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from tree_sitter import Node

from truegreen.languages.external.caches import BUILD_CACHE, build_cache
from truegreen.languages.external.session import Job, Session
from truegreen.languages.paths import join
from truegreen.languages.rust.building import Building
from truegreen.languages.rust.command import CargoTest
from truegreen.languages.rust.doctests import DOCTEST, example_numbers
from truegreen.languages.rust.freshness import date_files
from truegreen.languages.rust.running import CustomRun, DoctestRun, ProgramRun
from truegreen.languages.rust.targets import Listing, Target
from truegreen.languages.splicing import lookup, read_toml
from truegreen.languages.syntax.grammar import Grammar
from truegreen.sandbox import Mount

HAS_TESTS = re.compile(rb"#\[(\w+::)*(rs)?test\w*[\](]")


@dataclass
class Cargo:
    session: Session
    grammar: Grammar
    command: CargoTest

    def test(self) -> None:
        session = self.session
        listing = Listing(session, self.command, self._parse)
        session.drive(listing)
        targets = [target for target in listing.targets if any(map(session.wants, target.files))]
        if not targets:
            return
        key = ("rust", session.project.root, session.toolchain.description)
        with build_cache(session.checkouts, *key, alone=True) as cache:
            (cache / "target").mkdir(exist_ok=True)
            date_files(session, cache / "files.json")
            building = Building(
                session, self.command, self._build_flags(targets, listing.targets), self._in_tests
            )
            self._drive(building, cache, writable=True)
            for target in targets:
                self._run_target(target, building, cache)
            self._run_doctests(targets, building, cache)

    def _build_flags(self, targets: Sequence[Target], every: Sequence[Target]) -> list[str]:
        if len(targets) == len(every):
            return ["--tests", *(["--examples"] if any(target.kind == "example" for target in every) else [])]
        # Only `--tests` builds a library or a program as a test.
        alone = all(target.kind == "test" and not target.optional for target in targets)
        return [flag for target in targets for flag in target.flags] if alone else ["--tests"]

    def _run_target(self, target: Target, building: Building, cache: Path) -> None:
        session = self.session
        files = [path for path in target.files if HAS_TESTS.search(session.read(path))]
        if program := building.programs.get(target.root):
            if not all(self._is_doctest(selector) for selector in session.request.select or [""]):
                argv = [program, *self.command.test_flags]
                custom = self._has_own_harness(target)
                job = (
                    CustomRun(session, target, program)
                    if custom
                    else ProgramRun(session, target, files, argv)
                )
                job.env = self._test_env(target, building)
                self._drive(job, cache, writable=False)
        elif building.failed and (building.blames(target) or (target.tested and not target.optional)):
            session.tally.load_errors |= {
                path: building.explain(target, path) for path in files or [target.root]
            }

    def _run_doctests(self, targets: Sequence[Target], building: Building, cache: Path) -> None:
        session = self.session
        documented = {path: t for t in targets if t.doctested for path in t.files if self._has_doctests(path)}
        if not any(session.wants(f"{path}::{DOCTEST}") for path in documented):
            return
        unbuilt = {path: t for path, t in documented.items() if t.tested and t.root not in building.programs}
        if building.failed and unbuilt:
            session.tally.load_errors |= {path: building.explain(t, path) for path, t in unbuilt.items()}
        if not building.failed or len(unbuilt) < len(documented):
            job = DoctestRun(
                session, self.command, [p for p in documented if p not in unbuilt], self._numbers
            )
            self._drive(job, cache, writable=True)

    def _drive(self, job: Job, cache: Path, writable: bool) -> None:
        scratch = self.session.out / "target-tmp"  # for CARGO_TARGET_TMPDIR
        for folder in (scratch, cache / "target" / "tmp"):
            folder.mkdir(exist_ok=True)
        job.mounts = [
            Mount(cache / "target", BUILD_CACHE, writable),
            Mount(scratch, BUILD_CACHE / "tmp", True),
        ]
        job.env = {**job.env, **self.command.env, "CARGO_TARGET_DIR": str(BUILD_CACHE)}
        self.session.drive(job)

    def _test_env(self, target: Target, building: Building) -> dict[str, str]:
        """Return the variables that cargo would have set for a test program."""
        session = self.session
        table = lookup(read_toml(session.read(join(session.project.root, ".cargo/config.toml"))), "env") or {}
        env = {name: self._configured(value) for name, value in table.items()}
        sysroots = [folder.parent for folder in session.toolchain.search_path]
        libraries = [
            folder for root in sysroots for folder in (root / "lib", *root.glob("lib/rustlib/*/lib"))
        ]
        folders = [*building.libraries, Path(building.programs[target.root]).parent, *libraries]
        return env | target.env | {"LD_LIBRARY_PATH": ":".join(map(str, folders))}

    def _configured(self, value: object) -> str:
        if not isinstance(value, dict):
            return str(value)
        folder = self.session.checkouts.root / self.session.project.root
        return str(folder / str(value.get("value")) if value.get("relative") else value.get("value"))

    def _has_own_harness(self, target: Target) -> bool:
        declared = read_toml(self.session.read(target.manifest)).get(target.kind, [])
        tables = [declared] if isinstance(declared, dict) else declared
        return any(t.get("harness") is False and t.get("name", target.name) == target.name for t in tables)

    def _has_doctests(self, path: str) -> bool:
        return bool(self._numbers(path) or re.search(rb"\bdoc\s*=", self.session.read(path)))

    def _is_doctest(self, selector: str) -> bool:
        return bool(re.search(rf"\.\w+::{DOCTEST}\b", selector))

    def _numbers(self, path: str) -> dict[int, int]:
        return example_numbers(root) if (root := self._parse(path)) else {}

    def _in_tests(self, path: str, offset: int) -> bool:
        root = self._parse(path)
        inline = self.grammar.inline_tests(root) if root else []
        return self.session.is_guarded(path) or any(offset in span for span in inline)

    def _parse(self, path: str) -> Node | None:
        return self.grammar.parse(path, self.session.read(path)) if path in self.session.files else None
