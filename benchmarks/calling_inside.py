"""Runs in the sandbox for `benchmarks.calling`: one job on stdin, one line of answers a program on stdout."""

import contextlib
import hashlib
import json
import os
import re
import resource
import signal
import sys
import warnings

MEMORY_BYTES = 1 << 30
MAX_ANSWER = 120
# A program that hangs once mostly hangs again, and waiting for each hang would be most of the work.
PATIENT_HANGS, HASTY_SHARE, MAX_HANGS_IN_A_ROW = 2, 0.1, 15
PROGRAM_CPU_SECONDS, PROGRAM_WALL_SECONDS = 20, 600


class Hang(BaseException):
    pass


def interrupt(*_):
    raise Hang


def shown(value):
    text = re.sub(r" at 0x[0-9a-f]+", "", repr(value))
    return text if len(text) <= MAX_ANSWER else text[:80] + hashlib.sha1(text.encode()).hexdigest()


def answer(code, names, seconds):
    # CPU time, so that a busy machine gives the same answers. The timer repeats, for a bare `except`.
    try:
        try:
            signal.setitimer(signal.ITIMER_PROF, seconds, 0.05)
            return shown(eval(code, names))
        finally:
            signal.setitimer(signal.ITIMER_PROF, 0)
    except Hang:
        return "!hangs"
    except BaseException as error:
        return f"!{type(error).__name__}"


def answers(program, calls, given, job):
    names = {"__name__": "solution"}
    if answer(compiled(program, "exec"), names, 1 + job["seconds"]).startswith("!"):
        return
    names.update(given)
    hangs = in_a_row = 0
    for call in calls:
        found = answer(call, names, job["seconds"] * (1 if hangs < PATIENT_HANGS else HASTY_SHARE))
        yield found
        hangs += found == "!hangs"
        in_a_row = in_a_row + 1 if found == "!hangs" else 0
        if in_a_row == MAX_HANGS_IN_A_ROW or (job["stop_at_failure"] and found.startswith("!")):
            return


def compiled(source, *modes):
    for mode in modes:
        with contextlib.suppress(SyntaxError, ValueError, MemoryError, RecursionError):
            return compile(source, "<string>", mode)
    return "raise SyntaxError"  # which it does, as it is no expression


def play(program, calls, given, job, pipe):
    nothing = os.open(os.devnull, os.O_RDWR)
    for descriptor in range(3):
        os.dup2(nothing, descriptor)
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY_BYTES, MEMORY_BYTES))
    resource.setrlimit(resource.RLIMIT_CPU, (PROGRAM_CPU_SECONDS, PROGRAM_CPU_SECONDS))
    signal.alarm(PROGRAM_WALL_SECONDS)
    signal.signal(signal.SIGPROF, interrupt)
    for found in answers(program, calls, given, job):
        os.write(pipe, json.dumps(found).encode() + b"\n")


def in_own_process(program, calls, given, job):
    with os.fdopen(os.memfd_create("answers")) as file:
        if not (child := os.fork()):
            try:
                play(program, calls, given, job, file.fileno())
            finally:
                os._exit(0)
        os.waitpid(child, 0)
        file.seek(0)
        found = [json.loads(line) for line in file if line.endswith("\n")]
    return found + ["!missing"] * (len(calls) - len(found))


def main():
    warnings.simplefilter("ignore")
    job = json.load(sys.stdin)
    setup = {}
    exec(job["setup"], setup)
    given = {name: setup[name] for name in setup.get("__all__", ())}
    calls = [compiled(call, "eval", "exec") for call in job["calls"]]
    for program in job["programs"]:
        print(json.dumps(in_own_process(program, calls, given, job)), flush=True)


if __name__ == "__main__":
    import collections  # noqa: F401  (loaded once here, not in every program's process)
    import typing  # noqa: F401

    main()
