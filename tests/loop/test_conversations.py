"""What each role is sent: one shared start, what earlier roles read, and nothing that must stay hidden."""

import json

import pytest

from tests.support.durations import (
    FILES,
    NEW_TESTS,
    RIGHT,
    SOURCE,
    TASK,
    TESTS,
    WRONG,
    finish,
    write,
    writes_code,
    writes_tests,
)
from tests.support.project import call
from tests.support.provider import SIGNATURE, Error, Say, serve
from truegreen.models.replay import ReplayModel

HELD_OUT = "from durations import parse\n\n\ndef test_three_parts():\n    assert parse('1h1m1s') == 3661\n"


def together(*replies):
    return {**replies[0], "calls": [call for reply in replies for call in reply["calls"]]}


def text_of(request):
    return "\n".join(message.text for message in request.messages)


@pytest.fixture
def sent(monkeypatch):
    requests = []
    complete = ReplayModel.complete
    monkeypatch.setattr(ReplayModel, "complete", lambda *given: requests.append(given[1]) or complete(*given))
    return requests


def test_roles_share_their_start_and_get_what_others_read_but_never_the_held_out_tests(
    loop, project, sent, person
):
    project.commit({"docs/units.md": "An hour has 3600 s.\n", "a.txt": "planned\n", "b.txt": "examined\n"})
    person.answers = ["In seconds."]

    receipt = loop.run(
        together(call("architect", "read_file", path="docs/units.md"), finish("architect", question="Unit?")),
        finish("architect", criteria=["1h30m is 5400."], files=["a.txt", "missing.py"]),
        together(*writes_tests()),
        finish("critic"),
        together(*writes_code()),
        together(
            call("examiner", "read_file", path="b.txt"),
            write("examiner", "tests/test_hidden.py", HELD_OUT),
            finish("examiner"),
        ),
        finish("coder"),
        task=f"{TASK}.\nIt fails today.",
        rigor="standard",
        user=person,
    )

    assert receipt.verdict == "verified" and receipt.usage.requests == 7
    asks, plans, tester, critic, coder, examiner, tidier = sent
    assert len({(request.system, str(request.tools), request.messages[1].text) for request in sent}) == 1
    assert "return int(text[:-1])" in text_of(asks) and "def test_minutes" in text_of(asks)
    assert plans.messages[: len(asks.messages)] == asks.messages and "In seconds." in plans.messages[-1].text
    assert "An hour has 3600 s." in text_of(tester) and "1\tplanned" in text_of(tester)
    assert critic.messages[:-1] == examiner.messages[:-1] == tidier.messages[: len(critic.messages) - 1]
    assert text_of(critic).count("def test_hours_and_minutes") == 1
    assert "def test_hours_and_minutes" in text_of(coder)
    assert "sum(parts)" not in text_of(examiner) and text_of(tidier).count("sum(parts)") == 1
    assert not any(word in text_of(tidier) for word in ("3661", "test_hidden", "examined"))
    assert "refused to you: write_file" in critic.messages[-1].text


@pytest.mark.slow
def test_tests_run_once_for_a_reply_and_a_missed_edit_holds_back_its_finish(loop, sent):
    missed = call("coder", "edit_file", path=SOURCE, old="no such line", new="x")

    receipt = loop.run(
        together(*writes_tests()),
        together(
            write("coder", SOURCE, "def parse(:"), write("coder", SOURCE, WRONG), missed, finish("coder")
        ),
        together(write("coder", SOURCE, RIGHT), call("coder", "run_tests", path=NEW_TESTS)),
        finish("coder"),
    )

    assert (receipt.verdict, receipt.attempts) == ("verified", 1)
    broken, wrong, _, held = (message.text for message in sent[2].messages[-4:])
    assert broken == f"Wrote {SOURCE}." and "5400" in wrong and held.startswith("Not run")
    assert sent[3].messages[-2].text == f"Wrote {SOURCE}."


@pytest.mark.slow
def test_compacting_never_sends_signed_thinking_after_a_changed_start(loop, project, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "sk-test-0123456789")
    project.commit({f"notes/{n}.txt": f"line {n} of many words\n" * 500 for n in range(9)})
    project.commit({NEW_TESTS: HELD_OUT})
    reads = [[("read_file", {"path": f"notes/{n}.txt"})] for n in range(9)]
    replies = [*reads, [("write_file", {"path": SOURCE, "content": RIGHT})], [("finish", {})]]
    signed_after = {}

    def bound_to_its_prefix(request):
        messages = request.body["messages"]
        for number, message in enumerate(messages):
            thought = message["content"][0].get("thinking")
            if thought and signed_after[thought] != json.dumps(messages[:number]):
                return Error(400, "Invalid signature in thinking block.")
        thought = f"thought {len(signed_after)}"
        signed_after[thought] = json.dumps(messages)
        return Say(calls=replies.pop(0), thinking=thought)

    with serve(bound_to_its_prefix) as server:
        receipt = loop.run(
            model="anthropic:claude-sonnet-5-5", base_url=server.url, tests=NEW_TESTS, context_tokens=32_000
        )

    assert receipt.verdict == "verified"
    bodies = [json.dumps(request.body["messages"]) for request in server.requests]
    compacted = next(body for body in bodies if "Your work so far" in body)
    assert SIGNATURE in bodies[1] and SIGNATURE not in compacted and "notes/0.txt" in compacted
    marked = [
        block for block in server.requests[0].body["messages"][0]["content"] if "cache_control" in block
    ]
    assert len(marked) == 1 and marked[0]["text"].startswith("# File ")


def test_a_command_that_used_a_providers_client_ends_without_a_traceback(project, monkeypatch):
    project.commit({**FILES, NEW_TESTS: TESTS})
    monkeypatch.setenv("OPENAI_API_KEY", "scripted")
    replies = Say(calls=[("write_file", {"path": SOURCE, "content": RIGHT})]), Say(calls=[("finish", {})])
    with serve(*replies) as server:
        model = ("--model", "openai:gpt-4o", "--base-url", f"{server.url}/v1")
        done = project.cli("run", TASK, "--tests", NEW_TESTS, "--rigor", "quick", *model)
    assert done.returncode == 0
    assert "Traceback" not in done.stderr
