"""Whole runs as a person meets them: at a pseudo-terminal, and in a pipe."""

import json
import os
import re
import signal

import pytest

from tests.support.durations import (
    FILES,
    RIGHT,
    SOLVED,
    SOURCE,
    TARGET,
    TASK,
    TESTS,
    writes_code,
    writes_tests,
)
from tests.support.project import call
from tests.support.terminal import Terminal

SETS_THE_TITLE = "\x1b]0;planted\x07"


@pytest.fixture(autouse=True)
def quickly(project):
    project.commit(FILES | {"truegreen.toml": 'mutation_time = 0\nrigor = "quick"'})


def test_a_person_asks_for_other_tests_approves_them_and_applies_the_result(project, invoke):
    second = f"{TESTS}\n    # Second draft {SETS_THE_TITLE}\n"
    pause = call("coder", "bash", command="sleep 1")  # or the phase could end between two frames
    model = project.replay(*writes_tests(), *writes_tests(second), pause, *writes_code())
    terminal = Terminal(project.root, "run", TASK, "--model", model)
    terminal.answer("Freeze them?", "n")
    assert '+    assert parse("1h30m") == 5400' in terminal.text
    terminal.answer("What should change?", "Add a comment.")
    terminal.answer("Freeze them?", "")
    assert terminal.finish() == 0, terminal.text

    assert r"Second draft \x1b]0;planted\x07" in terminal.text
    assert terminal.screen.title == ""
    assert re.search(r"green · attempt 1 · \d+ (passed|failed).* · scripted", terminal.raw)
    assert "green · attempt" not in terminal.text
    assert not terminal.screen.cursor.hidden
    receipt = terminal.text[terminal.text.index(" VERIFIED ") :]
    assert len(receipt.splitlines()) <= 30, receipt

    assert invoke(*re.search(r"truegreen (apply \w+)", receipt)[1].split()).exit_code == 0
    assert (project.root / SOURCE).read_text() == RIGHT


@pytest.mark.parametrize("ending", [signal.SIGINT, pytest.param(signal.SIGTERM, marks=pytest.mark.slow)])
def test_an_interrupted_run_says_how_to_go_on(project, invoke, ending):
    model = project.replay(*writes_tests(), call("coder", "bash", command="sleep 600"))
    terminal = Terminal(project.root, "run", TASK, "--model", model, "--yes")
    terminal.wait_for("Making them pass")
    os.kill(terminal.child.pid, ending)
    if ending == signal.SIGINT:
        terminal.answer("Say something", "")
    assert terminal.finish() == 130, terminal.text
    assert "truegreen resume" in terminal.text
    assert not terminal.screen.cursor.hidden
    assert json.loads(invoke("runs", "--json").stdout)[0]["status"] != "running"


@pytest.mark.slow
def test_in_a_pipe_nothing_is_asked_and_stdout_is_one_receipt(project):
    never_closed, writer = os.pipe()
    done = project.cli(
        "run", TASK, "--model", project.replay(*SOLVED), "--json", input=None, stdin=never_closed
    )
    os.close(writer)
    os.close(never_closed)
    assert (done.returncode, json.loads(done.stdout)["verdict"]) == (0, "verified"), done.stderr
    assert "Making them pass\n" in done.stderr
    assert not re.search("[\x1b\r]", done.stderr)


def test_a_provider_that_fails_midway_leaves_no_receipt_but_a_way_on(project, invoke):
    done = invoke("run", TASK, "--model", project.replay(writes_tests()[0]), "--json")
    assert (done.exit_code, done.stdout) == (2, "")
    assert done.stderr.splitlines()[-1].startswith("Go on with `truegreen resume ")


def test_a_run_that_gives_up_goes_on_with_a_hint(project, invoke):
    model = project.replay(*writes_tests(), call("coder", "give_up", reason="Unclear."), *writes_code())
    stopped = invoke("run", TASK, "--model", model)
    assert (stopped.exit_code, "--hint" in stopped.stdout) == (3, True), stopped.output
    assert TARGET in invoke("escalations").stdout
    resumed = invoke("resume", "--hint", "Add up the parts.")
    assert (resumed.exit_code, "with the hint: Add up the parts." in resumed.stderr) == (0, True), (
        resumed.output
    )
    assert "Nothing waits" in invoke("escalations").stdout
