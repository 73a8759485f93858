"""The benchmark on real histories, on a small repository of our own."""

import json

import pytest

from benchmarks.history.__main__ import main
from benchmarks.history.judging import unexplained
from benchmarks.history.suite import Run
from tests.support.project import Project
from tests.support.toolchains import require

PACKAGE = json.dumps({"name": "clamp", "version": "1.0.0", "scripts": {"test": "node --test"}})


def source(*rules):
    return "exports.clamp = function (n) {\n" + "".join(f"  {rule}\n" for rule in rules) + "  return n;\n};\n"


def suite(**cases):
    imports = "const { test } = require('node:test');\nconst { equal } = require('node:assert');\n"
    tests = [f"test('{name}', () => equal(clamp({n}), {wanted}));\n" for name, (n, wanted) in cases.items()]
    return imports + "const { clamp } = require('../index.js');\n" + "".join(tests)


@pytest.fixture
def clones(tmp_path):
    require("node", "npm", "bwrap")
    root = tmp_path / "clones" / "clamp"
    root.mkdir(parents=True)
    project = Project(root)
    low, tests = "if (n < 0) return 0;", "test/clamp.test.js"
    project.commit({"package.json": PACKAGE, "index.js": source(low), tests: suite(low=(-1, 0), mid=(3, 3))})
    for limit in (9, 5):  # a feature, then a change of its expectation
        cases = suite(low=(-1, 0), mid=(3, 3), high=(20, limit))
        project.commit({"index.js": source(low, f"if (n > {limit}) return {limit};"), tests: cases})
    project.commit({"README.md": "No source here.\n"})
    project.commit({"index.js": source(low)})  # breaks a test
    return root.parent


def results(work, run):
    lines = (work / "runs" / run / "clamp" / "results.jsonl").read_text().strip().splitlines()
    return [json.loads(line) for line in lines]


@pytest.mark.slow
@pytest.mark.exhaustive
def test_it_labels_commits_and_tells_a_true_judge_from_one_that_passes_everything(clones, tmp_path, capsys):
    work = tmp_path / "work"
    before = {path: path.stat().st_mtime_ns for path in clones.rglob("*")}
    arguments = [str(clones), "--work", str(work)]

    assert main(arguments) == 0, capsys.readouterr().out

    feature, changed, breaking = results(work, "latest")
    kinds = ("fail_without", "old_expectations", "broken")
    assert [bool(feature["labels"][kind]) for kind in kinds] == [True, False, False]
    assert [bool(changed["labels"][kind]) for kind in kinds] == [True, True, False]
    assert [bool(breaking["labels"][kind]) for kind in kinds] == [False, True, True]
    verdicts = [each["judgement"]["verdict"] for each in (feature, changed, breaking)]
    assert verdicts == ["verified", "unproven", "rejected"]
    assert feature["fault"]["noticed_by"] and feature["fault_judgement"]["verdict"] == "rejected"

    lax = tmp_path / "lax"
    summary = {"counts": {"passed": 2}, "failing": [], "already_failing": [], "flaky": []}
    receipt = {"verdict": "verified", "reason": "Fine.", "gates": [], "tests": summary}
    lax.write_text(f"#!/bin/sh\necho '{json.dumps(receipt)}'\n")
    lax.chmod(0o755)
    assert main([*arguments, "--truegreen", str(lax)]) == 0  # resumed, so nothing is judged again
    assert main([*arguments, "--truegreen", str(lax), "--run", "lax"]) == 1
    printed = capsys.readouterr().out
    assert "verified with a fault at index.js:" in printed
    assert "verified, though it breaks" in printed
    assert "1 tests lost with no cause (3 pass in the plain checkout, 2 in the copy)" in printed
    assert before == {path: path.stat().st_mtime_ns for path in clones.rglob("*")}


@pytest.mark.parametrize(
    ("passed", "failing", "named", "lost"),
    [
        (2, [], [], 0),
        (1, [], [], 1),
        (1, [], ["tests/test_a.py::test_x"], 1),
        (2, ["tests/test_a.py::test_x"], [], 1),
        (1, ["tests/test_a.py::test_x"], ["tests/test_a.py::test_x"], 0),
        (1, ["tests/test_a.py::test_old"], ["tests/test_a.py::test_old"], 1),
        (0, ["tests/test_a.py"], ["tests/test_a.py"], 0),
    ],
)
def test_a_lost_test_is_excused_only_by_a_finding_about_it(passed, failing, named, lost):
    outcomes = {"test_x": "passed", "test_y": "passed", "test_old": "failed"}
    plain = Run(tests={f"tests.test_a::{name}": outcome for name, outcome in outcomes.items()})
    summary = {"counts": {"passed": passed}, "failing": [], "already_failing": failing, "flaky": []}
    gates = [{"findings": [{"test": test} for test in named]}]
    assert unexplained(plain, {"tests": summary, "gates": gates}) == lost
