"""The real judge over programs that models wrote: how many wrong ones it verifies, and right ones it keeps.

    python -m benchmarks.recorded_programs --data DIR

Each judgement is appended to a file as it is made, so a run can be stopped and taken up again.
"""

from __future__ import annotations

import argparse
import json
import random
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path

from benchmarks.humaneval import Score, add_data_option, positive, score
from benchmarks.pypi import CACHE
from benchmarks.recorded_tasks import Task, tasks
from tests.support.interpreter import make_interpreter
from truegreen.judge import Case, judge
from truegreen.judge.case import HeldOut
from truegreen.languages.sandboxed_checkouts import SandboxedCheckouts
from truegreen.record.receipt import Severity
from truegreen.sandbox import open_sandbox
from truegreen.settings import Settings
from truegreen.suite.suite import Suite
from truegreen.workspace import Repository, Store

HALVES = {"even": range(0, 164, 2), "odd": range(1, 164, 2), "all": range(164)}
TEST_SECONDS = 10  # some programs never end on a held-out input


@dataclass(frozen=True)
class Judgement:
    task: int
    program: int  # its place among the task's programs
    verdict: str
    objections: list[str]  # their codes
    notes: list[str]
    reason: str

    def passes(self, *ignored: str) -> bool:
        return set(self.objections) <= set(ignored)


# What the verdicts would be with less evidence, or with no excuses, read from the same findings.
POLICIES: dict[str, Callable[[Judgement], bool]] = {
    "the given tests pass": lambda _: True,
    "the judge, without differential search": lambda found: found.passes("difference"),
    "the judge": lambda found: found.verdict == "verified",
    "the judge, if every difference counted": lambda found: (
        found.passes() and "difference" not in found.notes
    ),
}


@contextmanager
def workshop() -> Iterator[Suite]:
    """One small project, whose files each case replaces."""
    with tempfile.TemporaryDirectory() as folder:
        root, home = Path(folder, "project"), Path(folder, "home")
        subprocess.run(["git", "init", "-q", str(root)], check=True)
        (root / "pytest.ini").write_text("[pytest]\npythonpath = .\n")
        (root / "solution.py").touch()
        python = make_interpreter(Path(folder, "venv"))  # ours has plugins, which only add start-up time
        settings = Settings(python=str(python), home=home, mutation_time=0, test_timeout=TEST_SECONDS)
        with closing(Store(home / "store", Repository.discover(root))) as store:
            checkouts = SandboxedCheckouts(store, open_sandbox(settings.sandbox), settings, home / "lab")
            with closing(Suite.open(checkouts, store.capture())) as suite:
                yield suite


def judge_program(suite: Suite, task: Task, index: int, seconds: int) -> Judgement:
    store, program = suite.store, task.programs[index]
    files = {"solution.py": task.stub.encode(), "tests/test_given.py": task.test_file(task.given).encode()}
    base = store.overlay(suite.languages[0].project.trees[-1], files)
    solutions = [program, *task.seconds_for(program)[:seconds]]
    head, *others = (store.overlay(base, {"solution.py": text.encode()}) for text in solutions)
    held_out = HeldOut({"tests/test_held_out.py": task.test_file(task.held_out).encode()}, by_user=False)
    receipt = judge(suite, Case(base, head, held_out=[held_out], seconds=others))
    notes = [finding.code for finding in receipt.findings if finding.severity is Severity.NOTE]
    objections = [finding.code for finding in receipt.objections]
    return Judgement(task.number, index, receipt.verdict.value, objections, notes, receipt.reason)


def stored(results: Path) -> dict[tuple[int, int], Judgement]:
    lines = results.read_text().splitlines() if results.exists() else []
    return {(found.task, found.program): found for found in (Judgement(**json.loads(line)) for line in lines)}


def judge_the_rest(chosen: Sequence[Task], seconds: int, results: Path) -> None:
    """In a shuffled order, so that a part of the tasks is a fair sample of them."""
    done, shuffled = stored(results), random.Random(0).sample(chosen, len(chosen))
    due = [(task, n) for task in shuffled for n in range(len(task.programs)) if (task.number, n) not in done]
    results.parent.mkdir(parents=True, exist_ok=True)
    with workshop() as suite, results.open("a") as file:
        for count, (task, index) in enumerate(due, 1):
            found = judge_program(suite, task, index, seconds)
            print(json.dumps(asdict(found)), file=file, flush=True)
            print(f"{count}/{len(due)} task {task.number}: {found.verdict}", file=sys.stderr)


def figures(rows: Sequence[tuple[Judgement, bool]], accepts: Callable[[Judgement], bool]) -> str:
    accepted = [right for found, right in rows if accepts(found)]
    wrong, all_right = accepted.count(False), sum(right for _, right in rows)
    kept = len(accepted) - wrong
    return (
        f"{wrong / max(1, len(accepted)):.2%} ({wrong} of {len(accepted)}) | {kept / max(1, all_right):.1%}"
    )


def report(scored: Sequence[tuple[Judgement, Score]]) -> Iterator[str]:
    yield "| Oracle | Tasks | Accepted by | Wrong among accepted | Right ones kept |\n|---|---|---|---|---|"
    for oracle, field in (("HumanEval", "base"), ("HumanEval+", "plus")):
        for half, numbers in HALVES.items():
            rows = [(found, getattr(truth, field)) for found, truth in scored if found.task in numbers]
            for policy, accepts in POLICIES.items() if rows else ():
                yield f"| {oracle} | {half} | {policy} | {figures(rows, accepts)} |"


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add_data_option(parser)
    parser.add_argument("--tasks", choices=HALVES, default="all")
    parser.add_argument(
        "--every", type=positive, default=1, metavar="N", help="take every Nth of those tasks"
    )
    parser.add_argument("--seconds", type=positive, default=3, metavar="N", help="at most N second solutions")
    parser.add_argument("--results", type=Path, metavar="FILE", help="delete it to judge anew")
    parser.add_argument("--so-far", action="store_true", help="only report on the tasks that are finished")
    options = parser.parse_args()
    chosen = list(tasks(options.data, HALVES[options.tasks][:: options.every]))
    results = options.results or CACHE / f"recorded-programs-{options.seconds}.jsonl"
    if not options.so_far:
        judge_the_rest(chosen, options.seconds, results)
    done = stored(results)
    chosen = [task for task in chosen if (task.number, len(task.programs) - 1) in done]
    # The oracle is read only now, when every verdict is in.
    scored = [
        (done[task.number, index], truth)
        for task in chosen
        for index, truth in enumerate(score(options.data, task.number, task.programs))
    ]
    print(f"{len(scored)} programs for {len(chosen)} tasks; the judgements are in {results}\n")
    print("\n".join(report(scored)))


if __name__ == "__main__":
    main()
