"""Usage: kill_at.py N ARGUMENT...

Runs truegreen, which gets SIGKILL just before its Nth write to a file, change to a folder or start of a
program. With N = 0 it runs to its end. Prints how many there were, the exit code, and what outlived it.
"""

import ctypes
import itertools
import json
import os
import signal
import sys
import time

PR_SET_CHILD_SUBREAPER = 36
EFFECTS = ("subprocess.Popen", "os.rename", "os.remove", "os.rmdir", "os.mkdir")
GRACE_SECONDS = 60


def doomed(point, tally):
    from truegreen.cli import main

    effects = itertools.count(1)

    def count(event, arguments):
        if event in EFFECTS or (event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)):
            number = next(effects)
            os.pwrite(tally, b"%10d" % number, 0)
            if number == point:
                os.kill(os.getpid(), signal.SIGKILL)

    sys.dont_write_bytecode = True
    sys.addaudithook(count)
    os.dup2(2, 1)
    main()


def orphans():
    """We adopt whatever the run leaves, however it has detached itself. Gives those that do not end."""
    deadline = time.monotonic() + GRACE_SECONDS
    while time.monotonic() < deadline:
        try:
            if os.waitpid(-1, os.WNOHANG) == (0, 0):
                time.sleep(0.01)
        except ChildProcessError:
            return []
    import psutil

    left = psutil.Process().children(recursive=True)
    commands = [process.cmdline() for process in left]
    for process in left:
        process.kill()
    return commands


if __name__ == "__main__":
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    point, tally = int(sys.argv.pop(1)), os.memfd_create("effects")
    if (pid := os.fork()) == 0:
        doomed(point, tally)
    code = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    print(json.dumps({"effects": int(os.pread(tally, 10, 0)), "code": code, "orphans": orphans()}))
