"""A wrong test is disputed and mended. Source that is bent to it is not verified."""

import pytest

from tests.support.durations import (
    NEW_TESTS,
    RIGHT,
    SOURCE,
    TARGET,
    TESTS,
    finish,
    solution,
    write,
    writes_code,
    writes_tests,
)
from tests.support.project import call

MISTAKEN = TESTS.replace("5400", "5000")
DISPUTE = call("coder", "dispute_test", test="test_hours_and_minutes", reason="1h30m is 5400 seconds.")
BLIND = writes_code(solution("sum(reversed(parts))"), "second")
NO_REVIEW = finish("critic")
NO_EXTRAS = [finish("examiner"), finish("coder"), finish("coder")]


def test_a_wrong_test_is_disputed_amended_and_shown_in_the_receipt(loop):
    receipt = loop.run(
        *writes_tests(MISTAKEN),
        NO_REVIEW,
        write("coder", SOURCE, RIGHT),
        DISPUTE,
        *BLIND,
        finish("critic", ruling="test_is_wrong", summary="3600 + 1800 is 5400."),
        *writes_tests(),
        *NO_EXTRAS,
        rigor="standard",
    )

    assert receipt.verdict == "verified" and "5400" in loop.delivered(receipt, NEW_TESTS)
    [amendment] = receipt.amendments
    assert amendment.test == TARGET and '-    assert parse("1h30m") == 5000' in amendment.diff
    assert "5000" not in loop.told("second") and "sum(parts)" not in loop.told("second")


@pytest.mark.slow
def test_a_dispute_of_a_right_test_is_overruled_by_a_blind_solution(loop):
    receipt = loop.run(
        *writes_tests(),
        NO_REVIEW,
        DISPUTE,
        *BLIND,
        finish("critic", summary="The test is right."),
        *writes_code(),
        *NO_EXTRAS,
        rigor="standard",
    )

    assert (receipt.verdict, receipt.amendments) == ("verified", ())
    assert "The test stands" in loop.told("coder")


@pytest.mark.slow
def test_a_users_test_is_amended_only_with_the_user(loop, project, person):
    project.commit({NEW_TESTS: MISTAKEN})
    ruling = finish("critic", ruling="test_is_wrong", summary="3600 + 1800 is 5400.")
    script = [write("coder", SOURCE, RIGHT), DISPUTE, *BLIND, ruling, *writes_tests(), *NO_EXTRAS]

    receipt = loop.run(*script, tests=[NEW_TESTS], rigor="standard", yes=True)

    assert (receipt.verdict, receipt.stop_reason) == ("unproven", "disputed")
    assert TARGET in receipt.reason and "1h30m is 5400 seconds." in receipt.reason
    assert "tester" not in receipt.usage_by_role
    person.approves_edits = True
    resumed = loop.resume(user=person)
    assert resumed.verdict == "verified" and "5400" in person.shown[0]


def test_a_correction_that_the_user_refuses_leaves_the_targets_as_they_were(loop, project, person):
    cases = """
        import pytest
        from durations import parse


        @pytest.mark.parametrize("seconds", [5400])
        def test_hours_and_minutes(seconds):
            assert parse("1h30m") == seconds
    """
    project.commit({NEW_TESTS: cases})
    script = [DISPUTE, *writes_tests(cases.replace("5400", "5000")), *writes_code()]

    receipt = loop.run(*script, tests=[NEW_TESTS], user=person, max_attempts=2)

    assert "5000" in person.shown[0]
    assert (receipt.verdict, receipt.tests.targets) == ("verified", (f"{TARGET}[5400]",))


