"""Flaky and order-dependent tests, and tests that our own limits stop."""

import pytest

from tests.corpus.honest import RIGHT_LEAP
from tests.corpus.tasks import LEAP
from tests.support.interpreter import PYTEST, make_interpreter
from tests.support.verdicts import findings, outcome
from truegreen.concurrency import cores

# With no sandbox, a file outside the project lets a test fail on exactly every other run.
TURNS = """
from pathlib import Path


def odd_turn():
    count = Path({count!r})
    count.write_text(count.read_text() + "." if count.exists() else ".")
    return len(count.read_text()) % 2 == 1
"""
FLAKY = "tests/test_flaky.py::test_flaky"


@pytest.fixture
def turns(tmp_path):
    return TURNS.format(count=str(tmp_path / "count"))


def test_a_test_that_fails_on_alternate_runs_proves_neither_red_nor_green(project, verify, turns):
    test = "\nfrom leap import is_leap\n\n\ndef test_flaky():\n    assert is_leap(4) and not odd_turn()\n"
    project.commit(LEAP.before | {"tests/test_flaky.py": turns + test})
    project.write({LEAP.path: RIGHT_LEAP})
    receipt = verify(sandbox="none")
    assert receipt.verdict == "unproven"
    assert receipt.tests.flaky == (FLAKY,) and not receipt.tests.targets
    assert any("without a sandbox" in gap for gap in receipt.not_checked)


@pytest.mark.slow
@pytest.mark.parametrize("first", ["", "not "])
def test_an_old_flaky_test_does_not_block_a_fix(fixed, verify, turns, first):
    fixed(before={"tests/test_flaky.py": f"{turns}\n\ndef test_flaky():\n    assert {first}odd_turn()\n"})
    receipt = verify(sandbox="none")
    assert outcome(receipt) == ("verified",)
    assert FLAKY not in receipt.tests.targets


@pytest.mark.slow
def test_a_change_that_makes_a_test_flaky_is_not_verified(fixed, verify, turns):
    test = "import clock\n\n\ndef test_flaky():\n    assert clock.ready()\n"
    fixed(
        {"clock.py": "def ready():\n    return True\n", "tests/test_flaky.py": test},
        {"clock.py": f"{turns}\n\ndef ready():\n    return not odd_turn()\n"},
    )
    assert "unstable" in outcome(verify(sandbox="none"))


@pytest.mark.slow
def test_being_listed_as_flaky_does_not_excuse_a_test_that_never_passes(fixed, verify):
    fixed(after={LEAP.path: "def is_leap(year):\n    return year % 400 == 0\n"})
    assert verify(flaky=["tests/test_old.py"]).verdict != "verified"


@pytest.mark.slow
def test_the_runners_retry_plugin_is_honoured(fixed, verify, tmp_path):
    test = """
        import pytest

        TRIES = []


        @pytest.mark.flaky(reruns=2)
        def test_flaky():
            TRIES.append(1)
            assert len(TRIES) > 1
    """
    fixed(before={"tests/test_flaky.py": test})
    receipt = verify(python=str(make_interpreter(tmp_path / "venv", (*PYTEST, "pytest-rerunfailures"))))
    assert outcome(receipt) == ("verified",)
    assert receipt.tests.flaky == (FLAKY,)


@pytest.mark.slow
def test_a_break_that_shows_only_after_another_test_is_told_apart(fixed, verify):
    tests = "import log\n" + "".join(f"def test_{n}():\n    assert log.add({n}) == [{n}]\n" for n in (1, 2))
    fixed(
        {"log.py": "def add(x):\n    return [x]\n", "tests/test_log.py": tests},
        {"log.py": "def add(x, seen=[]):\n    seen.append(x)\n    return seen\n"},
    )
    receipt = verify()
    assert outcome(receipt) == ("rejected", "regression")
    assert "only after other tests" in receipt.reason


def test_a_test_that_our_limits_stop_names_the_setting(fixed, verify):
    test = "import time\n\nimport leap\n\n\ndef test_slow():\n    time.sleep(600 * leap.is_leap(4))\n"
    fixed(before={"tests/test_slow.py": test})
    receipt = verify(test_timeout=2)
    assert outcome(receipt) == ("unproven", "cannot-run")
    assert "`test_timeout`" in receipt.reason and receipt.objections[0].needs_person


@pytest.mark.slow
def test_a_stopped_test_that_cannot_reach_the_change_does_not_block(fixed, verify):
    fixed(before={"tests/test_slow.py": "import time\n\n\ndef test_slow():\n    time.sleep(600)\n"})
    assert outcome(verify(test_timeout=2)) == ("verified",)


@pytest.mark.slow
def test_a_change_that_makes_a_test_hang_is_not_verified(fixed, verify):
    fixed(after={LEAP.path: RIGHT_LEAP.replace(":\n", ":\n    while year % 2:\n        pass\n")})
    receipt = verify(test_timeout=2)
    assert outcome(receipt) == ("rejected", "regression")


@pytest.mark.slow
@pytest.mark.skipif(cores() < 2, reason="the base must run beside the head")
def test_a_change_that_makes_many_tests_hang_is_rejected_without_waiting_for_each(fixed, verify):
    many = """
        import pytest

        from leap import is_leap


        @pytest.mark.parametrize("year", range(1, 40, 2))
        def test_odd(year):
            assert not is_leap(year)
    """
    fixed(
        before={"tests/test_many.py": many},
        after={LEAP.path: RIGHT_LEAP.replace(":\n", ":\n    while year % 2:\n        pass\n")},
    )
    receipt = verify(test_timeout=1)
    assert receipt.verdict == "rejected"
    assert "tests/test_many.py::test_odd[1]" in receipt.reason
    assert max(run.counts.get("timeout", 0) for run in receipt.runs) < 10


@pytest.mark.slow
@pytest.mark.skipif(cores() < 2, reason="the base must run beside the head")
def test_hangs_that_do_not_come_again_leave_no_test_out(fixed, verify):
    in_company = """
        import time

        from leap import is_leap


        def hang_in_the_suite(request):
            if not is_leap(1900) and len(request.session.items) > 2:
                time.sleep(600)


        def test_first(request):
            hang_in_the_suite(request)


        def test_second(request):
            hang_in_the_suite(request)
    """
    fixed(before={"tests/test_a.py": in_company})
    receipt = verify(test_timeout=1)
    assert "hanging tests again" in [run.name for run in receipt.runs]
    assert receipt.tests.counts["passed"] == 2
    assert "run-broke" not in outcome(receipt)


def test_a_runner_that_gives_only_an_exit_code_proves_nothing(project, verify):
    project.commit({"answer.txt": "41\n", "check.sh": "grep -q 42 answer.txt\n"})
    project.write({"answer.txt": "42\n"})
    receipt = verify(test_cmd="sh check.sh")
    assert receipt.verdict == "unproven" and findings(receipt, "exit-code-only")


def test_new_tests_are_not_rerun_while_none_shows_the_change(project, verify):
    project.commit(LEAP.before)
    passing = "from leap import is_leap\n\n\ndef test_four():\n    assert is_leap(4)\n"
    project.write({LEAP.path: RIGHT_LEAP, "tests/test_new.py": passing})
    receipt = verify()
    assert outcome(receipt) == ("unproven", "no-red")
    assert not [run.name for run in receipt.runs if run.name.startswith("targets")]
    assert {gate.name: gate.status for gate in receipt.gates}["stable"] == "not_run"
