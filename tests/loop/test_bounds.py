"""Every run ends, keeps its best attempt, and can go on without paying twice."""

import pytest

import truegreen
from tests.support.durations import (
    NEW_TESTS,
    RIGHT,
    SOLVED,
    SOURCE,
    TARGET,
    TASK,
    TESTS,
    WRONG,
    solution,
    writes_code,
    writes_tests,
)
from tests.support.project import call, say
from tests.support.provider import Hang, Say, serve
from truegreen.errors import ProviderError, TruegreenError, UsageError
from truegreen.integrations.digest import next_steps
from truegreen.loop.budget import Budget

HALF_RIGHT = solution("sum(parts) if parts[0] > 200 else 0")


@pytest.fixture
def red(loop, project):
    """Runs from tests that fail already."""
    project.commit({NEW_TESTS: TESTS})
    return lambda *replies, **options: loop.run(*replies, tests=[NEW_TESTS], **options)


def test_the_same_failure_three_times_hands_over_with_all_that_a_person_needs(loop, red, project):
    before = project.fingerprint()

    receipt = red(*writes_code(WRONG) * 5)

    assert (receipt.verdict, receipt.stop_reason, receipt.attempts) == ("unproven", "no_progress", 3)
    assert TARGET in receipt.tests.failing and receipt.tests.counts["failed"] == 2
    assert receipt.branch is None and project.fingerprint() == before
    assert all(gate.status == "not_run" and gate.reason for gate in receipt.gates)
    [escalation] = loop.escalations
    assert (escalation.task, len(escalation.tried)) == (TASK, 3)
    assert "5400" in escalation.failures[TARGET]
    assert escalation.resume.startswith(f"truegreen resume {receipt.run_id}")


def test_two_states_in_turn_hand_over(red):
    receipt = red(*[*writes_code(WRONG), *writes_code(solution("parts[-1]"))] * 5, max_attempts=10)

    assert (receipt.stop_reason, receipt.attempts) == ("no_progress", 3)


def test_fewer_failures_each_time_go_on(loop, project):
    cases = "".join(f"\ndef test_{n}():\n    assert parse('{n}m1s') == {n * 60 + 1}\n" for n in range(1, 6))
    project.commit({NEW_TESTS: "from durations import parse\n" + cases})
    better = [
        writes_code(solution(f"sum(parts) if parts[0] < {n * 60 + 1} else parts[0]")) for n in (1, 2, 3, 4)
    ]

    receipt = loop.run(*(reply for turn in better for reply in turn), *writes_code(), tests=[NEW_TESTS])

    assert (receipt.verdict, receipt.attempts) == ("verified", 5)


def test_the_best_attempt_is_kept_and_a_raised_limit_goes_on(loop, red, project):
    receipt = red(*writes_code(HALF_RIGHT), *writes_code(WRONG), *writes_code(), max_attempts=2)

    assert receipt.stop_reason == "max_attempts"
    assert f"+    return {HALF_RIGHT.split('return ')[1]}" in loop.of_kind("finished")[0].diff
    assert loop.escalations[0].resume.endswith("--max-attempts 4")
    resumed = loop.resume(max_attempts=4)
    assert (resumed.verdict, resumed.usage.requests, resumed.run_id) == ("verified", 6, receipt.run_id)
    assert loop.resume() == resumed


@pytest.mark.slow
def test_a_script_named_by_a_relative_path_goes_on_where_it_was(loop, red, project, monkeypatch):
    monkeypatch.chdir(project.root.parent)
    script = project.replay(*writes_code(WRONG), *writes_code()).replace(f"{project.root.parent}/", "")
    red(model=script, max_attempts=1)
    monkeypatch.chdir(project.root)

    assert loop.resume(max_attempts=2).verdict == "verified"


