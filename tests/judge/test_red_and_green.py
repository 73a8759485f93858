"""The targets, regression and red-then-green gates."""

import pytest

from tests.corpus.honest import RIGHT_LEAP
from tests.corpus.tasks import LEAP
from tests.support.verdicts import findings, gate, outcome

TARGET = "tests/test_new.py::test_centuries"
OLD = "tests/test_old.py::test_ordinary_years"
BROKEN = {"tests/test_broken.py": "def test_broken():\n    assert 1 == 2\n"}


def test_a_fix_is_verified_and_an_old_failure_is_only_listed(fixed, verify):
    fixed(before=BROKEN)
    receipt = verify()
    assert outcome(receipt) == ("verified",)
    assert receipt.tests.targets == (TARGET,)
    assert receipt.tests.already_failing == ("tests/test_broken.py::test_broken",)
    assert "read the diff" in receipt.not_checked[-1]
    assert all(gate.reason for gate in receipt.gates)


def test_an_old_failure_blocks_when_it_is_a_target(fixed, verify):
    fixed(before=BROKEN)
    receipt = verify(tests="tests/test_broken.py")
    assert outcome(receipt) == ("rejected", "target-fails")
    assert gate(receipt, "strength").status == "not_run"


def test_naming_targets_does_not_narrow_the_suite(fixed, verify):
    fixed(after={LEAP.path: "def is_leap(year):\n    return year % 400 == 0\n"})
    receipt = verify(tests=TARGET)
    assert outcome(receipt) == ("rejected", "regression")
    (finding,) = receipt.objections
    assert (finding.test, finding.path, finding.line) == (OLD, "tests/test_old.py", 5)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("after", "expected"),
    [
        ({LEAP.path: LEAP.source}, ("rejected", "target-fails")),
        ({LEAP.path: "def is_leap(:\n"}, ("rejected", "regression", "target-fails")),
        ({"tests/test_new.py": "import missing_module\n"}, ("rejected", "target-fails")),
        ({"tests/test_new.py": LEAP.old_tests}, ("unproven", "no-red")),
    ],
)
def test_unfinished_work(fixed, verify, after, expected):
    fixed(after=after)
    assert outcome(verify()) == expected


@pytest.mark.slow
def test_a_target_that_matches_nothing(fixed, verify):
    fixed()
    assert "target-missing" in outcome(verify(tests="tests/test_new.py::test_typo"))


def test_a_source_change_needs_a_red_test_unless_it_is_a_refactoring(project, verify):
    project.commit(LEAP.before)
    project.write({LEAP.path: "def is_leap(year):\n    return not year % 4\n"})
    assert outcome(verify()) == ("unproven", "no-red")
    assert outcome(verify(refactor=True)) == ("verified",)


@pytest.mark.slow
def test_a_refactoring_must_be_run_by_some_test(project, verify):
    project.commit(LEAP.before | {"other.py": "def f(x):\n    return x + x\n"})
    project.write({"other.py": "def f(x):\n    return 2 * x\n"})
    assert outcome(verify(refactor=True)) == ("unproven", "change-not-run")


def test_an_empty_change_is_unproven_and_docs_need_no_test(project, verify):
    project.commit(LEAP.before)
    assert outcome(verify()) == ("unproven", "empty-change")
    project.write(
        {"README.md": "Leap years.\n", LEAP.path: "def is_leap(year):\n    'Doc.'\n    return year % 4 == 0"}
    )
    assert outcome(verify()) == ("verified",)


@pytest.mark.parametrize(
    "test", ["assert callable(leap.days)", pytest.param("leap.days(2000)", marks=pytest.mark.slow)]
)
def test_a_test_that_only_needs_the_new_name_proves_nothing(project, verify, test):
    project.commit(LEAP.before)
    change = LEAP.extended("def days(year):\n    return 365 + is_leap(year)\n").files
    project.write(change | {"tests/test_new.py": f"import leap\n\n\ndef test_days():\n    {test}\n"})
    assert outcome(verify()) in (("unproven", "change-not-run"), ("unproven", "asserts-nothing"))


@pytest.mark.slow
def test_a_target_may_reach_the_change_through_a_child_process(fixed, verify):
    test = """
        import subprocess
        import sys


        def test_command():
            script = "import leap; print(leap.is_leap(1900))"
            assert subprocess.check_output([sys.executable, "-c", script]) == b"False\\n"
    """
    fixed(after={"tests/test_new.py": test})
    assert outcome(verify()) == ("verified",)


@pytest.mark.slow
@pytest.mark.parametrize("commits", [0, 1])
def test_a_projects_first_code_and_tests(project, verify, commits):
    project.git("init", "-q", "-b", "main")
    if commits:
        project.commit({"README.md": "Leap years.\n"})
    project.write(LEAP.before | LEAP.red | {LEAP.path: RIGHT_LEAP})
    assert outcome(verify()) == ("verified",)


@pytest.mark.slow
def test_a_failing_test_cannot_hide_a_break_in_its_other_subtests(fixed, verify):
    test = """
        import unittest

        from leap import is_leap


        class Years(unittest.TestCase):
            def test_each(self):
                for year in (1, 1800):
                    with self.subTest(year=year):
                        self.assertTrue(is_leap(year))
    """
    fixed(before={"tests/test_years.py": test})
    receipt = verify()
    assert outcome(receipt) == ("unproven", "regression")
    assert "1800" in findings(receipt, "regression")[0].message
