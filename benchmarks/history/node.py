"""Install a Node project's packages with npm, pnpm or Yarn, and run its suite."""

from __future__ import annotations

import json
import re
import shlex
from pathlib import Path
from typing import Any

from benchmarks.history.repository import paths
from benchmarks.history.shell import SetupError, Shell
from benchmarks.history.suite import Outcome, Run, digest, junit_cases

LOCKS = ("package-lock.json", "pnpm-lock.yaml", "pnpm-workspace.yaml", "yarn.lock", ".npmrc")
# What makes each runner run once and write per-test results.
REPORTING = {
    "vitest": "--run --reporter=junit --outputFile={}/junit.xml --coverage.enabled=false",
    "jest": "--json --outputFile={}/jest.json --coverage=false",
    "mocha": "--reporter xunit --reporter-options output={}/junit.xml",
    "node": "--test-reporter=junit --test-reporter-destination={}/junit.xml",
}
JEST_OUTCOMES: dict[str, Outcome] = {"passed": "passed", "failed": "failed"}


class NodeSuite:
    def declarations(self, checkout: Path) -> str:
        package = _package(checkout)
        declared = {
            key: value for key, value in package.items() if re.search("(?i)dependencies|overrides", key)
        }
        return digest(checkout, LOCKS, json.dumps(declared, sort_keys=True))

    def install(self, shell: Shell, environment: Path) -> None:
        root = shell.checkout
        pinned = _package(root).get("packageManager", "").partition("+")[0]
        if (root / "pnpm-lock.yaml").exists():
            command = ["npx", "--yes", pinned or "pnpm@9", "install", "--frozen-lockfile"]
        elif (root / "yarn.lock").exists():
            command = ["npx", "--yes", "yarn@1", "install", "--frozen-lockfile"]
        else:
            command = ["npm", "ci" if (root / "package-lock.json").exists() else "install", "--no-audit"]
        shell.install(*command, "--ignore-scripts")
        for path in map(Path, paths(root, "ls-files", "--others", "--directory")):
            if path.name == "node_modules":
                (environment / path).parent.mkdir(parents=True, exist_ok=True)
                (root / path).rename(environment / path)

    def build(self, shell: Shell, environment: Path) -> None:
        """The runners compile TypeScript themselves."""

    def run(self, shell: Shell, environment: Path, reports: Path, seconds: float) -> Run:
        root = shell.checkout
        for package in paths(root, "ls-files", "package.json", "*/package.json"):
            modules = Path(package).with_name("node_modules")
            if (environment / modules).is_dir():
                shell.writable[root / modules] = environment / modules
        runner, *arguments = _test_command(_package(root))
        reporting = [word.format(reports) for word in REPORTING[runner].split()]
        if runner == "node":
            done = shell.test(runner, *reporting, *arguments, seconds=seconds)
        else:
            done = shell.test(f"node_modules/.bin/{runner}", *arguments, *reporting, seconds=seconds)
        run = Run(output=done.stdout + done.stderr)
        for group, name, outcome in junit_cases(reports.glob("*.xml")):
            if (root / name[:200]).is_file() and outcome == "failed":  # a file that did not load
                run.unloaded.append(name)
            else:
                run.add(f"{group}::{name}", outcome)
        for report in reports.glob("jest.json"):
            _add_jest(run, json.loads(report.read_text()), root)
        return run


def _package(root: Path) -> dict[str, Any]:
    return dict(json.loads((root / "package.json").read_text()))


def _test_command(package: dict[str, Any]) -> list[str]:
    """Find the runner and its arguments in the test scripts, or else the runner among the dependencies."""
    scripts = package.get("scripts", {})
    for name in sorted(
        (name for name in scripts if name.startswith("test")), key=lambda name: name != "test"
    ):
        for step in re.split(r"&&|;|\|\|", scripts[name]):
            words = shlex.split(re.sub(r"(?<= )(--reporter|-R)[ =]\S+", "", step))
            for index, word in enumerate(words):
                if word in REPORTING and (word != "node" or "--test" in words):
                    return words[index:]
    for runner in REPORTING:
        if any(runner in re.split("[@/]", name) for name in package.get("devDependencies", {})):
            return [runner]
    raise SetupError(f"package.json names none of these runners: {', '.join(REPORTING)}")


def _add_jest(run: Run, report: dict[str, Any], root: Path) -> None:
    for file in report["testResults"]:
        path = str(Path(file["name"]).relative_to(root))
        if file["status"] == "failed" and not file["assertionResults"]:
            run.unloaded.append(path)
        for test in file["assertionResults"]:
            run.add(f"{path}::{test['fullName']}", JEST_OUTCOMES.get(test["status"], "skipped"))
