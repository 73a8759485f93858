"""What the oracle needs of an ecosystem, and the results of one plain run."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable
from pathlib import Path
from typing import Literal, Protocol
from xml.etree import ElementTree

from pydantic import BaseModel

from benchmarks.history.shell import Shell

Outcome = Literal["passed", "failed", "skipped"]


class Run(BaseModel):
    tests: dict[str, Outcome] = {}
    unloaded: list[str] = []  # files or packages that could not be imported or built
    timed_out: bool = False
    seconds: float = 0
    output: str = ""

    def add(self, name: str, outcome: Outcome) -> None:
        """Record a test, numbering those that share a name."""
        unique, number = name, 1
        while unique in self.tests:
            number += 1
            unique = f"{name} #{number}"
        self.tests[unique] = outcome

    def having(self, outcome: Outcome) -> set[str]:
        return {name for name, found in self.tests.items() if found == outcome}

    def lost_from(self, other: Run) -> set[str]:
        """Find the tests that pass in the other run, and here fail or could not be run."""
        if set(self.unloaded) - set(other.unloaded) or not self.tests:
            return other.having("passed") - self.having("passed") - self.having("skipped")
        return other.having("passed") & self.having("failed")


class Suite(Protocol):
    def declarations(self, checkout: Path) -> str:
        """Digest what the environment depends on. Commits with equal digests share one."""

    def install(self, shell: Shell, environment: Path) -> None:
        """Fill an empty folder with the environment."""

    def build(self, shell: Shell, environment: Path) -> None:
        """Make what the tests need inside the checkout, offline."""

    def run(self, shell: Shell, environment: Path, reports: Path, seconds: float) -> Run:
        """Run the whole suite."""


def digest(checkout: Path, patterns: Iterable[str], extra: str = "") -> str:
    """Hash the files that match some patterns."""
    found = hashlib.sha256(extra.encode())
    for path in sorted(path for pattern in patterns for path in checkout.glob(pattern) if path.is_file()):
        found.update(bytes(path.relative_to(checkout)) + b"\0" + path.read_bytes())
    return found.hexdigest()[:16]


def junit_cases(files: Iterable[Path]) -> Iterable[tuple[str, str, Outcome]]:
    """Yield the class, name and outcome of each case in some JUnit reports."""
    for file in sorted(files):
        try:
            cases = ElementTree.parse(file).iter("testcase")
        except ElementTree.ParseError:  # the runner died as it wrote
            continue
        for case in cases:
            tags = {child.tag for child in case}
            outcome: Outcome = "skipped" if "skipped" in tags else "passed"
            if tags & {"failure", "error"}:
                outcome = "failed"
            yield case.get("classname", ""), case.get("name", ""), outcome
