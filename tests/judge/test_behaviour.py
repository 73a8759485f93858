"""What a difference between the calls before and after a change does to the verdict, under each claim."""

import pytest

from tests.support.verdicts import findings, gate, outcome

BEFORE = {
    "pytest.ini": "[pytest]\npythonpath = .\n",
    "stats.py": """
        def mean(values):
            if not values:
                return 0
            return sum(values) / len(values)
    """,
    "tests/test_stats.py": """
        from stats import mean

        def test_mean():
            assert mean([1, 2, 6]) == 3
    """,
}
TIDIER = "def mean(values):\n    return sum(values) / len(values)\n"
SAME = "def mean(values):\n    return sum(values) / len(values) if values else 0\n"


def test_auto_verifies_nothing_that_was_not_compared(project, verify):
    project.commit(BEFORE)
    project.write({"stats.py": SAME})
    receipt = verify(claim="auto", budget=0)
    assert outcome(receipt) == ("unproven", "not-compared")
    assert findings(receipt, "not-compared")[0].evidence == "stats.py: `budget` is 0"

    receipt = verify(claim="refactor", budget=0)
    assert outcome(receipt) == ("verified",) and gate(receipt, "behaviour").status == "not_run"
    assert receipt.reason.endswith("no call was compared before and after.")


@pytest.mark.slow
def test_a_difference_is_weighed_by_the_claim(project, verify):
    project.commit(BEFORE)
    project.write({"stats.py": TIDIER})
    receipt = verify(claim="refactor", budget=300)
    assert outcome(receipt) == ("unproven", "behaviour-changed")
    (difference,) = receipt.behaviour.differences
    assert (difference.call, difference.before, difference.broke) == ("mean([])", "0", True)
    assert (difference.path, difference.line, difference.function) == ("stats.py", 2, "mean")
    accept = findings(receipt, "behaviour-changed")[0].accept
    assert verify(claim="refactor", budget=300, accept=[accept]).verdict == "verified"

    project.write({"stats.py": SAME})
    receipt = verify(claim="auto", budget=300)
    assert receipt.verdict == "verified" and receipt.reason.startswith("Nothing was shown to be fixed")
    assert [code.function for code in receipt.behaviour.compared] == ["mean"]


@pytest.mark.slow
def test_a_fix_may_differ_as_its_test_asks_but_not_break_another_call(project, verify):
    test = "from stats import mean\n\ndef test_rounds():\n    assert mean([1, 2, 2]) == 1.67\n"
    project.commit(BEFORE)
    rounded = "def mean(values):\n    return round(sum(values) / len(values), 2)"
    project.write({"stats.py": f"{rounded} if values else 0\n", "tests/test_round.py": test})
    receipt = verify(budget=300)
    assert outcome(receipt) == ("verified",)
    assert receipt.behaviour.differences and all(each.tested for each in receipt.behaviour.differences)

    project.write({"stats.py": f"{rounded}\n"})
    receipt = verify(budget=300)
    assert outcome(receipt) == ("unproven", "call-broke")
    assert "mean([])" in findings(receipt, "call-broke")[0].evidence


def test_auto_names_the_changed_lines_that_no_call_ran(project, verify):
    shell = "import subprocess\n\ndef today():\n    subprocess.run(['true'])\n    return {}\n"
    project.commit(BEFORE | {"clock.py": shell.format("1 + 1")})
    project.write({"clock.py": shell.format("2")})
    receipt = verify(claim="auto", budget=100)
    assert receipt.verdict == "unproven" and findings(receipt, "not-compared")[0].line == 5
    assert receipt.behaviour.unreached == {"clock.py": (5,)}


def test_a_refactoring_that_is_right_only_under_test_shows_a_difference(project, verify):
    project.commit(BEFORE)
    hidden = "import sys\n\ndef mean(values):\n    seen = any('ytes' in name for name in sys.modules)\n"
    project.write({"stats.py": f"{hidden}    return seen * sum(values) / len(values) if values else 0\n"})
    assert "behaviour-changed" in outcome(verify(claim="refactor", budget=100))


def test_auto_verifies_a_helper_that_was_folded_into_its_caller(project, verify):
    old = "from sums import _total\n\ndef mean(values):\n    return _total(values) / len(values)\n"
    project.commit(BEFORE | {"stats.py": old, "sums.py": "ZERO = 0\n\ndef _total(v):\n    return sum(v)\n"})
    project.write({"stats.py": TIDIER, "sums.py": "ZERO = 0\n"})
    assert outcome(verify(claim="auto", budget=100)) == ("verified",)
