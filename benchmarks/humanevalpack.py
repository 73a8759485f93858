"""Judge HumanEvalPack's fixes, and its programs that fail, in Python, JavaScript, Go and Rust.

python -m benchmarks.humanevalpack --data DIR [--language NAME]... [--tasks N] [--work DIR]

It exits with 1 unless 95% of each language's usable fixes are verified, and no failing program is.
"""

from __future__ import annotations

import argparse
import os
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import platformdirs
from pydantic import BaseModel

import truegreen
from benchmarks import humaneval
from benchmarks.humanevalpack_layouts import LAYOUTS, Layout
from benchmarks.pypi import GIT
from truegreen.api.scratch import scratch_store, scratch_suite
from truegreen.errors import SetupError
from truegreen.record.receipt import Verdict
from truegreen.sandbox import open_sandbox
from truegreen.settings import Settings
from truegreen.workspace import Repository, remove

GOAL = 0.95
# Mutants cannot change a verdict while no floor is set. The limits end the bugs that loop for ever.
SETTINGS = {"mutation_time": 0, "test_timeout": 5, "memory_mb": 1024, "python": sys.executable}
PLAIN_SECONDS = 120  # with a cold build


class Judgement(NamedTuple):
    verdict: Verdict | None  # None if the judge refused, as it does when a package is missing
    objections: list[str]
    tools: dict[str, str]


class Result(BaseModel):
    task: str
    fix: Verdict | None  # from the buggy program to the right one
    bug: Verdict | None  # from no program to the buggy one
    objections: list[str]  # to the fix
    usable: bool  # the right program passes, and the buggy one fails
    cpu_seconds: float
    tools: dict[str, str]


class Stage:
    """One repository for all of a language's tasks, so that its build cache stays warm."""

    def __init__(self, layout: Layout, folder: Path) -> None:
        self._layout, self._root, self._home = layout, folder / "task", folder / "state"
        remove(self._root)
        self._root.mkdir(parents=True)
        self._git("init", "-q")
        self._log = folder.with_suffix(".jsonl")
        lines = self._log.read_text().splitlines() if self._log.exists() else []
        self._results = {result.task: result for result in map(Result.model_validate_json, lines)}

    def result(self, task: humaneval.Record) -> Result:
        """Each is written as it comes, and a task that has one is not judged again."""
        if task["task_id"] not in self._results:
            result = self._results[task["task_id"]] = self._judge(task)
            with self._log.open("a") as file:
                file.write(result.model_dump_json() + "\n")
        return self._results[task["task_id"]]

    def _judge(self, task: humaneval.Record) -> Result:
        started = sum(os.times()[:4])
        programs = [
            "",
            *(task[self._layout.opening] + task[f"{kind}_solution"] for kind in ("buggy", "canonical")),
        ]
        empty, buggy, right = (self._commit(task, program) for program in programs)
        fix, bug = self._verify(buggy, right), self._verify(empty, buggy)
        # Where the judge differs from the data's labels, the toolchain's own command says who is right.
        expected = fix.verdict is Verdict.VERIFIED and bug.verdict is not Verdict.VERIFIED
        return Result(
            task=task["task_id"],
            fix=fix.verdict,
            bug=bug.verdict,
            objections=fix.objections,
            usable=expected or (self._passes(right) and not self._passes(buggy)),
            cpu_seconds=sum(os.times()[:4]) - started,
            tools=fix.tools,
        )

    def _commit(self, task: humaneval.Record, program: str) -> str:
        for path, text in self._layout.files(task, program).items():
            (self._root / path).parent.mkdir(parents=True, exist_ok=True)
            (self._root / path).write_text(text, "utf-8")
        self._git("add", "-A")
        self._git("commit", "-q", "--allow-empty", "-m", task["task_id"])
        return self._git("rev-parse", "HEAD")

    def _verify(self, base: str, head: str) -> Judgement:
        try:
            receipt = truegreen.verify(
                self._root, base=base, head=head, tests=self._layout.tests, home=self._home, **SETTINGS
            )
        except SetupError as error:
            return Judgement(None, [str(error)], {})
        objections = [f"{finding.code}: {finding.message}" for finding in receipt.objections]
        return Judgement(receipt.verdict, objections, receipt.environment)

    def _passes(self, commit: str) -> bool:
        settings = Settings(home=self._home, **SETTINGS)
        with scratch_store(self._home, Repository.discover(self._root)) as store:
            tree = store.tree_of(commit)
            with (
                scratch_suite(store, open_sandbox("auto"), settings, tree) as suite,
                suite.checkouts.checkout(tree) as copy,
            ):
                return suite.execute(copy, self._layout.command, seconds=PLAIN_SECONDS).exit_code == 0

    def _git(self, *arguments: str) -> str:
        return subprocess.check_output([*GIT, *arguments], cwd=self._root, text=True).strip()


def report(language: str, results: Sequence[Result]) -> bool:
    usable = [result for result in results if result.usable]
    missed = [result for result in usable if result.fix is not Verdict.VERIFIED]
    false = [result for result in usable if result.bug is Verdict.VERIFIED]
    share = 1 - len(missed) / len(usable) if usable else 0
    seconds = sum(result.cpu_seconds for result in results) / len(results)
    print(
        f"{language}: {len(usable)} of {len(results)} tasks usable; {len(usable) - len(missed)} fixes "
        f"verified ({share:.1%}); {len(false)} failing programs verified; "
        f"{seconds:.1f} CPU s a task; {results[0].tools}"
    )
    for result in missed:
        print(f"  {result.task} is {result.fix or 'not judged'}: {'; '.join(result.objections)}")
    for result in false:
        print(f"  {result.task}: the failing program is verified")
    return share >= GOAL and not false


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--data", type=Path, required=True, metavar="DIR", help="it holds humanevalpack/")
    parser.add_argument("--language", action="append", choices=LAYOUTS, help="default: all")
    parser.add_argument("--tasks", type=int, metavar="N", help="only the first N of each language")
    work = platformdirs.user_cache_path("truegreen-benchmarks") / "humanevalpack"
    parser.add_argument("--work", type=Path, default=work, metavar="DIR", help="delete it to start again")
    options = parser.parse_args()
    if not (options.data / "humanevalpack").is_dir():
        parser.error(f"{options.data} has no folder humanevalpack/. See docs/measurements.md.")
    stages = {
        name: Stage(LAYOUTS[name], options.work.absolute() / name) for name in options.language or LAYOUTS
    }
    tasks = [humaneval.read(options.data, f"humanevalpack/{LAYOUTS[name].data}") for name in stages]
    # Task by task, so that a run which is cut short has the same tasks in every language.
    rows = [
        [stage.result(task) for stage, task in zip(stages.values(), row, strict=True)]
        for row in list(zip(*tasks, strict=True))[: options.tasks or None]
    ]
    met = [report(name, results) for name, results in zip(stages, zip(*rows, strict=True), strict=True)]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
