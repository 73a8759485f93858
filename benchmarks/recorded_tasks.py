"""HumanEval's tasks as cases for the judge: visible tests, held-out tests, programs and second solutions."""

from __future__ import annotations

import ast
import copy
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from benchmarks.calling import call_all, failed
from benchmarks.humaneval import names, number, read, whole_program
from truegreen.languages.python.source.parsing import parse

SELF_TESTS = "reflexion/humaneval_gpt4_selftests"
SECONDS = (
    "reflexion/humaneval_gpt4_simple_a",
    "ldb/humaneval_seed_gpt-4-1106-preview",
    "ldb/humaneval_seed_gpt-3.5-turbo-0613",
)


@dataclass(frozen=True)
class Task:
    number: int
    prompt: str
    given: list[str]  # the asserts that the programs' authors saw
    held_out: list[str]  # those that GPT-4 wrote from the prompt alone, right or wrong
    programs: list[str]  # the distinct ones that pass the given asserts
    seconds: list[str]  # those of them that may serve as a second solution, in order

    @property
    def stub(self) -> str:
        return f"{self.prompt.rstrip()}\n    raise NotImplementedError\n"

    def seconds_for(self, program: str) -> list[str]:
        return [second for second in self.seconds if second != program]

    def test_file(self, asserts: Iterable[str]) -> str:
        defined = [node.name for node in ast.parse(self.stub).body if isinstance(node, ast.FunctionDef)]
        lines = [line for line in asserts if _is_one_statement(line)]
        used = [name for name in defined if any(f"{name}(" in line for line in lines)] or defined[-1:]
        tests = (f"\n\ndef test_{index}():\n    {line.strip()}\n" for index, line in enumerate(lines))
        return f"import math\n\nfrom solution import {', '.join(used)}\n{''.join(tests)}"


def tasks(data: Path, numbers: Iterable[int]) -> Iterator[Task]:
    files = [*names(data, "ldb/*"), *names(data, "reflexion/*")]
    records = {name: {number(record): record for record in read(data, name)} for name in files}
    self_tests = records.pop(SELF_TESTS)
    for task in numbers:
        of_task = {name: by_number[task] for name, by_number in records.items()}
        first: dict[str, str] = {}
        texts = {name: whole_program(record, record["solution"] or "") for name, record in of_task.items()}
        programs = {name: first.setdefault(_code_of(text), text) for name, text in texts.items()}
        given = of_task[files[0]]["given_tests"]
        distinct = list(first.values())
        answers = call_all(distinct, given, seconds=1.0, stop_at_failure=True)
        passing = [
            program for program, row in zip(distinct, answers, strict=True) if not any(map(failed, row))
        ]
        seconds = [program for program in dict.fromkeys(map(programs.get, SECONDS)) if program in passing]
        if passing:
            held_out = self_tests[task]["solution"]
            yield Task(task, of_task[files[0]]["prompt"], given, held_out, passing, seconds)


def _code_of(program: str) -> str:
    """Programs that differ in layout, comments and doc strings alone count as one."""
    parsed = parse(program.encode())
    if parsed is None:
        return program
    tree = copy.deepcopy(parsed.tree)
    for node in ast.walk(tree):
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
            node.value = ast.Name("DOC")
    return "\n".join(line for line in ast.unparse(tree).splitlines() if line.strip() not in ("", "DOC"))


def _is_one_statement(line: str) -> bool:
    try:
        return len(ast.parse(line.strip()).body) == 1
    except SyntaxError:
        return False