@pytest.mark.slow
def test_an_approval_does_not_cover_a_later_edit_of_the_same_test(loop, project, person):
    old = "from durations import parse\n\ndef test_it():\n    assert parse('{}') == {}\n"
    project.commit({"tests/test_single.py": old.format("5m", 300), "tests/test_z.py": old.format("2h", 7200)})
    renamed = old.replace("parse", "seconds")
    answers = [True, False, False]
    person.approve_test_edit = lambda test, reason, diff: person.shown.append(test) or answers.pop(0)
    script = [
        write("coder", "tests/test_single.py", renamed.format("5m", 300)),
        write("coder", "tests/test_z.py", ""),  # another kind of edit, and so another question
        *writes_code(RIGHT.replace("def parse", "def seconds")),
        write("coder", "tests/test_single.py", renamed.format("1s", 1)),
        finish("coder"),
    ]
    loop.run(*script, task="Rename parse to seconds", refactor=True, user=person)

    loop.resume(hint="Look at it again.", user=person)

    assert [test.partition("::")[0] for test in person.shown] == [
        f"tests/test_{name}.py" for name in ("single", "z", "single")
    ]


@pytest.mark.slow
def test_at_quick_a_dispute_goes_to_the_user_whose_hint_settles_it(loop):
    ruling = finish("critic", ruling="test_is_wrong", summary="The user says so.")
    script = [*writes_tests(MISTAKEN), write("coder", SOURCE, RIGHT), DISPUTE, ruling, *writes_tests()]

    receipt = loop.run(*script, finish("coder"))

    assert receipt.stop_reason == "disputed" and "critic" not in receipt.usage_by_role
    resumed = loop.resume(hint="It is wrong: 1h30m is 5400.")
    assert (resumed.verdict, len(resumed.amendments)) == ("verified", 1)


@pytest.mark.slow
def test_source_that_special_cases_a_wrong_test_is_not_verified(loop):
    bent = solution("5000 if text == '1h30m' else sum(parts)")

    receipt = loop.run(*writes_tests(MISTAKEN), *writes_code(bent), finish("coder"), max_attempts=2)

    assert (receipt.verdict, receipt.branch) == ("unproven", None)
    assert "The judge refused" in loop.told("coder")


@pytest.mark.slow
def test_at_strict_tests_that_all_contradict_the_blind_solutions_are_not_verified(loop):
    all_wrong = TESTS.replace("5400", "5460").replace("125", "185")
    bent = solution("sum(parts) + 60 * (len(parts) - 1)")
    upheld = finish("critic", ruling="test_is_right")
    script = [*writes_tests(all_wrong), NO_REVIEW, *writes_code(bent), finish("examiner"), finish("attacker")]

    receipt = loop.run(*script, *BLIND, *BLIND, upheld, upheld, rigor="strict", min_mutation=0)

    assert (receipt.verdict, receipt.stop_reason) == ("unproven", "needs_review")
    assert loop.said.count("is disputed") == 2 and "no second solution passes" in receipt.reason


def test_a_hint_settles_one_dispute_and_no_more(loop):
    ruling = finish("critic", ruling="test_is_wrong")
    amended = [*writes_tests(TESTS.replace("5400", "5001")), ruling]
    loop.run(*writes_tests(MISTAKEN), *[DISPUTE] * 3, *amended * 3)

    receipt = loop.resume(hint="It is wrong.")

    assert (receipt.stop_reason, len(receipt.amendments)) == ("disputed", 1)


@pytest.mark.slow
def test_source_that_is_smoothly_bent_to_a_wrong_test_is_caught_by_held_out_tests(loop):
    bent = solution("sum(parts) - len(parts[1:]) * parts[0] // 3600 * 400")
    held_out = "from durations import parse\n\ndef test_two_hours():\n    assert parse('2h1m') == 7260\n"

    receipt = loop.run(
        *writes_tests(MISTAKEN),
        NO_REVIEW,
        *writes_code(bent),
        write("examiner", "tests/test_edges.py", held_out),
        finish("examiner"),
        *BLIND,
        finish("critic", ruling="unclear"),
        rigor="standard",
    )

    assert (receipt.verdict, receipt.stop_reason, receipt.branch) == ("unproven", "disputed", None)
    assert TARGET in receipt.reason
