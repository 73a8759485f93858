"""Run the real command in a fresh clone, as a user would, and read its receipt."""

from __future__ import annotations

import json
import os
import re
import subprocess
import time
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from benchmarks.history.plain import Edits, apply, write_whole
from benchmarks.history.repository import Commit, fresh_clone, git
from benchmarks.history.suite import Run

JUDGE_SECONDS = 900
INHERITED = re.compile(r"TRUEGREEN_|VIRTUAL_ENV$|CONDA_PREFIX$|PYTHONPATH$")


class Judgement(BaseModel):
    verdict: str | None = None
    first_line: str
    seconds: float
    passing: int = 0
    unexplained: int = 0  # tests that pass in the plain checkout but not here, with no cause given


def judge(
    commit: Commit, command: Path, folder: Path, plain: Run | None, fault: Edits | None = None
) -> Judgement:
    """Judge a commit, or the same commit with a fault in it. The folder keeps the receipt."""
    root = folder / "clone" / commit.clone.name
    fresh_clone(commit.clone, commit.id, root)
    if fault:
        modes = {path: (root / path).stat().st_mode for path in fault}
        apply(root, fault)
        for path, mode in modes.items():
            (root / path).chmod(mode)
        git(root, "commit", "--quiet", "--all", "--amend", "--no-edit")
    head = git(root, "rev-parse", "HEAD").strip()
    variables = {name: value for name, value in os.environ.items() if not INHERITED.match(name)}
    variables |= {"TRUEGREEN_HOME": str(folder / "home"), "XDG_CONFIG_HOME": str(folder / "config")}

    def truegreen(*arguments: str) -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            [command, *arguments, "--base", commit.parent],
            cwd=root,
            env=variables,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=JUDGE_SECONDS,
        )

    started = time.monotonic()
    try:
        approved = truegreen("approve", "verify", "--yes")
        done = truegreen("verify", "--head", head, "--json")
    except subprocess.TimeoutExpired:
        return Judgement(first_line=f"No answer in {JUDGE_SECONDS} s.", seconds=JUDGE_SECONDS)
    seconds = round(time.monotonic() - started, 1)
    name = commit.id[:10] + ("-fault" if fault else "")
    write_whole(folder / f"{name}.json", done.stdout)
    write_whole(folder / f"{name}.log", approved.stdout + approved.stderr + done.stderr)
    try:
        receipt = json.loads(done.stdout)
    except ValueError:
        receipt = {}
    if not receipt.get("verdict"):
        error = " ".join((done.stdout or done.stderr).split())
        return Judgement(first_line=error[:300] or f"Exit code {done.returncode}.", seconds=seconds)
    return Judgement(
        verdict=receipt["verdict"],
        first_line=receipt["reason"].partition("\n")[0],
        seconds=seconds,
        passing=receipt["tests"]["counts"].get("passed", 0),
        unexplained=unexplained(plain, receipt) if plain else 0,
    )


def unexplained(plain: Run, receipt: dict[str, Any]) -> int:
    """Count the tests that pass in the plain checkout but not in the receipt, and that no finding is about.

    A receipt names only the tests that fail. Those that were skipped or never collected show in its counts.
    """
    findings = [finding for gate in receipt["gates"] for finding in gate["findings"]]
    told = {test for finding in findings for test in (finding["test"], *finding.get("tests", ())) if test}
    summary = receipt["tests"]
    red = {*summary["failing"], *summary["already_failing"], *summary["flaky"]}
    passing = {test: _words(test) for test in plain.having("passed")}

    def in_plain(reported: set[str]) -> set[str]:
        return {test for each in reported for test in _matching(each, passing)}

    # A finding may also be about a test that passes, which excuses no loss.
    named = in_plain(told & red)
    missing = len(passing) - summary["counts"].get("passed", 0) - len(named)
    return max(missing, len(in_plain(red) - named))


def _words(test: str) -> tuple[str, ...]:
    """Reduce a test's id to what the runners' spellings of it share."""
    return tuple(re.findall(r"\w+", re.sub(r"\.\w+(?=::|$)(?<=\.py)", "", test)))


def _matching(reported: str, plain: dict[str, tuple[str, ...]]) -> set[str]:
    """Find the plain tests that an id in a receipt stands for: one test, or all of a file."""
    file, separator, name = reported.partition("::")
    whole, last = _words(reported), _words(name)
    if not separator:
        return {test for test, words in plain.items() if words[: len(whole)] == whole}
    exact = {test for test, words in plain.items() if words == whole}
    if exact or file.endswith(".py"):
        return exact
    # Go, Rust and Mocha do not say which file a test is in.
    return {test for test, words in plain.items() if words[-len(last) :] == last}
