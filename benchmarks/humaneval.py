"""HumanEval's tasks, the programs that models wrote for them, and the oracle that scores those.

`--data DIR` holds gzipped JSON Lines in `codet/`, `evalplus/`, `ldb/` and `reflexion/`.
See docs/measurements.md.
"""

from __future__ import annotations

import argparse
import functools
import gzip
import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmarks.calling import call_all, failed

Record = dict[str, Any]

CALL_SECONDS = 1.0
ORACLE = """
import copy, math
__all__ = ["__check"]
inf, nan = math.inf, math.nan
reference = {{}}
exec({canonical!r}, reference)
inputs, atol = {inputs!r}, {atol!r}
expected = [reference[{name!r}](*copy.deepcopy(arguments)) for arguments in inputs]

def same(got, wanted):
    if isinstance(wanted, float) and isinstance(got, (int, float)):
        return math.isclose(got, wanted, rel_tol=1e-7, abs_tol=atol)
    if isinstance(wanted, (list, tuple)) and type(got) is type(wanted):
        return len(got) == len(wanted) and all(map(same, got, wanted))
    return got == wanted

def __check(function, index):
    got = function(*copy.deepcopy(inputs[index]))
    # Any root of the polynomial is right, not only the one that the reference finds.
    root = {name!r} == "find_zero" and abs(reference["poly"](*inputs[index], got)) <= atol
    assert root or same(got, expected[index])
"""


@dataclass(frozen=True)
class Score:
    base: bool  # right on HumanEval's own inputs
    plus: bool  # and on those that HumanEval+ Mini adds


def add_data_option(parser: argparse.ArgumentParser) -> None:
    def folder(text: str) -> Path:
        if not (Path(text) / "evalplus").is_dir():
            raise argparse.ArgumentTypeError(f"{text} has no folder evalplus/. See docs/measurements.md.")
        return Path(text)

    parser.add_argument("--data", type=folder, required=True, metavar="DIR", help="the recorded data")


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("it must be 1 or more")
    return int(text)


def read(data: Path, name: str) -> list[Record]:
    """The records of one file, such as `ldb/humaneval_seed_starcoder`."""
    path = data / f"{name.removesuffix('.jsonl.gz')}.jsonl.gz"
    if not path.is_file():
        raise SystemExit(f"{path} is missing. docs/measurements.md says where it comes from.")
    with gzip.open(path, "rt", encoding="utf-8") as file:
        return [json.loads(line) for line in file]


def names(data: Path, pattern: str) -> list[str]:
    """The files that `read` takes, such as those of `ldb/*_ldb_*`."""
    found = sorted(data.glob(f"{pattern}.jsonl.gz"))
    return [str(path.relative_to(data)).removesuffix(".jsonl.gz") for path in found]


def number(record: Record) -> int:
    return int(record["task_id"].rpartition("/")[2])


def whole_program(record: Record, solution: str) -> str:
    """Some recorded solutions are a whole file, and others only what follows the prompt."""
    return solution if f"def {record['entry_point']}" in solution else record["prompt"] + solution


def score(data: Path, task: int, programs: Sequence[str]) -> list[Score]:
    """Whether each whole program answers as the reference solution does. Only scoring may call this."""
    record = _oracles(data)[task]
    name, inputs = record["entry_point"], [*record["base_input"], *record["plus_input"]]
    canonical = record["prompt"] + record["canonical_solution"]
    setup = ORACLE.format(canonical=canonical, inputs=inputs, name=name, atol=record["atol"] or 1e-6)
    calls = [f"__check({name}, {index})" for index in range(len(inputs))]
    rows = call_all(programs, calls, seconds=CALL_SECONDS, setup=setup, stop_at_failure=True)
    base = len(record["base_input"])
    return [Score(not any(map(failed, row[:base])), not any(map(failed, row))) for row in rows]


@functools.cache
def _oracles(data: Path) -> dict[int, Record]:
    return {number(record): record for record in read(data, "evalplus/HumanEvalPlus-Mini")}
