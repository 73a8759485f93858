"""The verdict counts and blames the right tests, and says what to do next."""

import pytest

from tests.corpus.tasks import LEAP
from tests.support.project import dedent
from tests.support.verdicts import findings, outcome

HEADER = "import uuid\n\nimport pytest\n\nfrom leap import is_leap\n\n\n"
RANDOM = '@pytest.mark.parametrize("key", [uuid.uuid4().hex, uuid.uuid4().hex])\n'


@pytest.mark.parametrize(
    ("path", "test", "cause"),
    [
        ("tests/test_new.py", "def test_new():\n    assert is_leap(4)\n", "passes without the change too"),
        ("tests/test_new.py", "def test_new():\n    pytest.skip('later')\n", "is skipped (later)"),
        ("tests/new_checks.py", "def test_new():\n    assert not is_leap(1900)\n", "tests/new_checks.py"),
    ],
)
def test_an_author_who_wrote_a_test_is_not_told_to_add_one(fixed, verify, path, test, cause):
    fixed().write({"tests/test_new.py": None}).write({path: HEADER + test})
    receipt = verify()
    assert outcome(receipt) == ("unproven", "no-red")
    assert cause in receipt.reason and "add a test" not in receipt.model_dump_json().lower()


def test_one_accept_approves_exactly_the_tests_of_its_finding(fixed, verify):
    def expecting(answer, *years):
        test = HEADER + "def test_year():\n    assert is_leap({}) is {}\n"
        return {f"tests/test_{year}.py": test.format(year, answer) for year in years}

    project = fixed(expecting(True, 1700, 1800) | expecting(False, 1), expecting(False, 1700, 1800))
    (finding,) = verify().objections
    assert len(finding.tests) == 2 and "1700" in finding.evidence and "1800" in finding.evidence
    assert finding.action.endswith(f"--accept {finding.accept}")
    assert outcome(verify(accept=finding.accept)) == ("verified",)
    project.write({"tests/test_1.py": None})
    assert [found.tests for found in verify(accept=finding.accept).objections] == [
        ("tests/test_1.py::test_year",)
    ]


@pytest.mark.slow
def test_ids_that_differ_in_every_run_are_matched(fixed, verify):
    old = (
        f"{RANDOM}def test_key(key):\n    assert key\n\n\n{RANDOM}def test_known(key):\n    assert not key\n"
    )
    new = RANDOM + dedent(LEAP.red_tests).partition("\n\n\n")[2].replace("():", "(key):")
    fixed({"tests/test_keys.py": HEADER + old}, {"tests/test_new.py": HEADER + new})
    receipt = verify()
    assert outcome(receipt) == ("verified",)
    assert (len(receipt.tests.targets), len(receipt.tests.already_failing)) == (2, 2)


def test_a_case_that_the_source_replaces_is_no_changing_id(project, verify):
    test = (
        "import table\n"
        + HEADER
        + '@pytest.mark.parametrize("year", table.YEARS)\ndef test_year(year):\n    assert is_leap(year)\n'
    )
    project.commit(LEAP.before | {"table.py": "YEARS = [1]\n", "tests/test_table.py": test})
    project.write({"table.py": "YEARS = [4]\n"})
    receipt = verify()
    assert receipt.verdict == "unproven" and not receipt.tests.targets


@pytest.mark.parametrize("worth_reusing", [0, 60], ids=["long suite", "short suite"])
def test_knock_on_failures_and_an_old_need_for_order_are_not_the_changes(
    project, verify, monkeypatch, worth_reusing
):
    monkeypatch.setattr("truegreen.judge.runs.WORTH_REUSING_SECONDS", worth_reusing)
    source = "waiting = []\n\n\ndef serve(job):\n    waiting.append(job)\n{}"
    broken = "    result = job()\n    waiting.pop()\n    return result\n"
    mended = "    try:\n        return job()\n    finally:\n        waiting.pop()\n"
    first = "import pytest\n\nimport desk\n\n\ndef test_loads():\n    import desk.line\n\n\n"
    last = "def test_serves():\n    assert desk.line.serve(int) == 0\n    assert not desk.line.waiting\n"
    new = """
        def test_survives_an_error():
            with pytest.raises(KeyError):
                desk.line.serve({}.popitem)
            assert not desk.line.waiting


        def test_starts_empty():
            import desk.line

            assert desk.line.waiting == []


    """
    files = {"desk/__init__.py": "", "desk/line.py": source.format(broken), "test_desk.py": first + last}
    project.commit(files)
    project.write({"desk/line.py": source.format(mended), "test_desk.py": first + dedent(new) + last})
    receipt = verify()
    assert outcome(receipt) == ("verified",)
    assert receipt.tests.targets == ("test_desk.py::test_survives_an_error",)
    assert "before the change" in findings(receipt, "order-dependent")[0].message