def test_a_refused_resume_leaves_the_result_and_a_flag_that_held_a_secret_is_asked_for(
    loop, red, project, monkeypatch
):
    monkeypatch.setenv("LINT_TOKEN", "token-0123456789")
    command = "pytest -o cache_dir=token-0123456789"
    red(*writes_code(WRONG), *writes_code(), max_attempts=1, test_cmd=command)

    with pytest.raises(UsageError, match="TRUEGREEN_TEST_CMD"):
        loop.resume()
    monkeypatch.setenv("TRUEGREEN_TEST_CMD", command)
    with pytest.raises(TruegreenError):
        loop.resume(python="/no/such/python")

    assert truegreen.apply(repo=project.root) == [SOURCE]


def test_replies_that_are_all_malformed_stop_within_the_cost_limit(red):
    malformed = {"calls": [{"name": "write_file", "arguments": "{not json"}], "usage": {"cost_usd": 1}}

    receipt = red(*[malformed] * 9, max_cost=2.5)

    assert (receipt.stop_reason, receipt.usage.cost_usd, receipt.usage.requests) == ("max_cost", 2, 2)


@pytest.mark.slow
def test_with_an_unknown_price_the_token_limit_holds_and_resume_pays_for_nothing_twice(loop):
    usage = {"input_tokens": 4000, "output_tokens": 1000, "cost_usd": None}

    receipt = loop.run(*({**reply, "usage": usage} for reply in SOLVED), max_tokens=17_000)

    assert (receipt.stop_reason, receipt.usage.tokens, receipt.usage.cost_usd) == ("max_tokens", 15_000, None)
    resumed = loop.resume(max_tokens=50_000)
    assert (resumed.verdict, resumed.usage.requests) == ("verified", 4)


def test_the_time_limit_is_checked_before_a_request(loop):
    receipt = loop.run(*SOLVED, max_time=0.001)

    assert (receipt.stop_reason, receipt.usage.requests) == ("max_time", 0)


@pytest.mark.slow
def test_a_step_that_is_stopped_twice_keeps_all_its_replies(loop, red):
    write, done = writes_code()
    usage = {"input_tokens": 4000, "output_tokens": 1000}
    red(*({**reply, "usage": usage} for reply in [write, call("coder", "git_status"), done]), max_tokens=6000)

    assert loop.resume(max_tokens=11_000).stop_reason == "max_tokens"
    receipt = loop.resume(max_tokens=99_000)
    assert (receipt.verdict, receipt.usage.requests) == ("verified", 3)


@pytest.mark.parametrize("step", [Hang(), Say(calls=[("bash", {"command": "sleep 1000"})] * 20)])
@pytest.mark.slow
def test_the_time_limit_ends_a_silent_provider_and_a_long_command(loop, red, step):
    with serve(step) as server:
        receipt = red(model="openai:any", base_url=f"{server.url}/v1", max_time=4)

    assert receipt.stop_reason == "max_time" and len(loop.of_kind("tool")) <= 1
    assert loop.escalations[0].resume.endswith("--max-time 8s")


def test_the_step_limit_ends_an_attempt_and_text_never_means_done(red):
    looks = [call("coder", "read_file", path=SOURCE), say("coder", "All tests pass.")]

    receipt = red(*looks * 3, max_steps=2, max_attempts=2)

    assert (receipt.stop_reason, receipt.usage.requests) == ("max_attempts", 4)


def test_a_write_that_was_cut_off_is_not_run(loop, red):
    cut_off = {**writes_code(WRONG)[0], "truncated": True}

    receipt = red(cut_off, *writes_code())

    assert receipt.verdict == "verified"
    assert [event.name for event in loop.of_kind("tool")] == ["write_file", "finish"]


def test_giving_up_is_unproven_and_a_hint_goes_on(loop, red):
    receipt = red(call("coder", "give_up", reason="Is 1h30m a sum?"), *writes_code())

    assert (receipt.verdict, receipt.stop_reason) == ("unproven", "gave_up")
    assert "Is 1h30m a sum?" in loop.escalations[0].reason
    assert loop.resume(hint="Add the parts up.").verdict == "verified"
    assert "Add the parts up." in loop.told("coder")


