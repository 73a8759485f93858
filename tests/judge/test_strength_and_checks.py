"""Coverage, mutation and their floors; the project's own checks; other people's gates."""

import itertools
from types import SimpleNamespace

import pytest

from tests.corpus.honest import RIGHT_LEAP
from tests.corpus.tasks import LEAP
from tests.support.verdicts import findings, gate, outcome
from truegreen.judge import mutation

PARTLY_TESTED = {
    LEAP.path: RIGHT_LEAP.replace(":\n", ":\n    if year < 1582:\n        return year % 4 == 0\n")
}
NO_TODO = {"todo": "! grep -Hn TODO *.py"}


def test_untested_lines_and_surviving_mutants_are_listed(fixed, verify):
    fixed(after=PARTLY_TESTED)
    receipt = verify(mutation_time=300)
    assert outcome(receipt) == ("verified",)
    assert receipt.strength.uncovered == {LEAP.path: (3,)}
    assert (receipt.strength.branches_taken, receipt.strength.branches) == (1, 2)
    assert 0 < receipt.strength.mutants_killed < receipt.strength.mutants_tried == receipt.strength.mutants
    diffs = [finding.evidence for finding in findings(receipt, "surviving-mutant")]
    assert "-     if year < 1582:\n+     if year <= 1582:" in diffs


@pytest.mark.slow
def test_a_default_value_is_mutated_against_the_tests_that_call_its_function(fixed, verify):
    source = RIGHT_LEAP + "\ndef days(year, usual=365, unused=7):\n    return usual + is_leap(year)\n"
    test = "from leap import days\ndef test_days():\n    assert days(2000) == 366\n"
    fixed(after={LEAP.path: source, "tests/test_days.py": test})
    survivors = [finding.evidence for finding in findings(verify(mutation_time=300), "surviving-mutant")]
    assert [diff.rpartition("(")[2] for diff in survivors if "def days" in diff] == [
        "year, usual=365, unused=8):"
    ]


@pytest.mark.parametrize(
    ("on_import", "check"),
    [("TABLE = build()", "leap.TABLE == [0, 1, 2]"), ("", "str(inspect.signature(leap.build)) == '(n=3)'")],
    ids=["a value made on import", "the signature"],
)
@pytest.mark.slow
def test_a_test_that_notices_a_mutant_without_running_it_is_credited(fixed, verify, on_import, check):
    source = f"{RIGHT_LEAP}def build(n=3):\n    return list(range(n))\n{on_import}\n"
    tests = f"import inspect, leap\ndef test_a(): assert leap.build(1) == [0]\ndef test_b(): assert {check}\n"
    fixed(after={LEAP.path: source, "tests/test_build.py": tests})
    receipt = verify(mutation_time=300)
    assert receipt.strength.mutants_tried == receipt.strength.mutants > 0
    assert not [found for found in findings(receipt, "surviving-mutant") if "build" in found.evidence]


@pytest.mark.parametrize(
    ("floors", "verdict"),
    [
        ({"min_coverage": 0.9}, "unproven"),
        pytest.param({"min_coverage": 0.6}, "verified", marks=pytest.mark.slow),
        pytest.param({"min_mutation": 0.95, "mutation_time": 300}, "unproven", marks=pytest.mark.slow),
        pytest.param({"min_mutation": 0.1}, "unproven", marks=pytest.mark.slow),  # nothing was measured
    ],
)
@pytest.mark.slow
def test_floors(fixed, verify, floors, verdict):
    fixed(after=PARTLY_TESTED)
    assert outcome(verify(**floors)) == ((verdict, "below-floor") if verdict == "unproven" else (verdict,))


@pytest.mark.slow
def test_a_check_is_read_from_the_base_and_judged_against_it(fixed, verify):
    settings = {"truegreen.toml": f"[checks]\ntodo = '{NO_TODO['todo']}'\n", "other.py": "# TODO: old\n"}
    project = fixed(before=settings, after={"truegreen.toml": "", "other.py": "\n\n# TODO: old\n"})
    assert findings(verify(), "check-already-fails")
    project.write({LEAP.path: RIGHT_LEAP + "# TODO: new\n"})
    receipt = verify()
    assert outcome(receipt) == ("rejected", "check-fails")
    assert receipt.objections[0].evidence == "leap.py:3:# TODO: new"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("checks", "expected"),
    [(NO_TODO, ("rejected", "check-fails")), ({"x": "no-such-tool"}, ("unproven", "check-broke"))],
)
def test_a_check_that_starts_to_fail_or_cannot_start(fixed, verify, checks, expected):
    fixed(after={LEAP.path: RIGHT_LEAP + "# TODO\n"})
    assert outcome(verify(checks=checks)) == expected


