"""Leaving dead ends, choosing among candidates, and not blaming the coder for chance."""

import itertools
import re
import socketserver
import threading
from textwrap import dedent

import pytest

from tests.support.durations import (
    NEW_TESTS,
    RIGHT,
    SOURCE,
    TESTS,
    WRONG,
    finish,
    solution,
    write,
    writes_code,
)
from tests.support.project import call

HALF_RIGHT = solution("sum(parts) if parts[0] > 200 else 0")
DEAD_END = "def parse(text):\n    raise NotImplementedError\n"
DIAGNOSIS = finish("critic", summary="Small amounts are dropped.")

# Fails on every other run. Nothing outlives a run in the sandbox, so the count comes from outside it.
FLAKY = """
    import socket


    def test_flaky():
        with socket.create_connection(("127.0.0.1", {port})) as counter:
            assert counter.recv(1) == b"1"
"""


@pytest.fixture(autouse=True)
def failing_tests(loop, project):
    project.commit({NEW_TESTS: TESTS})


def test_a_dead_end_is_left_for_the_best_state_with_a_diagnosis(loop):
    # This edit applies only to the best state, so it shows where the coder was put back.
    mend = call("coder", "edit_file", path=SOURCE, old=" if parts[0] > 200 else 0", new="")

    receipt = loop.run(
        *writes_code(HALF_RIGHT),
        *writes_code(DEAD_END),
        finish("coder"),
        finish("coder"),
        mend,
        finish("coder"),
        *[DIAGNOSIS] * 4,
        finish("examiner"),
        finish("coder"),
        tests=[NEW_TESTS],
        rigor="standard",
    )

    assert (receipt.verdict, receipt.attempts) == ("verified", 5)
    assert loop.delivered(receipt, SOURCE) == RIGHT
    assert "Small amounts are dropped." in loop.told("coder")
    assert f"go most with failure:\n{SOURCE}:" in loop.told("critic")


@pytest.mark.parametrize("rigor", ["quick", "standard"])
def test_a_stronger_model_takes_over_before_the_attempts_run_out(loop, project, rigor):
    stronger = project.replay(*writes_code())

    receipt = loop.run(
        *writes_code(WRONG),
        *[finish("coder")] * 4,
        *[DIAGNOSIS] * 4,
        finish("examiner"),
        tests=[NEW_TESTS],
        stronger_model=stronger,
        rigor=rigor,
    )

    assert receipt.verdict == "verified"
    assert [event.model for event in loop.of_kind("replied")].count(stronger) == 2


@pytest.mark.slow
def test_candidates_that_fall_behind_are_dropped_and_agreement_picks_among_the_rest(loop):
    sources = [solution("min(sum(parts), 7200)"), WRONG, RIGHT, solution("sum(reversed(parts))")]
    first_step = [write("coder", SOURCE, source) for source in sources]
    second_step = [finish("coder"), write("coder", SOURCE, DEAD_END), finish("coder"), finish("coder")]

    receipt = loop.run(*first_step, *second_step, tests=[NEW_TESTS], candidates=4)

    assert (receipt.verdict, receipt.usage.requests) == ("verified", 8)
    assert "Candidate 2 fell behind" in loop.said
    assert loop.delivered(receipt, SOURCE) in sources[2:]


def test_a_flaky_test_is_not_the_coders_to_mend(loop, project, alternating_server):
    flaky = FLAKY.format(port=alternating_server).replace("import socket", "import socket, durations")
    project.commit({"tests/test_flaky.py": flaky + "        assert durations.parse('1s') == 1\n"})

    receipt = loop.run(*writes_code(), tests=[NEW_TESTS], network=True)

    assert (receipt.verdict, receipt.attempts) == ("verified", 1)
    assert any("tests/test_flaky.py::test_flaky" in event.failing for event in loop.of_kind("tested"))
    assert "FAILED tests/test_flaky.py" not in loop.told("coder")


def test_a_test_that_needs_an_unaffected_one_before_it_is_not_the_coders_to_mend(loop, project):
    ordered = """
        from durations import parse

        PREPARED = []

        def test_prepares():
            PREPARED.append("1s")

        def test_uses():
            assert parse(PREPARED[0]) == 1
    """
    project.commit({"tests/test_ordered.py": ordered})

    receipt = loop.run(*writes_code(), tests=[NEW_TESTS])

    assert (receipt.verdict, receipt.attempts) == ("verified", 1)
    assert any("tests/test_ordered.py::test_uses" in event.failing for event in loop.of_kind("tested"))
    assert "FAILED tests/test_ordered.py" not in loop.told("coder")


@pytest.fixture
def alternating_server():
    """Answers 1 and 0 in turn."""
    answers = itertools.cycle([b"1", b"0"])

    class Answer(socketserver.BaseRequestHandler):
        def handle(self):
            self.request.sendall(next(answers))

    with socketserver.TCPServer(("127.0.0.1", 0), Answer) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server.server_address[1]
        server.shutdown()


def test_suspect_lines_are_quoted_as_python_counts_them(loop, project):
    project.commit({SOURCE: b"#" + b"\r" * 50 + b"#\n" + dedent(HALF_RIGHT).encode()})

    loop.run(
        *[finish("coder")] * 8, *[DIAGNOSIS] * 4, finish("examiner"), tests=[NEW_TESTS], rigor="standard"
    )

    assert re.search(r"passing\): return sum\(parts\) if", loop.told("critic"))
