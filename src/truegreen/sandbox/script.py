"""Builds the shell script that every back end runs first.

It reports that the sandbox is ready, then waits for a line. So a sandbox that failed is never taken for a
command that failed, and no command starts before it is watched, or after truegreen has died. A file also
keeps variables off the host's process list, and a long argv away from a back end's limits.
"""

from __future__ import annotations

import os
import shlex
from collections.abc import Mapping
from pathlib import Path

from truegreen.errors import UsageError
from truegreen.sandbox.base import Command

READY = b"truegreen: the sandbox is ready\n"
GO = b"\n"
# A container engine carries stdout and stderr separately, and would lose the order of their lines.
GO_MERGED = b"merged\n"
SCRIPT = Path("/run/truegreen/start")
HOME = Path("/home/sandbox")
USER = "sandbox"
SYSTEM_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"


def scrubbed_environment(home: Path = HOME, temporary: Path = Path("/tmp")) -> dict[str, str]:
    """Return the same variables on every machine, so that a verdict does not depend on who asked for it."""
    return {
        "HOME": str(home),
        "TMPDIR": str(temporary),
        "USER": USER,
        "LOGNAME": USER,
        "LANG": "C.UTF-8",
        "TERM": "xterm",  # tests of coloured output fail under "dumb"; programs still see that it is a pipe
    }


def start_script(command: Command, defaults: Mapping[str, str], epilogue: str = "") -> bytes:
    """Write the script. The shell stays the command's parent: as process 1 it reaps orphans and ends them."""
    variables = {**defaults, **command.env}
    exported = {name: value for name, value in variables.items() if name.isascii() and name.isidentifier()}
    # A shell cannot hold a variable such as `npm_config_store-dir`.
    others = [f"{name}={value}" for name, value in variables.items() if name not in exported]
    argv = ["env", *others, *command.argv] if others else command.argv
    search_path = "".join(f"{folder}:" for folder in command.search_path)
    lines = [
        f"echo {shlex.quote(READY.decode().strip())} >&2 && read -r streams || exit",
        '[ -z "$streams" ] || exec 2>&1',
        "(",
        "ulimit -c 0",
        f"cd {shlex.quote(str(command.cwd))} || exit 126",
        "unset OLDPWD",
        *(f"export {name}={shlex.quote(value)}" for name, value in exported.items()),
        f'export PATH={shlex.quote(search_path)}"$PATH"',
        f"exec {shlex.join(argv)}",
        ")",
        "code=$?",
        epilogue,
        'exit "$code"\n',
    ]
    script = os.fsencode("\n".join(lines))
    if b"\0" in script:
        raise UsageError("A command or one of its variables holds a NUL character.", "Remove it.")
    return script
