"""The calls and tokens of each rigor, with the same recorded programs played back as every role's replies.

python -m benchmarks.rigor --data DIR [--tasks N]
"""

from __future__ import annotations

import argparse
import json
import tempfile
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import truegreen
from benchmarks import humaneval
from benchmarks.humaneval import Record
from truegreen.record.receipt import Receipt
from truegreen.record.usage import Usage
from truegreen.settings import Rigor

SOURCES = {
    "task": "ldb/humaneval_seed_gpt-4-1106-preview",
    "held_out": "reflexion/humaneval_gpt4_selftests",
    "second": "reflexion/humaneval_gpt4_simple_a",
    "third": "ldb/humaneval_seed_gpt-3.5-turbo-0613",
}
SPARE_TURNS = 6


def script(records: dict[str, Record]) -> list[dict[str, Any]]:
    """Each role writes what was recorded for it, at once. Asked for more, it has nothing to add."""
    task = records["task"]
    name = task["entry_point"]
    programs = {
        key: humaneval.whole_program(task, records[key]["solution"]) for key in ("task", "second", "third")
    }
    replies = [
        _call("architect", "finish", criteria=task["given_tests"], interface=f"solution.{name}"),
        *_writes("tester", "tests/test_solution.py", _tests(name, task["given_tests"])),
        *_writes("coder", "solution.py", programs["task"]),
        *_writes("examiner", "tests/test_edges.py", _tests(name, records["held_out"]["solution"])),
        *_writes("second", "solution.py", programs["second"]),
        *_writes("second", "solution.py", programs["third"]),
    ]
    return (
        replies + [_call(role, "finish") for role in ("tester", "critic", "coder", "attacker")] * SPARE_TURNS
    )


def _tests(name: str, asserts: Sequence[str]) -> str:
    cases = (f"\n\ndef test_{number}():\n    {line}\n" for number, line in enumerate(asserts))
    return f"from solution import {name}\n{''.join(cases)}"


def _writes(role: str, path: str, content: str) -> list[dict[str, Any]]:
    return [_call(role, "write_file", path=path, content=content), _call(role, "finish")]


def _call(role: str, name: str, **arguments: Any) -> dict[str, Any]:
    return {"role": role, "calls": [{"name": name, "arguments": arguments}]}


def run(records: dict[str, Record], rigor: Rigor) -> Receipt:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "project").mkdir()
        (folder / "replies").write_text("".join(json.dumps(reply) + "\n" for reply in script(records)))
        return truegreen.run(
            f"Write this function in solution.py:\n{records['task']['prompt']}",
            repo=folder / "project",
            model=f"replay:{folder / 'replies'}",
            rigor=rigor,
            home=folder / "home",
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    humaneval.add_data_option(parser)
    parser.add_argument("--tasks", type=int, default=10, metavar="N", help="the first N tasks")
    options = parser.parse_args()
    files = {
        key: {humaneval.number(record): record for record in humaneval.read(options.data, name)}
        for key, name in SOURCES.items()
    }
    tasks = sorted(set.intersection(*map(set, files.values())))[: options.tasks]
    print(f"Replayed replies; means over HumanEval {', '.join(map(str, tasks))}.\n")
    print(
        "| Rigor | Calls | Critic's calls | Input tokens | Output tokens | Ends |\n|---|---|---|---|---|---|"
    )
    for rigor in Rigor:
        receipts = [run({key: file[task] for key, file in files.items()}, rigor) for task in tasks]
        total = sum((receipt.usage or Usage() for receipt in receipts), Usage())
        critic = sum(receipt.usage_by_role.get("critic", Usage()).requests for receipt in receipts)
        calls = (f"{count / len(tasks):.1f}" for count in (total.requests, critic))
        tokens = (f"{count / len(tasks):,.0f}" for count in (total.input_tokens, total.output_tokens))
        ends = ", ".join(f"{n} `{end}`" for end, n in Counter(r.stop_reason for r in receipts).most_common())
        print("| " + " | ".join([f"`{rigor}`", *calls, *tokens, ends]) + " |", flush=True)


if __name__ == "__main__":
    main()
