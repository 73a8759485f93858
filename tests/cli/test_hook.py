import json
import subprocess
import time
from types import SimpleNamespace

import pytest

from tests.support.durations import FILES, NEW_TESTS, RIGHT, SOURCE, TESTS, WRONG
from tests.support.pages import Page
from tests.support.receipts import finding, receipt
from truegreen.integrations.hook import respond
from truegreen.integrations.hook.agents import CLAUDE
from truegreen.record.receipt import Behaviour, Difference


@pytest.fixture
def send(invoke, project, monkeypatch):
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(project.root))
    project.commit(FILES | {"truegreen.toml": "mutation_time = 0"})

    def sent(name, *flags, **fields):
        event = {"session_id": "one", "cwd": str(project.root), "hook_event_name": name} | fields
        answered = invoke("hook", *flags, input=json.dumps(event))
        assert answered.exit_code == 0, answered.stderr
        return json.loads(answered.stdout)

    return sent


@pytest.fixture
def no_judging(monkeypatch):
    monkeypatch.setattr(respond, "_judge", lambda *_: 1 / 0)


def test_the_page_installs_a_hook_that_blocks_until_the_work_is_verified(project):
    project.commit(FILES | {"truegreen.toml": "mutation_time = 0", "CLAUDE.md": "", ".codex/config.toml": ""})
    Page("hook.md").run(project.root, skip=["truegreen hook pre-commit"])
    hooks = json.loads((project.root / CLAUDE.file).read_text())["hooks"]

    def fire(name, **fields):
        event = json.dumps({"session_id": "one", "cwd": str(project.root), "hook_event_name": name} | fields)
        command = hooks[name][0]["hooks"][0]["command"]
        return json.loads(subprocess.check_output(command, shell=True, input=event, text=True))

    assert fire("SessionStart", source="startup") == {}
    project.commit({NEW_TESTS: TESTS, SOURCE: WRONG})
    refusal = fire("Stop", stop_hook_active=False)
    assert refusal["decision"] == "block"
    assert "test_hours_and_minutes" in refusal["reason"]
    project.write({SOURCE: RIGHT})
    before = project.fingerprint()
    assert fire("Stop", stop_hook_active=True)["systemMessage"].startswith("truegreen: verified.")
    assert project.fingerprint() == before


def test_work_that_changed_no_code_passes_at_once(send, project, no_judging):
    project.write({SOURCE: WRONG})  # the user's own, from before the session
    send("SessionStart")
    project.write({"README.md": "More words.", ".claude/settings.local.json": "{}"})
    assert send("Stop") == {}


def test_neither_a_commit_nor_a_compaction_nor_a_move_hides_work(send, project, no_judging):
    send("SessionStart")
    project.commit({SOURCE: WRONG})
    send("SessionStart", source="compact")
    assert send("Stop", cwd=str(project.root.parent))["decision"] == "block"
    assert "earlier session that is NOT verified" in send("SessionStart", session_id="two")["systemMessage"]
    assert send("Stop", session_id="two") == {}
    assert send("SessionStart", session_id="three") == {}  # once it is committed, it is named only once


def test_work_in_a_linked_worktree_is_judged_there(send, project, no_judging):
    send("SessionStart")
    linked = project.root.parent / "linked"
    project.git("worktree", "add", "-q", str(linked))
    assert "decision" not in send("Stop", cwd=str(linked))
    (linked / SOURCE).write_text(WRONG)
    assert send("Stop", cwd=str(linked))["decision"] == "block"


@pytest.mark.slow
def test_after_its_own_count_it_hands_over_and_stays_quiet(send, invoke, project, monkeypatch):
    send("SessionStart")
    project.write({NEW_TESTS: TESTS, "truegreen.toml": 'test_cmd = "true"'})
    *refusals, last = (send("Stop", "--max-blocks=2", stop_hook_active=bool(turn)) for turn in range(3))
    assert [answer["decision"] for answer in refusals] == ["block", "block"]
    assert list(last) == ["systemMessage"]
    assert "NOT verified (rejected)" in last["systemMessage"]
    assert "test_hours_and_minutes" in invoke("show", last["systemMessage"].split()[-1]).stdout
    monkeypatch.setattr(respond, "_judge", None)
    assert send("Stop") == last


@pytest.mark.slow
def test_a_change_to_an_old_test_is_questioned_once_and_then_goes_to_the_user(send, project):
    send("SessionStart")
    old_test = "tests/test_single.py"
    project.write(
        {SOURCE: FILES[SOURCE].replace("60,", "61,"), old_test: FILES[old_test].replace("300", "305")}
    )
    assert "Restore the test, unless the user asked" in send("Stop")["reason"]
    assert "It needs your decision" in send("Stop", stop_hook_active=True)["systemMessage"]


