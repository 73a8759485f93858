"""The scoring command, on a task of our own and a scripted model."""

import gzip
import json

from benchmarks import calling, humaneval, score
from tests.support.project import say

PROMPT = 'def double(n):\n    """Twice n."""\n'
TASK = {"task_id": "Own/0", "prompt": PROMPT, "entry_point": "double"}
FILES = {
    score.TASKS: TASK | {"given_tests": ["assert double(2) == 4", "assert double(3) == 6"]},
    "evalplus/HumanEvalPlus-Mini": TASK
    | {"canonical_solution": "    return 2 * n\n", "base_input": [[1], [5]], "plus_input": [[-1]], "atol": 0},
}


def program(body):
    return f"{PROMPT}    {body}\n"


def data(tmp_path, monkeypatch):
    monkeypatch.setattr(calling, "CACHE", tmp_path / "cache")
    for name, record in FILES.items():
        (tmp_path / name).parent.mkdir()
        (tmp_path / f"{name}.jsonl.gz").write_bytes(gzip.compress(json.dumps(record).encode()))
    return tmp_path


def test_the_oracle_passes_only_right_programs(tmp_path, monkeypatch):
    monkeypatch.setattr(humaneval, "CALL_SECONDS", 0.05)
    wrong = ["return 2", "return (", "while True: pass", "import os; os._exit(0)", "exit()", "print(2 * n)"]
    bodies = ["return n + n", "return abs(2 * n)", *wrong]

    scores = humaneval.score(data(tmp_path, monkeypatch), 0, [*map(program, bodies)])

    assert [(s.base, s.plus) for s in scores] == [(True, True), (True, False), *[(False, False)] * len(wrong)]


def test_the_first_attempt_and_the_loop_are_scored_apart(project, tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("TRUEGREEN_MUTATION_TIME", "0")
    replies = [
        say("coder", f"```python\n{program(body)}```") for body in ("return n * n", "return abs(n + n)")
    ]
    arguments = ["--model", project.replay(*replies), "--data", str(data(tmp_path, monkeypatch))]

    score.main([*arguments, "--results", str(tmp_path / "results.jsonl")])

    report = capsys.readouterr().out
    assert "| Right at the first attempt | 0 of 1 | 0 of 1 |" in report
    assert "| Right after the loop | 1 of 1 | 0 of 1 |" in report
    assert "| Wrong among `verified` | 0 of 1 | 1 of 1 |" in report
    assert "2 requests" in report and "no model was measured" in report
