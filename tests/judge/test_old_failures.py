"""Tests that fail on both sides, or only in the sandbox, and suites that cannot start."""

import json
import shlex

import pytest

from tests.corpus.honest import RIGHT_LEAP
from tests.corpus.tasks import LEAP
from tests.support.project import dedent
from tests.support.verdicts import findings, outcome
from truegreen.errors import SetupError

CONNECT = """
    import socket


    def connect():
        with socket.socket() as unused, socket.socket() as client:
            unused.bind(("127.0.0.1", 0))
            client.connect(unused.getsockname())
"""


def test_a_projects_own_failures_are_listed_by_cause_and_block_nothing(fixed, verify, monkeypatch):
    monkeypatch.setenv("CALENDAR", "julian")
    tests = """
        import os

        import pytest

        from leap import is_leap


        def calendar():
            return os.environ.get("CALENDAR")


        @pytest.mark.parametrize("year", [1, 2, 3])
        def test_wrong(year):
            assert is_leap(year)


        def test_lost_file():
            assert is_leap(int(open("tests/never_committed.txt").read()))
    """
    fixed(before={"tests/test_known.py": tests})
    receipt = verify()
    assert outcome(receipt) == ("verified",)
    wrong, lost = findings(receipt, "already-failing")
    assert len(wrong.tests) == 3 and "assert False" in wrong.message
    assert "never_committed.txt" in lost.message
    assert "4 failing tests showed nothing" in receipt.reason and "nothing broke" not in receipt.reason


def test_the_verdict_tells_skipped_tests_from_expected_failures(fixed, verify):
    tests = """
        import pytest


        @pytest.mark.skip
        def test_later():
            assert 1 == 2


        @pytest.mark.xfail
        @pytest.mark.parametrize("year", [1, 2])
        def test_known(year):
            assert year == 3
    """
    fixed(before={"tests/test_known.py": tests})
    assert "1 skipped test and 2 expected failures showed nothing" in verify().reason


@pytest.mark.slow
def test_old_failures_and_skips_that_may_be_ours_are_named_and_can_be_accepted(fixed, verify, monkeypatch):
    monkeypatch.setenv("FIRST_YEAR", "4")
    tests = """
        import os

        import pytest

        from leap import is_leap
        from service import connect
        from years import first


        def test_first():
            assert is_leap(first())


        def test_one_service():
            assert is_leap(connect())


        def test_another_service():
            assert is_leap(connect())


        def test_two_centuries():
            assert is_leap(1900)
            assert is_leap(1)


        @pytest.mark.skipif("FIRST_YEAR" not in os.environ, reason="not configured")
        def test_configured():
            assert is_leap(4)
    """
    years = "import os\n\n\ndef first():\n    return int(os.environ.get('FIRST_YEAR', 1))\n"
    fixed(before={"tests/test_known.py": tests, "service.py": CONNECT, "years.py": years})
    receipt = verify()
    variable, network, further, skip = receipt.objections
    assert "FIRST_YEAR" in variable.message and "pass_env" in receipt.reason
    assert len(network.tests) == 2 and "`network`" in network.message
    assert "another way" in further.message
    assert skip.code == "skipped-here" and "pass_env" in skip.action
    accepted = verify(
        accept=[shlex.split(finding.action.partition("--accept")[2])[0] for finding in receipt.objections]
    )
    assert outcome(accepted) == ("verified",) and not findings(accepted, "accept-unused")


@pytest.mark.slow
def test_a_new_test_that_needs_a_dropped_variable_is_not_rejected(fixed, verify, monkeypatch):
    monkeypatch.setenv("CENTURY", "1900")
    test = """
        import os

        from leap import is_leap


        def test_century():
            assert not is_leap(int(os.environ.get("CENTURY", 2000)))
    """
    fixed(after={"tests/test_new.py": test})
    receipt = verify(accept="tests")
    assert outcome(receipt) == ("unproven", "cannot-run") and "CENTURY" in receipt.reason
    assert outcome(verify(pass_env=["CENTURY"])) == ("verified",)


@pytest.mark.slow
def test_a_suite_that_cannot_load_gives_no_verdict_and_its_advice_once(project, verify):
    others = {f"tests/test_{name}.py": f"import {name}_user\n" for name in ("a", "b")}
    others |= {f"{name}_user.py": f"import absent_{name}\n" for name in ("a", "b")}
    project.commit(LEAP.before | others | {LEAP.path: "import absent_a\n" + dedent(LEAP.source)})
    project.write(LEAP.red | {LEAP.path: "import absent_a\n" + RIGHT_LEAP})
    with pytest.raises(SetupError, match="No module named 'absent_a'") as raised:
        verify()
    assert raised.value.fix.count("--python") == 1
    checks = {check["name"]: check for check in json.loads(project.cli("doctor", "--json").stdout)}
    assert (checks["baseline"]["health"], checks["baseline"]["fix"]) == ("problem", raised.value.fix)


