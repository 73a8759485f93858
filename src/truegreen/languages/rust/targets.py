"""Lists what cargo builds, from `cargo metadata`."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from truegreen.languages.external.session import Job, Session
from truegreen.languages.paths import folder_of
from truegreen.languages.results import Cause, Failure
from truegreen.languages.rust.command import CargoTest
from truegreen.languages.rust.modules import ModuleFile, Parse, module_files
from truegreen.text import clip
from truegreen.workspace.folders import open_regular

_FLAGS = {"bin": "--bin", "test": "--test", "example": "--example", "bench": "--bench"}


@dataclass(frozen=True)
class Target:
    name: str
    kind: str  # "lib" for every kind of library
    manifest: str
    modules: Sequence[ModuleFile]  # the crate's root first
    tested: bool
    doctested: bool
    optional: bool  # it needs features that may be off
    env: dict[str, str]  # what cargo tells a test about its package

    @property
    def root(self) -> str:
        return self.modules[0].path

    @property
    def files(self) -> list[str]:
        return [module.path for module in self.modules]

    @property
    def flags(self) -> list[str]:
        return [_FLAGS[self.kind], self.name] if self.kind in _FLAGS else ["--lib"]

    def test_id(self, name: str) -> str:
        names = tuple(part.removeprefix("r#") for part in name.split("::"))
        holding = [m for m in self.modules if m.names == names[: len(m.names)] and len(m.names) < len(names)]
        module = max(holding, key=lambda found: len(found.names))
        return "::".join([module.path, *name.split("::")[len(module.names) :]])


class Listing(Job):
    timed = False

    def __init__(self, session: Session, command: CargoTest, parse: Parse) -> None:
        self.folder, self.env = session.project.root, command.env
        self.targets: list[Target] = []
        self._session, self._command, self._parse = session, command, parse

    def argv(self, stopped: Sequence[str]) -> list[str]:
        # To a file: it is one line, and can be far longer than the log's lines may be.
        return ["/bin/sh", "-c", 'cargo metadata --no-deps --format-version 1 >"$TRUEGREEN_LOG.json"']

    def conclude(self, exit_code: int) -> list[str]:
        session = self._session
        if exit_code:
            message = clip(" ".join(session.output.split()), 500)
            placed = re.search(r"--> (\S*Cargo\.toml):(\d+)", session.output)
            path = session.relative(placed[1] if placed else "Cargo.toml", self.folder)
            line = int(placed[2]) if placed else None
            failure = Failure(cause=Cause.BUILD, message=message, path=path, line=line, output=session.output)
            session.tally.load_errors[self.folder or "."] = failure
        else:
            with open_regular(next(session.out.glob("*.json"))) as file:
                metadata = json.load(file)
            packages = [package for package in metadata["packages"] if self._is_tested(package, metadata)]
            listed = [(package, target) for package in packages for target in package["targets"]]
            self.targets = [self._target(*pair) for pair in listed if pair[1]["kind"] != ["custom-build"]]
        return []

    def _is_tested(self, package: dict[str, Any], metadata: dict[str, Any]) -> bool:
        if {"--workspace", "--all"}.intersection(self._command.flags):
            return package["name"] not in self._command.values("--exclude")
        named = self._command.values("-p", "--package")
        return package["name"] in named if named else package["id"] in metadata["workspace_default_members"]

    def _target(self, package: dict[str, Any], target: dict[str, Any]) -> Target:
        session = self._session
        manifest = session.relative(package["manifest_path"])
        facts = {name: package.get(name) or "" for name in ("name", "version", "description", "license")}
        env = {f"CARGO_PKG_{name.upper()}": value for name, value in facts.items()}
        return Target(
            name=target["name"],
            kind=target["kind"][0] if target["kind"][0] in _FLAGS else "lib",
            manifest=manifest,
            modules=module_files(session.relative(target["src_path"]), self._parse),
            tested=target["test"],
            doctested=target["doctest"],
            optional=bool(target.get("required-features")),
            env=env
            | {"CARGO_MANIFEST_DIR": str(session.checkouts.root / folder_of(manifest)), "CARGO": "cargo"},
        )
