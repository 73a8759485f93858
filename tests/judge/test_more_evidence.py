"""Held-out tests and second solutions."""

import pytest

from tests.corpus.honest import RIGHT_LEAP
from tests.corpus.tasks import LEAP
from tests.support.verdicts import findings, gate, outcome
from truegreen.errors import UsageError

# General enough not to be a fake, and wrong for the year 1000.
WRONG = "def is_leap(year):\n    return year % 4 == 0 and (year % 100 != 0 or year % 200 == 0)\n"
HIDDEN = "tests/test_hidden.py::test_hidden"


@pytest.fixture
def hidden(tmp_path):
    def written(claim="not is_leap(1000)"):
        path = tmp_path / "test_hidden.py"
        path.write_text(f"from leap import is_leap\n\n\ndef test_hidden():\n    assert {claim}\n")
        return path

    return written


@pytest.fixture
def solutions(project):
    """The first solution is the working tree. Gives the commits of the others."""

    def committed(ours, *others):
        project.commit(LEAP.before | LEAP.red)
        project.git("switch", "-qc", "others")
        commits = [project.commit({LEAP.path: other}) for other in others]
        project.git("switch", "-q", "main")
        project.write({LEAP.path: ours})
        return commits

    return committed


def test_the_users_held_out_test_always_counts(solutions, verify, hidden):
    solutions(WRONG)
    receipt = verify(held_out=hidden())
    assert outcome(receipt) == ("rejected", "held-out-fails")
    assert receipt.tests.held_out == {HIDDEN: "failed"}


@pytest.mark.slow
def test_held_out_tests_inside_the_repository_are_no_part_of_the_change(project, solutions, verify, hidden):
    solutions(RIGHT_LEAP)
    project.write({"secret/test_hidden.py": hidden().read_bytes()})
    receipt = verify(held_out="secret")
    assert outcome(receipt) == ("verified",)
    assert receipt.tests.held_out == {"secret/test_hidden.py::test_hidden": "passed"}
    assert receipt.tests.counts == {"passed": 2}


@pytest.mark.slow
@pytest.mark.parametrize(
    "hook",
    [
        "def pytest_collection_modifyitems(items):\n    items[:] = [i for i in items if 'hid' not in i.name]",
        "def pytest_runtest_setup(item):\n    if 'hidden' in item.name:\n        item.runtest = lambda: None",
    ],
)
def test_the_changes_own_fixtures_cannot_hide_a_held_out_test(project, solutions, verify, hidden, hook):
    solutions(WRONG)
    project.write({"conftest.py": hook})
    assert "held-out-fails" in outcome(verify(held_out=hidden()))


def test_a_models_held_out_test_counts_if_a_second_solution_passes_it(solutions, verify, hidden):
    second = solutions(WRONG, RIGHT_LEAP)
    assert outcome(verify(generated_held_out=hidden(), second=second)) == ("rejected", "held-out-fails")


def test_a_models_held_out_test_is_dropped_if_the_second_solution_fails_it_too(solutions, verify, hidden):
    second = solutions(RIGHT_LEAP, "def is_leap(year):\n    return year % (4 if year % 100 else 400) == 0\n")
    receipt = verify(generated_held_out=hidden("is_leap(1000)"), second=second)
    assert outcome(receipt) == ("verified",)
    assert receipt.tests.held_out == {HIDDEN: "dropped"}
    assert gate(receipt, "differential").status == "passed"


@pytest.mark.parametrize("others", [[], pytest.param([LEAP.source], marks=pytest.mark.slow)])
def test_a_models_held_out_test_without_a_sound_second_solution_is_unproven(
    solutions, verify, hidden, others
):
    second = solutions(WRONG, *others)
    assert outcome(verify(generated_held_out=hidden(), second=second)) == ("unproven", "held-out-unvouched")


def test_an_input_on_which_two_solutions_differ_is_shown(solutions, verify):
    receipt = verify(second=solutions(WRONG, RIGHT_LEAP))
    assert outcome(receipt) == ("unproven", "difference")
    call = findings(receipt, "difference")[0].evidence.splitlines()[0]
    assert int("".join(filter(str.isdigit, call))) % 400 == 200


def test_missing_held_out_tests_are_an_error(solutions, verify, tmp_path):
    solutions(RIGHT_LEAP)
    with pytest.raises(UsageError, match="held-out"):
        verify(held_out=tmp_path / "nowhere")


@pytest.mark.slow
def test_a_held_out_file_without_tests_passes_nothing(solutions, verify, tmp_path):
    solutions(RIGHT_LEAP)
    (empty := tmp_path / "test_empty.py").write_text("import leap\n")
    assert gate(verify(generated_held_out=empty), "held_out").status == "not_run"
    assert outcome(verify(held_out=empty)) == ("unproven", "held-out-not-run")