def test_other_packages_add_gates_and_a_broken_one_is_unproven(project, verify, install):
    gates = """
        import sys

        from truegreen.judge import note


        def counts(evidence):
            yield note("counted", f"{len(evidence.runs.head.green)} passed.")


        def exits(evidence):
            sys.exit(0)


        def wrong_type(evidence):
            return ["fine"]
    """
    install(gates, "counts", "exits", "wrong_type", "absent")
    project.commit(LEAP.before)
    project.write({"README.md": "Leap years.\n"})
    receipt = verify()
    assert outcome(receipt) == ("unproven", "gate-crashed")
    assert gate(receipt, "counts").findings[0].message == "1 passed."
    assert [gate.name for gate in receipt.gates if gate.status == "unproven"] == [
        "absent",
        "exits",
        "wrong_type",
    ]


@pytest.mark.slow
def test_a_gate_that_runs_out_of_time_is_unproven(project, verify, install):
    install("import time\n\n\ndef hangs(evidence):\n    time.sleep(600)\n", "hangs")
    project.commit(LEAP.before)
    project.write({"README.md": "Leap years.\n"})
    assert "ran out of time" in verify(suite_timeout=15).reason


@pytest.mark.slow
def test_a_mutant_is_killed_by_the_tests_that_notice_it_and_by_no_others(project, verify):
    views = 'from functools import cache\nFILTERS = {"plain": str}\n'
    tests = """
        import importlib
        SEEN = []
        def views(): return importlib.import_module("views")
        def test_imports(): assert views().FILTERS["plain"]("a") == "a"
        def test_prepares(): SEEN.append(1)
        def test_needs_the_last(): views().idle(); assert SEEN
        def test_fills_the_cache(): views().size()
        def test_reads_the_cache(): assert views().size() > 0
    """
    functions = "@cache\ndef size():\n    return {}\ndef idle():\n    return {}\n"
    project.commit({"views.py": views + functions.format(7, 5), "test_a.py": tests})
    loud = "def test_loud():\n    import views\n    assert views.FILTERS['loud']('a') == 'A'\n"
    source = f'{views}FILTERS.setdefault("loud", str.upper)\n' + functions.format("abs(len(FILTERS))", 6)
    project.write({"views.py": source, "test_b.py": loud})
    receipt = verify(mutation_time=300)
    assert [(found.message, found.evidence) for found in findings(receipt, "surviving-mutant")] == [
        ("No test notices this edit to views.py, line 8.", "-     return 6\n+     return 7")
    ]
    assert receipt.strength.mutants_killed == receipt.strength.mutants - 1 == 3


def test_the_clock_does_not_choose_the_mutants_that_a_floor_rests_on(fixed, verify, monkeypatch):
    fixed(after=PARTLY_TESTED)
    ticks = itertools.count()
    monkeypatch.setattr(mutation, "time", SimpleNamespace(monotonic=lambda: next(ticks)))
    receipt = verify(mutation_time=0.3, min_mutation=0.01)
    assert outcome(receipt) == ("verified",) and receipt.strength.mutants_killed
    assert receipt.strength.mutants_tried <= 3 < receipt.strength.mutants
    assert any("`mutation_time` ran out" in line for line in receipt.not_checked)


@pytest.mark.parametrize(
    ("floor", "status"), [(0, "not_run"), pytest.param(0.5, "unproven", marks=pytest.mark.slow)]
)
@pytest.mark.slow
def test_strength_that_was_not_measured_does_not_pass(fixed, verify, floor, status):
    fixed(before={"run.sh": 'python3 -m pytest -q -p no:cacheprovider --junitxml="$1"'})
    receipt = verify(test_cmd="sh run.sh {junit}", mutation_time=30, min_mutation=floor)
    assert (receipt.verdict == "verified", gate(receipt, "strength").status) == (not floor, status)


def test_mutants_with_slow_tests_are_tried_only_when_time_is_set_for_them(project, verify):
    project.commit({"calc.py": "def size(n):\n    return n\n"})
    slow = "import time, calc\ndef test_size():\n    assert calc.size(-2) == 2\n    time.sleep(1.2)\n"
    project.write({"calc.py": "def size(n):\n    return max(n, 0 - n)\n", "test_calc.py": slow})
    receipt = verify(mutation_time=None)
    assert (receipt.verdict, receipt.strength.mutants_tried) == ("verified", 0)
    assert any("`mutation_time` ran out" in line for line in receipt.not_checked)
    assert verify(mutation_time=1).strength.mutants_tried
