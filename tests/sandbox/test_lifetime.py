"""No process outlives its command, or truegreen."""

import os
import pickle
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.sandboxes import BACK_ENDS, eventually

pytestmark = pytest.mark.parametrize("back_end", BACK_ENDS)

CALLER = """
import pickle, signal, sys
from concurrent.futures import ThreadPoolExecutor
from truegreen.sandbox import interrupt_on_ctrl_c
from truegreen.sandbox.choice import BACK_ENDS

signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job inherits it ignored
name, engine, command = pickle.load(sys.stdin.buffer)
sandbox = BACK_ENDS[name]()
sandbox.engine = engine
"""
ALONE = "sandbox.run(command)"
POOLED = """
with interrupt_on_ctrl_c(sandbox), ThreadPoolExecutor(2) as pool:
    [future.result() for future in [pool.submit(sandbox.run, command) for _ in range(5)]]
"""


@pytest.fixture
def call(bench, sleeper):
    """Starts a program that stands for truegreen, and waits for its sleepers."""
    callers = []
    scratch = bench.folder / "scratch"
    scratch.mkdir()

    def started(source, sleepers):
        command = bench.command("sh", "-c", f"(setsid {sleeper.command} &); {sleeper.command}")
        argv, env = [sys.executable, "-c", CALLER + source], os.environ | {"TMPDIR": str(scratch)}
        callers.append(subprocess.Popen(argv, env=env, stdin=subprocess.PIPE, start_new_session=True))
        with callers[-1].stdin as stdin:
            pickle.dump((bench.sandbox.name, getattr(bench.sandbox, "engine", None), command), stdin)
        eventually(lambda: sleeper.count() == sleepers)
        return callers[-1]

    yield started
    for caller in callers:
        caller.kill()
        caller.wait()
    eventually(lambda: not list(scratch.glob("truegreen-*")))


def test_a_child_in_a_new_session_neither_hangs_the_command_nor_survives(bench, sleeper):
    script = f"(setsid sh -c 'touch up; exec {sleeper.command}' &); until [ -e up ]; do sleep 0.01; done"
    done = bench.shell(script)
    assert (done.exit_code, sleeper.count()) == (0, 0)


def test_stop_ends_everything_and_keeps_the_last_words(bench, sleeper):
    script = f"echo words >&2; (setsid {sleeper.command} &); {sleeper.command}"
    process = bench.sandbox.start(bench.command("sh", "-c", script))
    eventually(lambda: sleeper.count() == 2)
    assert (process.stop().output, sleeper.count()) == ("words\n", 0)


def test_interrupt_ends_waiting_threads_and_refuses_new_commands(bench, sleeper):
    with ThreadPoolExecutor(1) as pool:
        waiting = pool.submit(bench.shell, sleeper.command)
        eventually(sleeper.count)
        bench.sandbox.interrupt()
        assert isinstance(waiting.exception(), KeyboardInterrupt)
    assert sleeper.count() == 0
    with pytest.raises(KeyboardInterrupt):
        bench.sandbox.start(bench.command("touch", "ran"))
    assert not (bench.work / "ran").exists()


@pytest.mark.parametrize(("source", "sleepers"), [(ALONE, 2), (POOLED, 4)], ids=["alone", "pooled"])
def test_ctrl_c(call, sleeper, source, sleepers):
    caller = call(source, sleepers)
    os.killpg(caller.pid, signal.SIGINT)
    assert (caller.wait(100), sleeper.count()) == (-signal.SIGINT, 0)


def test_kill_9(call, sleeper):
    caller = call(POOLED, 4)
    os.killpg(caller.pid, signal.SIGKILL)
    assert caller.wait() == -signal.SIGKILL
    eventually(lambda: sleeper.count() == 0)
