import json

import pytest

from tests.support.conversation import FILE, ask
from tests.support.project import call, say
from truegreen.errors import ProviderError, UsageError
from truegreen.models import open_model
from truegreen.record.events import Noted, Replied
from truegreen.record.usage import Usage
from truegreen.settings import Settings


@pytest.fixture
def replay(tmp_path):
    def opened(*lines, encoding="utf-8", ending="\n"):
        rows = (line if isinstance(line, str) else json.dumps(line, ensure_ascii=False) for line in lines)
        (tmp_path / "replies.jsonl").write_bytes(ending.join(rows).encode(encoding))
        return open_model(f"replay:{tmp_path}/replies.jsonl", Settings(), print)

    return opened


def test_each_role_has_its_own_replies_in_order(replay):
    model = replay(say("tester", "t1"), say("coder", "c1"), call("coder", "write_file", **FILE))

    assert model.scripted and model.uses_tools
    assert model.complete(ask(run_turn=1)).message.text == "c1"
    assert model.complete(ask(role_turn=1)).message.calls[0].arguments == FILE
    with pytest.raises(ProviderError, match="1 line for the tester, and the run asked for reply 2"):
        model.complete(ask(role="tester", role_turn=1))


def test_lines_without_roles_go_to_whoever_asks_and_text_alone_means_the_plain_protocol(replay):
    model = replay({"text": "one"}, {"text": "two"})

    assert model.complete(ask(run_turn=1)).message.text == "two" and not model.uses_tools


def test_usage_is_what_the_line_says_or_else_an_estimate(replay):
    model = replay(
        {"text": "a", "usage": {"input_tokens": 5, "output_tokens": 2, "cost_usd": 1}}, {"text": "b"}
    )

    given, guessed = (model.complete(ask(run_turn=turn)).usage for turn in (0, 1))

    assert given == Usage(requests=1, input_tokens=5, output_tokens=2, cost_usd=1)
    assert guessed.estimated and guessed.input_tokens > 50 and guessed.cost_usd == 0


def test_a_script_is_screened_as_a_models_reply_is(replay):
    model = replay(
        {"calls": [{"name": "bash", "arguments": "{oops"}]}, {"calls": [{"name": "x"}], "truncated": True}
    )

    for turn, words in enumerate(("not valid JSON", "cut off")):
        reply = model.complete(ask(run_turn=turn))
        assert not reply.message.calls and words in reply.faults[0]


def test_a_journal_replays_for_free_even_with_a_torn_last_line(replay):
    message = {"speaker": "assistant", "calls": [{"id": "c1", "name": "write_file", "arguments": FILE}]}
    replied = Replied(
        role="coder",
        conversation="1",
        model="openai:gpt-4o",
        message=message,
        faults=["the second call was cut off"],
        truncated=True,
        usage=Usage(requests=1, input_tokens=9, output_tokens=3, cost_usd=2),
    )
    model = replay(Noted(text="hello").model_dump_json(), replied.model_dump_json(), '{"event": "repl')

    reply = model.complete(ask())

    assert reply.message.calls[0].arguments == FILE and reply.faults == ("the second call was cut off",)
    assert (reply.usage.tokens, reply.usage.cost_usd) == (12, 0)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_from_any_editor_is_read(replay, encoding):
    model = replay({"text": "é\u2028"}, "", {"text": "b"}, encoding=encoding, ending="\r\n")

    assert [model.complete(ask(run_turn=turn)).message.text for turn in (0, 1)] == ["é\u2028", "b"]


@pytest.mark.parametrize(
    ("lines", "words"),
    [
        ([], "holds no replies"),
        ([{"text": "a"}, "{oops"], "line 2: not valid JSON"),
        ([{"txet": "a"}], "line 1: txet"),
        ([{"calls": [{}]}], "line 1: calls.0.name"),
        (["[1]"], "line 1: the line"),
        ([{"text": "a"}, say("coder", "b")], "Only some replies"),
    ],
)
def test_a_wrong_script_is_refused_with_its_line(replay, lines, words):
    with pytest.raises(UsageError, match=words):
        replay(*lines).load()
