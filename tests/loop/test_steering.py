"""A person goes on from a run: with a follow-up, a hint, or another plan."""

import pytest

import truegreen
from tests.support.durations import (
    NEW_TESTS,
    RIGHT,
    SOLVED,
    SOURCE,
    TASK,
    finish,
    write,
    writes_code,
    writes_tests,
)
from tests.support.project import call
from truegreen.errors import UsageError
from truegreen.loop.user import Answer

DAY_TESTS = (
    "from durations import parse\n\ndef test_days():\n"
    "    assert parse('2d') == 172800\n    assert parse('1d1s') == 86401\n"
)
WITH_DAYS = RIGHT.replace('{"h"', '{"d": 86400, "h"').replace("[hms]", "[dhms]")
DAYS = [*writes_tests(DAY_TESTS, "tests/test_days.py", "assertion"), *writes_code(WITH_DAYS)]


def test_a_follow_up_builds_on_the_branch_and_applies_whether_or_not_the_first_run_was(loop, project):
    project.write({"draft.txt": "uncommitted\n"})
    first = loop.run(*SOLVED)
    with pytest.raises(UsageError, match="run --continue"):
        loop.resume(hint="Also days.")
    model = project.replay(*DAYS)

    done = project.cli("run", "--continue", "Also days", "--model", model)

    assert done.returncode == 0, done.stdout + done.stderr
    subjects = project.git("log", "--format=%s", f"main..{first.branch}").split("\n")
    assert subjects == ["Also days", "Test: Also days", TASK, f"Test: {TASK}", "Record uncommitted work"]
    prompts = (loop.home / "runs").glob("*/journal.jsonl")
    assert sum(f"Earlier request: {TASK}" in path.read_text() for path in prompts) == 1
    assert truegreen.recheck(first.branch, project.root, mutation_time=0).verdict == "verified"

    assert sorted(truegreen.apply(repo=project.root)) == [SOURCE, NEW_TESTS, "tests/test_days.py"]
    project.git("stash", "-u")
    truegreen.apply(first.run_id, repo=project.root)
    project.write({SOURCE: f"{RIGHT}\n\n\nMINE = 1\n"})
    applied = project.cli("apply")
    assert (project.root / SOURCE).read_text() == f"{WITH_DAYS}\n\n\nMINE = 1\n"
    assert "has not been tested" in " ".join(applied.stdout.split())


@pytest.mark.slow
def test_a_follow_up_starts_from_the_files_once_the_user_has_gone_on_in_them(loop, project):
    loop.run(*SOLVED, apply=True)
    head = project.commit({"README.md": "Durations\n"})

    receipt = loop.run(*DAYS, task="Also days", follows=True)

    assert (receipt.verdict, receipt.base, receipt.branch) == ("verified", head, "truegreen/also-days")


@pytest.mark.slow
def test_a_hint_after_ctrl_c_keeps_the_work_and_gets_its_test_before_its_code(loop, project):
    def interrupt(event):
        if event.event == "tool" and event.role == "coder":
            raise KeyboardInterrupt

    model = project.replay(
        *writes_tests(), write("coder", SOURCE, RIGHT), DAYS[0], finish("tester"), *DAYS[2:]
    )
    with pytest.raises(KeyboardInterrupt):
        truegreen.run(
            TASK, repo=project.root, model=model, rigor="quick", mutation_time=0, on_event=interrupt
        )
    assert "+    return sum(parts)" in project.cli("show", "--diff").stdout

    receipt = loop.resume(hint="Also days.")

    assert (receipt.verdict, receipt.task) == ("verified", f"{TASK}\n\nAlso days.")
    assert "tests/test_days.py::test_days" in receipt.tests.targets
    assert [event.role for event in loop.of_kind("replied")] == ["tester", "tester", "coder", "coder"]
    assert "sum(parts)" in loop.told("tester")


@pytest.mark.slow
def test_a_coder_that_was_stuck_can_ask_for_the_test_of_a_hint_and_its_last_work_is_kept(loop, project):
    broken = RIGHT.replace("import re", "import regex as re")
    asks = call("coder", "request_tests", summary="Days need a test.")
    script = [*writes_tests(), write("coder", SOURCE, RIGHT), *writes_code(broken), asks]

    loop.run(*script, DAYS[0], finish("tester"), *DAYS[2:], max_attempts=1)

    assert "regex" not in project.cli("show", "--diff").stdout
    assert "+import regex" in project.cli("show", "--diff", "--latest").stdout
    receipt = loop.run(task="Use re, and take days too.", follows=True, model=None)
    assert receipt.verdict == "verified" and "tests/test_days.py::test_days" in receipt.tests.targets
    assert len(list((loop.home / "runs").glob("*/journal.jsonl"))) == 1  # an unverified run is no base


def test_a_person_amends_the_plan_and_then_approves_it(loop, person):
    answers = [Answer(False, "Take days too."), Answer(True)]
    person.review_plan = lambda plan: person.shown.append(plan) or answers.pop(0)
    plans = [finish("architect", criteria=[text]) for text in ("Parts add up.", "Parts add up, days too.")]

    loop.run(
        *plans,
        call("tester", "give_up", reason="Enough."),
        task="Accept 1h30m",
        rigor="standard",
        user=person,
    )

    assert person.shown == ["Criteria:\n1. Parts add up.", "Criteria:\n1. Parts add up, days too."]
    assert "Take days too." in loop.told("architect") and "Parts add up, days too." in loop.told("tester")
