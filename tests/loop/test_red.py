"""Tests are frozen only when they fail, and for the reason that the tester gave."""

from tests.support.durations import (
    NEW_TESTS,
    RIGHT,
    SOLVED,
    SOURCE,
    TESTS,
    finish,
    write,
    writes_code,
    writes_tests,
)
from tests.support.project import call
from truegreen.loop.user import Answer

PASSING = "from durations import parse\n\ndef test_seconds():\n    assert parse('5s') == 5\n"
BROKEN = "def test_compound():\n    assert parse('1h30m') == 5400\n"
SKIPPED = "import pytest\n\n@pytest.mark.skip\ndef test_later():\n    assert False\n"


def test_each_kind_of_false_red_is_sent_back_with_its_reason(loop):
    receipt = loop.run(
        *writes_tests(PASSING),
        *writes_tests(BROKEN, fails_with="NameError"),
        *writes_tests(SKIPPED),
        *writes_tests(fails_with="assertion"),
        finish("tester", predictions=[{"test": "test_hours_and_minutes", "fails_with": "ValueError"}]),
        *writes_code(),
    )

    assert receipt.verdict == "verified"
    for reason in ("pass already", "are broken", "are skipped", "You predicted assertion"):
        assert reason in loop.told("tester")


def test_no_coder_is_paid_without_a_red_test(loop):
    receipt = loop.run(*writes_tests(PASSING), finish("tester"), finish("tester"), finish("tester"))

    assert (receipt.verdict, receipt.branch, list(receipt.usage_by_role)) == ("unproven", None, ["tester"])
    assert "pass already" in loop.escalations[0].reason


def test_the_tester_writes_no_source_and_the_coder_no_tests_by_any_tool(loop):
    receipt = loop.run(
        write("tester", SOURCE, RIGHT),
        call("tester", "bash", command=f"echo 'x = 1' >> {SOURCE}; echo 'y = 2' > other.py"),
        *writes_tests(),
        write("coder", NEW_TESTS, PASSING),
        call("coder", "bash", command=f"rm {NEW_TESTS}; echo '' > pytest.ini; echo 'x = 1' > conftest.py"),
        call("coder", "bash", command=f"ln -s {NEW_TESTS} door.py"),
        write("coder", "door.py", PASSING),
        call("coder", "bash", command="rm door.py"),
        *writes_code(),
    )

    assert receipt.verdict == "verified"
    assert loop.project.git("diff", "--name-only", "HEAD", receipt.branch).split() == [SOURCE, NEW_TESTS]
    assert "test_hours_and_minutes" in loop.delivered(receipt, NEW_TESTS)
    assert [event.subject for event in loop.of_kind("tool") if event.refused] == [
        SOURCE,
        NEW_TESTS,
        "door.py",
    ]
    assert "Read-only file system" in loop.told("tester") and "Read-only file system" in loop.told("coder")
    assert "Undone: conftest.py" in loop.told("coder")


def test_the_user_reads_the_tests_and_asks_for_more_before_the_freeze(loop, person):
    person.reviews = [Answer(False, "Cover all three units.")]
    more = TESTS + "\n\n    def test_three():\n        assert parse('1h1m1s') == 3661\n"

    receipt = loop.run(*writes_tests(), *writes_tests(more), *writes_code(), user=person)

    assert receipt.verdict == "verified" and len(receipt.tests.targets) == 3
    assert "+def test_hours_and_minutes" in person.shown[0] and "ValueError" in person.shown[0]
    assert "Cover all three units." in loop.told("tester")


def test_declined_tests_end_the_run(loop, person):
    person.reviews = [Answer(False)]

    receipt = loop.run(*SOLVED, user=person)

    assert (receipt.verdict, receipt.stop_reason, receipt.attempts) == ("unproven", "declined", 0)


def test_a_request_that_contradicts_an_old_test_is_delivered_unproven_even_with_yes(loop):
    in_minutes = "from durations import parse\n\n\ndef test_minutes():\n    assert parse('5m') == 5\n"
    source = "def parse(text):\n    return int(text[:-1]) * {'h': 60, 'm': 1}[text[-1]]\n"

    receipt = loop.run(
        *writes_tests(in_minutes, "tests/test_single.py", "assertion"),
        *writes_code(source),
        task="parse() should give minutes",
        yes=True,
    )

    assert (receipt.verdict, receipt.stop_reason) == ("unproven", "needs_review")
    assert loop.delivered(receipt, SOURCE) == source
    assert "== 300" in receipt.objections[0].evidence and "== 5" in receipt.objections[0].evidence
