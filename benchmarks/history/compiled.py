"""Run the suites of Go and Rust projects whose dependencies are vendored, or that have none."""

from __future__ import annotations

import json
import re
from pathlib import Path

from benchmarks.history.shell import Shell
from benchmarks.history.suite import Outcome, Run

GO_OUTCOMES: dict[str, Outcome] = {"pass": "passed", "fail": "failed", "skip": "skipped"}
RUST_OUTCOMES: dict[str, Outcome] = {"ok": "passed", "FAILED": "failed", "ignored": "skipped"}


class _BuiltByRunner:
    """The environment is only a build cache."""

    def declarations(self, checkout: Path) -> str:
        return "cache"

    def install(self, shell: Shell, environment: Path) -> None:
        """There is nothing to download."""

    def build(self, shell: Shell, environment: Path) -> None:
        """The test command builds."""


class GoSuite(_BuiltByRunner):
    def run(self, shell: Shell, environment: Path, reports: Path, seconds: float) -> Run:
        shell.variables |= {"GOCACHE": str(environment), "GOPROXY": "off"}
        done = shell.test("go", "test", "-json", "-count=1", "./...", seconds=seconds)
        run = Run(output=done.stdout + done.stderr)
        run.unloaded = re.findall(r"FAIL(?:\t|\\t)(\S+) \[(?:build|setup) failed", run.output)
        for event in (json.loads(line) for line in done.stdout.splitlines() if line.startswith("{")):
            test = event.get("Test")
            if test and event["Action"] in GO_OUTCOMES:
                run.add(f"{event['Package']}::{test}", GO_OUTCOMES[event["Action"]])
        return run


class RustSuite(_BuiltByRunner):
    def run(self, shell: Shell, environment: Path, reports: Path, seconds: float) -> Run:
        shell.variables["CARGO_TARGET_DIR"] = str(environment)
        done = shell.test("cargo", "test", "--offline", "--workspace", "--no-fail-fast", seconds=seconds)
        run = Run(output=done.stdout + done.stderr)
        run.unloaded = re.findall(r"could not compile `(\S+)`", done.stderr)
        found = re.findall(r"(?m)^test (.+) \.\.\. (ok|FAILED|ignored)", done.stdout)
        for name, outcome in sorted(found):
            # A doc test's line moves with every edit above it.
            run.add(re.sub(r" \(line \d+\)| - should panic", "", name), RUST_OUTCOMES[outcome])
        return run
