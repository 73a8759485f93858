"""Replies from models that have no tool calls."""

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.support.durations import FILES, SOURCE
from truegreen.agent import policy, roles
from truegreen.agent.plain import parse_reply
from truegreen.agent.prompting import fenced
from truegreen.agent.working_copy import open_working_copy

CODE = "def parse(text):\n    return 1\n"
MERGED = 'UNITS = {"h": 3600, "m": 60, "s": 1}\n\n\n' + CODE


@pytest.fixture
def calls(project, open_suite):
    project.commit(FILES)
    suite, tree = open_suite()
    with open_working_copy(suite, policy.SOURCE_ONLY, tree) as working_copy:
        yield lambda text: [
            (c.name, c.arguments) for c in parse_reply(text, roles.CODER, working_copy, [SOURCE])
        ]


def test_a_block_finds_its_file_and_replaces_only_what_it_defines(calls):
    for reply in (
        f"{SOURCE}\n```python\n{CODE}```",
        f"**File: `{SOURCE}`**\n\n```\n{CODE}```",
        f"```python {SOURCE}\n{CODE}```",
        f"Sure.\r\n```python\r\n{CODE}```\r\nUse it so:\n```python\nprint(parse('1h'))\n```",
    ):
        write, finish = calls(reply)
        assert (write, finish[0]) == (("write_file", {"path": SOURCE, "content": MERGED}), "finish")


def test_prose_and_unclosed_blocks_do_nothing_and_the_ways_out_are_heard(calls):
    assert calls("I fixed it, and all tests pass.") == calls(f"{SOURCE}\n```python\n{CODE}") == []
    assert calls("GIVE UP: no spec") == [("give_up", {"reason": "no spec"})]
    assert calls("DISPUTE: test_a -> wrong") == [("dispute_test", {"test": "test_a", "reason": "wrong"})]


@settings(max_examples=60, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.sampled_from(["```", "````", "GIVE UP: x", "a.py", "x = 1", "  y", "é"]), min_size=1))
def test_any_fenced_text_is_written_as_it_is(calls, lines):
    text = "\n".join(lines) + "\n"

    assert calls(f"notes.txt\n{fenced(text)}")[0] == ("write_file", {"path": "notes.txt", "content": text})
