"""CodeT's recorded samples of CodeGen-16B, cut into solutions and tests as its authors cut them."""

from __future__ import annotations

import ast
import random
import re
import warnings
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from benchmarks import humaneval
from truegreen.in_sandbox.calls.episodes import Step
from truegreen.in_sandbox.calls.vary import Varier

TESTS_A_SAMPLE = 5
INPUTS = 60
# Where a sample runs on past what was asked for.
_RUNS_ON = re.compile(r"\n(?:class|def|#|if|print).*", re.DOTALL)
_NOT_PYTHON = (SyntaxError, ValueError, TypeError, MemoryError, RecursionError)


@dataclass(frozen=True)
class Samples:
    task: int
    name: str
    programs: list[str]
    tests: list[str]  # a test that was sampled twice is here twice

    def inputs(self) -> list[str]:
        """Calls with the tests' own arguments, and with those varied as the product varies them."""
        calls = dict.fromkeys(call for test in self.tests for call in _literal_calls(test, self.name))
        seeds = [Step("", self.name, 0, ast.literal_eval(arguments), {}) for arguments in calls]
        rng = random.Random(self.task)
        varier = Varier(rng, (), private=False)
        steps = [varier.wander([rng.choice(seeds)], n % 3)[0] for n in range(4 * INPUTS if seeds else 0)]
        return list(dict.fromkeys(f"{self.name}(*{step.args!r})" for step in steps))[:INPUTS]


def load(data: Path) -> list[Samples]:
    warnings.simplefilter("ignore")  # about the samples' escapes and comparisons
    solutions = _by_task(data, "code_generation", "solutions")
    tests = _by_task(data, "test_case_generation", "tests")
    return [
        Samples(
            task,
            record["entry_point"],
            [record["prompt"] + _RUNS_ON.sub("", sample) for sample in record["samples"]],
            [test for sample in tests[task]["samples"] for test in _tests(sample, record["entry_point"])],
        )
        for task, record in sorted(solutions.items())
    ]


def _by_task(data: Path, prompts: str, kind: str) -> dict[int, humaneval.Record]:
    sampled = {
        record["prompt"]: record for record in humaneval.read(data, f"codet/humaneval_codegen16B_{kind}")
    }
    return {
        humaneval.number(task): {"entry_point": task["entry_point"], **sampled[task["prompt"]]}
        for task in humaneval.read(data, f"codet/HumanEval_for_{prompts}")
    }


def _tests(sample: str, name: str) -> list[str]:
    asserts = (_RUNS_ON.sub("", f"assert {part}").strip() for part in sample.split("assert ") if name in part)
    return [test for test in asserts if _compiles(test)][:TESTS_A_SAMPLE]


def _compiles(test: str) -> bool:
    with suppress(*_NOT_PYTHON):
        return bool(compile(test, "", "exec"))
    return False


def _literal_calls(test: str, name: str) -> Iterator[str]:
    for node in ast.walk(ast.parse(test)):
        if isinstance(node, ast.Call) and getattr(node.func, "id", "") == name and not node.keywords:
            with suppress(*_NOT_PYTHON):
                arguments = repr(tuple(map(ast.literal_eval, node.args)))
                ast.literal_eval(arguments)
                yield arguments