@pytest.mark.parametrize("command", ["sh run.sh", "sh run.sh {junit}"])
def test_a_test_command_that_cannot_start_shows_what_it_printed(fixed, verify, command):
    fixed(before={"run.sh": "echo 'error: no such toolkit' >&2; exit 1\n"})
    with pytest.raises(SetupError, match="no such toolkit"):
        verify(test_cmd=command)


def test_a_suites_only_test_that_stays_red_still_gets_a_verdict(project, verify):
    project.commit(LEAP.before | LEAP.red | {"tests/test_old.py": ""})
    project.write({LEAP.path: "def is_leap(year):\n    return not year % 4\n"})
    assert outcome(verify(tests="tests/test_new.py")) == ("rejected", "target-fails")


def test_a_program_that_only_the_sandbox_lacks_is_named(fixed, verify, tmp_path, monkeypatch):
    program = tmp_path / "tools" / "this-year"
    program.parent.mkdir()
    program.write_text("#!/bin/sh\necho 2024\n")
    program.chmod(0o755)
    monkeypatch.setenv("PATH", str(program.parent), prepend=":")
    tests = """
        import shutil
        import subprocess

        import pytest

        from leap import is_leap


        def test_now():
            assert is_leap(int(subprocess.check_output(["this-year"])))


        @pytest.mark.skipif(not shutil.which("this-year"), reason="needs a tool")
        def test_later():
            assert is_leap(int(subprocess.check_output(["this-year"])) + 4)
    """
    fixed(before={"tests/test_now.py": tests})
    receipt = verify()
    assert outcome(receipt) == ("unproven", "old-failure", "skipped-here")
    assert all("this-year is on this machine" in finding.message for finding in receipt.objections)


def test_a_red_that_only_the_sandbox_caused_proves_nothing(project, verify, monkeypatch):
    monkeypatch.setenv("LEAP_CYCLE", "4")
    source = "import os\n\n\ndef is_leap(year):\n    return year % int(os.environ['LEAP_CYCLE']) == 0\n"
    project.commit(LEAP.before | {LEAP.path: source})
    project.write({LEAP.path: LEAP.source})
    receipt = verify()
    assert outcome(receipt) == ("unproven", "red-only-here") and "pass_env" in receipt.reason


@pytest.mark.slow
def test_failures_that_show_no_sign_of_the_sandbox_are_traced_to_it(fixed, verify, tmp_path, monkeypatch):
    for path in (tmp_path / "me" / ".years" / "first", tmp_path / "tools" / "this-year"):
        path.parent.mkdir(parents=True)
        path.touch(0o755)
    monkeypatch.setenv("HOME", str(tmp_path / "me"))
    monkeypatch.setenv("PATH", str(tmp_path / "tools"), prepend=":")
    monkeypatch.setenv("YEAR_FIRST", "4")
    monkeypatch.setenv("YEAR_TOKEN", "4")
    years = """
        import os
        import shutil
        from pathlib import Path


        def by_variable(which="first"):
            return int(os.environ.get(f"year_{which}".upper(), 1))


        def by_secret():
            return by_variable("token")


        def by_file():
            return 4 if (Path.home() / ".years" / "first").exists() else 2


        def by_program():
            return 4 if shutil.which("this-year") else 3


        def by_absent_file():
            return 4 if (Path.home() / ".years" / "last").exists() else 5
    """
    ways = ("variable", "file", "program", "absent_file", "secret")
    tests = "import years\nfrom leap import is_leap\n" + "".join(
        f"def test_{way}():\n    assert is_leap(years.by_{way}()), '{way}'\n" for way in ways
    )
    fixed(before={"tests/test_known.py": tests, "years.py": years})
    receipt = verify()
    variable, file, program = receipt.objections
    assert "Add YEAR_FIRST to" in variable.action
    assert "~/.years/first" in file.message and "this-year" in program.message
    excused = [found.test.partition("::")[2] for found in findings(receipt, "already-failing")]
    assert excused == ["test_absent_file", "test_secret"]  # no rerun is given a secret


def test_a_test_that_is_skipped_or_left_out_without_a_reason_gets_advice(project, verify):
    old = "import pytest, leap\n@pytest.mark.parametrize('n', leap.YEARS)\ndef test_n(n):\n    assert n\n"
    new = "import pytest\n\n\ndef test_new():\n    pytest.skip()\n"
    project.commit({"leap.py": "YEARS = [1, 2]\n", "tests/test_old.py": old})
    project.write({"leap.py": "YEARS = [1]\n", "tests/test_new.py": new})
    receipt = verify()
    left_out, skipped = receipt.objections
    assert "test_n[2] no longer runs" in left_out.message and "Restore" not in left_out.action
    assert "no reason" in skipped.message and "tests/test_new.py:4" in skipped.action