def test_a_crash_is_no_approval(send, project, no_judging):
    project.write({SOURCE: RIGHT})  # and the start was never seen
    first, second = send("Stop"), send("Stop", stop_hook_active=True)
    assert (first["decision"], list(second)) == ("block", ["systemMessage"])
    assert "NOT verified: ZeroDivisionError" in second["systemMessage"]
    assert send("Stop")["decision"] == "block"


def test_it_answers_before_its_caller_would_give_up(send, project):
    send("SessionStart")
    project.write({"tests/test_slow.py": "import time\ndef test_slow():\n    time.sleep(25)\n"})
    assert "NOT verified: It took longer than 2s" in send("Stop", "--time-limit=2")["reason"]


@pytest.mark.parametrize(
    "text", ["", "[]", '{"cwd": "."}', '{"session_id": "one", "hook_event_name": "TurnEnd"}']
)
def test_input_that_is_no_event_exits_with_the_code_that_blocks(invoke, text):
    answered = invoke("hook", input=text)
    assert (answered.exit_code, answered.stdout) == (2, "")
    assert "does not understand its input" in answered.stderr


def test_the_agent_is_never_asked_to_approve_what_the_repository_wants(send, project, no_judging):
    project.commit({"truegreen.toml": 'setup = "make dependencies"'})
    send("SessionStart")
    project.write({SOURCE: RIGHT})
    answer = send("Stop")
    assert list(answer) == ["systemMessage"]
    assert "NOT verified" in answer["systemMessage"] and "truegreen approve verify" in answer["systemMessage"]


def test_a_start_that_was_missed_does_not_let_committed_work_pass_in_silence(send, project, no_judging):
    project.commit({SOURCE: WRONG})
    assert "NOT verified" in send("Stop")["systemMessage"]
    assert send("Stop") == {}


def test_refused_work_is_named_in_later_sessions_for_as_long_as_the_files_hold_it(send, project, verdicts):
    send("SessionStart")
    project.write({SOURCE: WRONG})
    verdicts += [receipt("rejected", finding(), reason="It special-cases the test."), receipt("verified")]
    send("Stop")
    started = send("SessionStart", session_id="two", source="clear")["systemMessage"]
    assert f"{SOURCE}: It was rejected. It special-cases the test." in started
    project.write({SOURCE: WRONG + "\nMORE = 1\n"})
    assert send("Stop", session_id="two")["systemMessage"] == f"truegreen: verified. The reason.\n{started}"
    assert send("SessionStart", session_id="three") == {"systemMessage": started}
    project.write({SOURCE: FILES[SOURCE]})
    assert send("SessionStart", session_id="four") == {}


def test_work_that_was_mended_is_not_held_against_a_later_session(send, project, verdicts):
    send("SessionStart")
    verdicts += [receipt("rejected", finding()), receipt("verified")]
    for source in (WRONG, WRONG + "\nMORE = 1\n"):
        project.write({SOURCE: source})
        send("Stop")
    assert send("SessionStart", session_id="two") == {}


def test_an_agent_may_stand_by_work_that_is_only_in_doubt(send, project, verdicts):
    send("SessionStart")
    verdicts += [receipt("unproven", finding("unproven"))] * 3
    for source in (WRONG, RIGHT):
        project.write({SOURCE: source})
        assert "change nothing: the decision then passes to them" in send("Stop")["reason"]
    answer = send("Stop", stop_hook_active=True)
    assert (list(answer), "It needs your decision" in answer["systemMessage"]) == (["systemMessage"], True)


def test_two_entries_that_answer_one_event_count_as_one(send, project, verdicts, monkeypatch):
    send("SessionStart")
    project.write({SOURCE: WRONG})
    verdicts.append(receipt("unproven", finding("unproven")))
    arrived, refusal = time.time(), send("Stop")
    monkeypatch.setattr(respond, "time", SimpleNamespace(time=iter([arrived, time.time()]).__next__))
    assert send("Stop") == refusal


@pytest.mark.parametrize(("flags", "claim"), [((), "fix"), (("--claim", "auto"), "auto")])
def test_the_claim_is_the_entrys(send, invoke, project, home, flags, claim):
    send("SessionStart")
    project.write({SOURCE: RIGHT})
    assert send("Stop", *flags, "--max-blocks=0")["systemMessage"].startswith("truegreen: NOT verified")
    [kept] = home.glob("sessions/*/receipt.json")
    assert json.loads(kept.read_text())["options"]["claim"] == claim


def test_the_user_sees_a_change_in_behaviour_that_no_test_shows(send, project, verdicts):
    send("SessionStart")
    project.write({SOURCE: RIGHT})
    seen = {"before": "3600", "after": "5400", "path": SOURCE, "line": 1}
    differences = [Difference(call="parse('1h30m')", **seen), Difference(call="shown()", tested=True, **seen)]
    verdicts.append(receipt("verified", behaviour=Behaviour(differences=differences)))
    message = send("Stop")["systemMessage"]
    assert [word in message for word in ("parse('1h30m')", "3600", "5400", "shown")] == [True] * 3 + [False]
