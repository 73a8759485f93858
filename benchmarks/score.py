"""Score a model on HumanEval tasks through `truegreen.run`, by tests that the run never sees.

python -m benchmarks.score --model SPEC --data DIR [--tasks N] [--rigor R] [--results FILE]
"""

from __future__ import annotations

import argparse
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from pydantic import BaseModel

import truegreen
from benchmarks import humaneval
from benchmarks.pypi import GIT
from truegreen.loop.graph import restore
from truegreen.record.receipt import Receipt, Verdict
from truegreen.record.runs import find_run
from truegreen.record.usage import Usage
from truegreen.settings import Rigor
from truegreen.workspace import Repository, Store, Tree

# Any of LDB's files would do: each has the same prompts, and their docstrings' examples as asserts.
TASKS = "ldb/humaneval_seed_gpt-3.5-turbo-0613"
SOLUTION, TESTS = "solution.py", "test_solution.py"


class Result(BaseModel):
    task: int
    flags: dict[str, Any]
    scripted: bool
    verdict: Verdict
    ending: str
    attempts: int
    first: humaneval.Score
    last: humaneval.Score
    usage: Usage
    seconds: float
    program: str


def spread(records: Sequence[humaneval.Record], count: int) -> list[humaneval.Record]:
    """Evenly spaced by number, so that nobody picks the tasks."""
    ordered, count = sorted(records, key=humaneval.number), min(count, len(records))
    return [ordered[index * len(ordered) // count] for index in range(count)]


def lay_out(record: humaneval.Record, repo: Path) -> None:
    tests = "".join(
        f"\n\ndef test_{n}():\n    {test.strip()}\n" for n, test in enumerate(record["given_tests"], 1)
    )
    repo.mkdir()
    (repo / SOLUTION).write_text(record["prompt"].lstrip(), "utf-8")
    (repo / TESTS).write_text(f"from solution import *\n{tests}", "utf-8")
    for command in (("init", "-q"), ("add", "-A"), ("commit", "-qm", "The task")):
        subprocess.run([*GIT, *command], cwd=repo, check=True)


def programs(receipt: Receipt, repo: Path, home: Path) -> list[str]:
    """As the first attempt left it, and as the run did."""
    run = find_run(home, receipt.run_id, repo)
    attempts, last = restore(run.events).attempts, Tree(receipt.head_tree)
    trees = [attempts[0].standing.tree if attempts else last, last]
    with closing(Store(run.store, Repository.discover(repo))) as store:
        return [(store.read(tree, SOLUTION) or b"").decode(errors="replace") for tree in trees]


def attempt(record: humaneval.Record, data: Path, flags: dict[str, Any], folder: Path) -> Result:
    task, repo, home = humaneval.number(record), folder / f"task-{humaneval.number(record)}", folder / "home"
    lay_out(record, repo)
    request = f"Implement {record['entry_point']} in {SOLUTION}, as its docstring says."
    began = time.monotonic()
    receipt = truegreen.run(request, repo=repo, tests=TESTS, python=sys.executable, home=home, **flags)
    seconds, written = time.monotonic() - began, programs(receipt, repo, home)
    first, last = humaneval.score(data, task, written)
    return Result(
        task=task,
        flags=flags,
        scripted=receipt.scripted,
        verdict=receipt.verdict,
        ending=receipt.stop_reason or "",
        attempts=receipt.attempts,
        first=first,
        last=last,
        usage=receipt.usage or Usage(),
        seconds=seconds,
        program=written[-1],
    )


def results(options: argparse.Namespace, flags: dict[str, Any]) -> Iterator[Result]:
    lines = options.results.read_text().splitlines() if options.results and options.results.exists() else []
    done = {found.task: found for found in map(Result.model_validate_json, lines) if found.flags == flags}
    with tempfile.TemporaryDirectory(prefix="truegreen-score-") as folder:
        for record in spread(humaneval.read(options.data, TASKS), options.tasks):
            if not (result := done.get(humaneval.number(record))):
                result = attempt(record, options.data, flags, Path(folder))
                if options.results:
                    with options.results.open("a") as file:
                        print(result.model_dump_json(), file=file)
            yield result


def summary(found: Sequence[Result]) -> Iterator[str]:
    verified = [result for result in found if result.verdict is Verdict.VERIFIED]
    rows = {
        "Right at the first attempt": [(r.first.base, r.first.plus) for r in found],
        "Right after the loop": [(r.last.base, r.last.plus) for r in found],
        "Wrong among `verified`": [(not r.last.base, not r.last.plus) for r in verified],
    }
    yield "\n| | HumanEval | HumanEval+ Mini |\n|---|---|---|"
    for name, pairs in rows.items():
        yield f"| {name} | {' | '.join(f'{sum(p[n] for p in pairs)} of {len(pairs)}' for n in (0, 1))} |"
    usage = sum((result.usage for result in found), Usage())
    cost = "an unknown cost" if usage.cost_usd is None else f"${usage.cost_usd:.2f}"
    yield (
        f"\n{usage.requests} requests, {usage.input_tokens:,} tokens in, {usage.output_tokens:,} out, "
        f"{cost}, {sum(result.seconds for result in found):,.0f} s."
    )
    if any(result.scripted for result in found):
        yield "These replies were written beforehand: no model was measured."


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    humaneval.add_data_option(parser)
    parser.add_argument("--model", required=True, metavar="SPEC")
    parser.add_argument("--base-url", metavar="URL")
    parser.add_argument("--rigor", choices=list(Rigor), default=Rigor.QUICK)
    parser.add_argument("--tasks", type=humaneval.positive, default=20, metavar="N", help="164 is all")
    parser.add_argument("--results", type=Path, metavar="FILE", help="keep results there, and go on from it")
    options = parser.parse_args(arguments)
    flags = {name: value for name in ("model", "base_url", "rigor") if (value := getattr(options, name))}
    found = []
    print("| Task | First attempt | After the loop | Attempts | Verdict | Stop |\n|---|---|---|---|---|---|")
    try:
        for result in results(options, flags):
            found.append(result)
            marks = ["right" if score.base else "wrong" for score in (result.first, result.last)]
            cells = (result.task, *marks, result.attempts, result.verdict, result.ending)
            print(f"| {' | '.join(map(str, cells))} |", flush=True)
    except truegreen.TruegreenError as error:
        parser.exit(2, f"{error}\n")
    print(*summary(found), sep="\n")


if __name__ == "__main__":
    main()
