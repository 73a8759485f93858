import json
import subprocess

import pytest

from tests.support.durations import FILES, NEW_TESTS, RIGHT, SOURCE, TESTS, WRONG
from tests.support.pages import Page
from truegreen.integrations.hook import respond
from truegreen.integrations.hook.install import SHARED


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
    project.commit(FILES | {"truegreen.toml": "mutation_time = 0"})
    Page("hook.md").run(project.root)
    hooks = json.loads((project.root / SHARED).read_text())["hooks"]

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
    send("SessionStart", session_id="two")
    assert send("Stop", session_id="two") == {}


def test_work_in_a_linked_worktree_is_judged_there(send, project, no_judging):
    send("SessionStart")
    linked = project.root.parent / "linked"
    project.git("worktree", "add", "-q", str(linked))
    assert "decision" not in send("Stop", cwd=str(linked))
    (linked / SOURCE).write_text(WRONG)
    assert send("Stop", cwd=str(linked))["decision"] == "block"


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


@pytest.mark.parametrize("text", ["", "[]", '{"cwd": "."}'])
def test_input_that_is_no_event_exits_with_the_code_that_blocks(invoke, text):
    answered = invoke("hook", input=text)
    assert (answered.exit_code, answered.stdout) == (2, "")
    assert "not a Claude Code event" in answered.stderr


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
