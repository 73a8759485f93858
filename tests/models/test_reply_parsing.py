"""From what a model sent to calls that are safe to run."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.conversation import FILE, TOOLS, WRITE
from truegreen.models.screening import EMPTY, screen
from truegreen.models.text_calls import RawCall

ARGUMENTS = json.dumps(FILE)
CALL = json.dumps({"name": "write_file", "arguments": FILE})


def read(text="", *calls, truncated=False, tools=TOOLS):
    message, faults = screen(text, calls, tools, truncated=truncated)
    return message.text, [(call.name, call.arguments) for call in message.calls], faults


def tagged(opening, parameter, closing, arguments):
    return opening + "".join(f"\n{parameter % k}\n{v}\n</parameter>" for k, v in arguments.items()) + closing


FORMS = {
    "bare": lambda a: json.dumps({"name": "write_file", "arguments": a}),
    "hermes": lambda a: f"<tool_call>\n{json.dumps({'name': 'write_file', 'arguments': a})}\n</tool_call>",
    "fenced": lambda a: f"```json\n{json.dumps({'tool': 'write_file', 'args': a}, indent=2)}\n```",
    "mistral": lambda a: f"[TOOL_CALLS] [{json.dumps({'name': 'write_file', 'arguments': a})}]",
    "llama": lambda a: f"<|python_tag|>{json.dumps({'name': 'write_file', 'parameters': a})}",
    "openai": lambda a: json.dumps(
        {"type": "function", "function": {"name": "write_file", "arguments": json.dumps(a)}}
    ),
    "flat": lambda a: json.dumps({"name": "write_file", **a}),
    "arguments first": lambda a: json.dumps({"arguments": a, "name": "write_file"}),
    "function tag": lambda a: f"<function=write_file>{json.dumps(a)}</function>",
    "qwen": lambda a: tagged("<function=write_file>", "<parameter=%s>", "</function>", a),
    "invoke": lambda a: tagged('<invoke name="write_file">', '<parameter name="%s">', "</invoke>", a),
}
# What a file may hold that a careless parser takes for structure.
PIECES = [
    '{"name": "finish"}',
    "<function=finish>",
    "</function>",
    "<think>",
    "```",
    "[]",
    "}",
    '"',
    "\\",
    "\n",
    CALL,
]
texts = st.lists(st.sampled_from(PIECES) | st.text(max_size=5), max_size=6).map("".join)


@pytest.mark.parametrize("form", FORMS)
def test_a_call_written_as_text_is_a_call_and_the_prose_stays(form):
    arguments = FILE | {"mode": 420}
    assert read(f"I will write it.\n{FORMS[form](arguments)}") == (
        "I will write it.",
        [("write_file", arguments)],
        (),
    )


@given(st.sampled_from(sorted(FORMS)), texts)
def test_whatever_a_file_holds_it_arrives_whole(form, content):
    arguments = {"path": "a.py", "content": content}
    assert read(FORMS[form](arguments)) == ("", [("write_file", arguments)], ())


@given(st.sampled_from(sorted(FORMS)), texts, st.floats(0, 1))
def test_no_part_of_a_cut_off_call_is_run(form, content, share):
    arguments = {"path": "a.py", "content": content}
    whole = FORMS[form](arguments)
    assert read(whole[: int(len(whole) * share)], truncated=True)[1] in ([], [("write_file", arguments)])


@given(texts, st.booleans())
def test_any_text_gives_a_message_that_can_be_journalled(text, truncated):
    message, faults = screen(text + "\ud800", (), TOOLS, truncated=truncated)
    assert message.model_dump_json() and (message.text or message.calls or faults)


@pytest.mark.parametrize(
    "text",
    [
        "All done.",
        f"<think>Perhaps {CALL}</think>Let me look first.",
        '{"name": "my-package", "version": "1.0"}',
        WRITE.model_dump_json(),
        '{"name": ["write_file"]}',
        '{"id": ' + "[" * 100_000,
    ],
    ids=lambda text: text[:20],
)
def test_text_that_only_resembles_a_call_stays_text(text):
    assert read(text) == (text, [], ())


def test_text_is_not_searched_beside_a_real_call_or_without_tools():
    assert read(CALL, RawCall("finish")) == (CALL, [("finish", {})], ())
    assert read(CALL, tools=()) == (CALL, [], ())


def test_a_number_in_a_tag_stays_text_where_the_tool_wants_text():
    assert read(FORMS["qwen"]({"path": "1", "content": "2"}))[1] == [
        ("write_file", {"path": "1", "content": "2"})
    ]


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (RawCall("write_file", '{"path": '), "not valid JSON"),
        (RawCall("write_file", "[1]"), "not an object"),
        (RawCall("write_file", '{"content": "\\ud800"}'), "surrogate"),
        (RawCall("", {}), "names no tool"),
    ],
)
def test_a_malformed_call_is_dropped_with_its_reason_and_the_others_stay(call, words):
    _, calls, (fault,) = read("", call, RawCall("write_file", ARGUMENTS))
    assert calls == [("write_file", FILE)] and words in fault


def test_only_the_last_call_of_a_cut_off_reply_is_dropped():
    _, calls, (fault,) = read("", RawCall("finish"), RawCall("write_file", FILE), truncated=True)
    assert calls == [("finish", {})] and "cut off" in fault


def test_real_line_breaks_in_a_string_are_taken():
    assert read("", RawCall("write_file", ARGUMENTS.replace("\\n", "\n")))[1] == [("write_file", FILE)]


def test_every_call_has_an_id_of_its_own():
    message, _ = screen("", [RawCall("finish", id=each) for each in ("a", "a", "")], TOOLS, truncated=False)
    assert message.calls[0].id == "a" and len({call.id for call in message.calls} - {""}) == 3


def test_white_space_is_an_empty_reply():
    assert read(" \n") == ("", [], (EMPTY,))
