"""What the roles beyond tester and coder change."""

import pytest

from tests.support.durations import (
    NEW_TESTS,
    RIGHT,
    SOLVED,
    SOURCE,
    TESTS,
    finish,
    solution,
    write,
    writes_code,
    writes_tests,
)
from tests.support.project import call

TWO_PARTS_ONLY = solution("sum(parts[:2])")
BLIND = writes_code(solution("sum(reversed(parts))"), "second")
HELD_OUT = """
    from durations import parse


    def test_three_units():
        assert parse("1h1m1s") == 3661


    def test_mistaken():
        assert parse("1m1s") == 62
"""
EXAMINES = [write("examiner", "tests/test_edges.py", HELD_OUT), finish("examiner")]
NO_REVIEW, NO_HELD_OUT, NO_TIDYING = finish("critic"), finish("examiner"), finish("coder")
THREE_UNITS = "from durations import parse\n\n\ndef test_all_units():\n    assert parse('2h2m2s') == 7322\n"


def test_an_ambiguous_request_waits_for_an_answer_and_the_plan_reaches_the_tester(loop):
    receipt = loop.run(
        finish("architect", question="Seconds or minutes?"),
        finish("architect", criteria=["1h30m gives 5400"], interface="durations.parse(text)"),
        *writes_tests(TESTS.partition("def test_minutes_and")[0]),
        finish("critic", problems=["A constant would pass."]),
        *SOLVED,
        NO_HELD_OUT,
        NO_TIDYING,
        task="Durations should accept several units",
        rigor="standard",
    )

    assert (receipt.stop_reason, loop.escalations[0].question) == ("question", "Seconds or minutes?")
    receipt = loop.resume(hint="Seconds.")
    assert receipt.verdict == "verified" and len(receipt.tests.targets) == 2
    for text in ("Answer: Seconds.", "1. 1h30m gives 5400", "A constant would pass."):
        assert text in loop.told("tester")


@pytest.mark.slow
def test_a_held_out_test_that_a_second_solution_passes_sends_the_coder_back_unseen(loop):
    receipt = loop.run(
        *writes_tests(),
        NO_REVIEW,
        *writes_code(TWO_PARTS_ONLY),
        *EXAMINES,
        *BLIND,
        write("tester", "tests/test_settled.py", THREE_UNITS),
        finish("tester"),
        finish("critic", summary="Only two parts are added."),
        call("coder", "bash", command="grep -rh 'parse(' tests; ls tests"),
        *writes_code(),
        NO_TIDYING,
        rigor="standard",
    )

    assert receipt.verdict == "verified" and loop.delivered(receipt, SOURCE) == RIGHT
    assert "3661" not in loop.told("coder") and "test_edges" not in loop.told("coder")
    assert sorted(receipt.tests.held_out.values()) == ["dropped", "passed"]
    delivered = loop.delivered(receipt, "tests/test_edges.py")
    assert "test_three_units" in delivered and "test_mistaken" not in delivered


@pytest.mark.slow
def test_with_no_test_to_settle_it_the_coder_hears_only_how_many_held_out_tests_fail(loop):
    first = [*writes_tests(), NO_REVIEW, *writes_code(TWO_PARTS_ONLY), *EXAMINES, *BLIND, finish("tester")]

    receipt = loop.run(*first, finish("critic"), *writes_code(), NO_TIDYING, rigor="standard")

    assert (receipt.verdict, receipt.attempts) == ("verified", 2)
    assert "It fails 1 held-out test" in loop.told("coder") and "three_units" not in loop.told("coder")


@pytest.mark.slow
def test_at_strict_a_disagreement_that_the_request_does_not_settle_goes_to_the_user(loop):
    receipt = loop.run(
        *writes_tests(),
        NO_REVIEW,
        *writes_code(),
        NO_HELD_OUT,
        finish("attacker"),
        *writes_code(solution("min(sum(parts), 7200)"), "second") * 2,
        finish("tester", question="Is there a longest duration?"),
        rigor="strict",
        min_mutation=0,
    )

    assert (receipt.verdict, receipt.stop_reason) == ("unproven", "question")
    assert "parse(" in loop.told("tester").rpartition("The disagreement")[2]
    assert loop.escalations[0].question == "Is there a longest duration?"


@pytest.mark.slow
def test_a_weak_suite_is_strengthened(loop):
    checked = RIGHT.replace("    return", "    if not parts:\n        raise ValueError(text)\n    return")
    stronger = """
        import pytest

        from durations import parse


        def test_nonsense():
            with pytest.raises(ValueError):
                parse("soon")
    """

    receipt = loop.run(
        *writes_tests(),
        NO_REVIEW,
        *writes_code(checked),
        NO_HELD_OUT,
        write("tester", "tests/test_errors.py", stronger),
        finish("tester"),
        NO_TIDYING,
        rigor="standard",
        min_coverage=1,
    )

    assert [event.receipt.verdict for event in loop.of_kind("judged")] == ["unproven", "verified"]
    assert "raise ValueError(text)" in loop.told("tester")
    assert receipt.verdict == "verified" and "test_nonsense" in loop.delivered(
        receipt, "tests/test_errors.py"
    )


@pytest.mark.slow
def test_a_refactoring_is_kept_only_while_the_change_is_verified(loop, project):
    project.commit({NEW_TESTS: TESTS})
    tidy = RIGHT.replace("parts", "amounts")
    options = {"tests": [NEW_TESTS], "rigor": "standard"}

    kept = loop.run(*writes_code(), NO_HELD_OUT, *writes_code(tidy), **options)
    dropped = loop.run(*writes_code(), NO_HELD_OUT, *writes_code(solution("parts[0]")), **options)

    assert (kept.verdict, loop.delivered(kept, SOURCE)) == ("verified", tidy)
    assert (dropped.verdict, loop.delivered(dropped, SOURCE)) == ("verified", RIGHT)
    assert any("refactoring was dropped" in note for note in dropped.notes)


@pytest.mark.slow
def test_what_is_not_checked_is_said_of_the_delivered_tree_with_its_held_out_tests(loop):
    source = RIGHT.replace("    return ", "    if len(set(parts)) > 5:\n        parts.sort()\n    return ")
    held_out = """
        from durations import parse


        def test_many_parts():
            assert parse("1s2s3s4s5s6s") == 21
    """
    receipt = loop.run(
        *writes_tests(),
        NO_REVIEW,
        *writes_code(source),
        write("examiner", "tests/test_edges.py", held_out),
        finish("examiner"),
        finish("tester"),
        NO_TIDYING,
        rigor="standard",
        budget=300,
    )

    first = loop.of_kind("judged")[0].receipt
    assert any("no compared call gets there" in line for line in first.not_checked)
    assert receipt.verdict == "verified" and not receipt.behaviour.unreached
    assert not [line for line in receipt.not_checked if "gets there" in line or "held-out" in line]