@pytest.mark.slow
def test_ctrl_c_is_recorded_and_resumed(loop, project):
    def interrupt(event):
        if event.event == "tool" and event.role == "coder":
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        truegreen.run(
            TASK, repo=project.root, model=project.replay(*SOLVED), rigor="quick", on_event=interrupt
        )

    assert loop.escalations[0].stop_reason == "interrupted"
    receipt = loop.resume(mutation_time=0)
    assert (receipt.verdict, receipt.usage.requests) == ("verified", 4)
    assert loop.delivered(receipt, SOURCE) == RIGHT


def test_a_provider_s_failure_is_resumable_with_another_model(loop, project):
    with pytest.raises(ProviderError):
        loop.run(*writes_tests())

    assert loop.resume(model=project.replay(*writes_code())).verdict == "verified"


def test_a_long_conversation_is_cut_to_the_context(loop, red, project):
    project.commit({f"notes/{n}.txt": f"line {n} of many words\n" * 400 for n in range(8)})
    reads = [call("coder", "read_file", path=f"notes/{n}.txt") for n in range(8)]

    receipt = red(*reads, *writes_code(), context_tokens=6000)

    assert receipt.verdict == "verified"
    assert max(event.usage.input_tokens for event in loop.of_kind("replied")) < 6000


def test_a_request_too_long_for_the_context_stops_with_the_numbers_and_is_never_cut(red):
    receipt = red(*writes_code(), task=TASK + " Mind this detail." * 2000, context_tokens=4000)

    assert receipt.stop_reason == "context" and "against 4,000" in receipt.reason
    assert any(step.command.endswith("--model MODEL") for step in next_steps(receipt))


def test_the_user_hears_of_an_unknown_price_first_and_can_give_it(loop, red):
    with serve(Say(calls=[("git_status", {})], usage=(100_000, 0))) as server:
        model = {"model": "openai:brand-new", "base_url": f"{server.url}/v1"}
        unpriced = red(**model, max_tokens=150_000)
        kinds = [getattr(event, "text", event.event)[:17] for event in loop.events]
        priced = loop.resume(
            max_tokens=10**6, max_cost=1.5, prices={model["model"]: {"input": 10, "output": 40}}
        )

    assert unpriced.stop_reason == "max_tokens" and kinds.index("No price is known") < kinds.index("prompted")
    assert loop.said.count("It stops at 150,000 tokens") == loop.said.count("No price is known") == 1
    assert priced.stop_reason == "max_cost" and len(server.requests) == 2


def test_the_time_limit_cuts_a_test_run(loop, red, monkeypatch):
    monkeypatch.setattr(Budget, "seconds_left", property(lambda _: -1 if loop.of_kind("tool") else 0.1))

    receipt = red(*writes_code(f"import time\n{RIGHT}time.sleep(1000)\n"), test_timeout=1000)

    assert (receipt.verdict, receipt.stop_reason) == ("unproven", "max_time")
    assert {event.tree for event in loop.of_kind("tested")} == {receipt.base_tree}


@pytest.mark.slow
def test_the_time_limit_cuts_the_judge_and_an_earlier_verdict_still_counts(loop, red, monkeypatch):
    monkeypatch.setattr(
        Budget, "seconds_left", property(lambda _: -1 if len(loop.of_kind("tool")) > 4 else 0.1)
    )
    tidied = f"{RIGHT}# hangs the check\n"
    checks = {"lint": f"! grep -q hangs {SOURCE} || sleep 1000"}
    others = [call("examiner", "finish"), *writes_code(tidied)]

    receipt = red(*writes_code(), *others, rigor="standard", checks=checks)

    assert receipt.verdict == "verified" and loop.delivered(receipt, SOURCE) == RIGHT
    assert any("time limit" in note for note in receipt.notes)
