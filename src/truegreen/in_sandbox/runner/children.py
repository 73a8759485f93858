"""Measures coverage in Python processes that tests start, through a start-up hook on their import path."""

from __future__ import annotations

import builtins
import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from importlib.machinery import PathFinder
from importlib.util import module_from_spec
from io import FileIO
from typing import TYPE_CHECKING, Any

from .bytecode import Bytecode
from .hits import Relay
from .markers import HITS
from .places import Places

if TYPE_CHECKING:
    from .worker import Worker

ADDED = "/."  # ends the hook's folder in a `PYTHONPATH` that the child is to see as the test gave it
HOOK = """\
import sys
if sys.version_info[:2] == {version}:
    sys.modules[{package!r}] = type(sys)({package!r})
    sys.modules[{package!r}].__path__ = [{inside!r}]
    __import__({module!r}, fromlist=["start"]).start({folder!r}, {root!r}, {cover!r}, {calls!r})
"""


def follow(worker: Worker) -> None:
    import tempfile

    folder = tempfile.mkdtemp()
    hook = HOOK.format(
        version=tuple(sys.version_info[:2]),
        package=__name__.partition(".")[0],
        inside=os.path.dirname(os.path.dirname(__file__)),
        module=__name__,
        folder=folder,
        root=worker.places.root,
        cover=list(worker.bytecode.cover),
        calls=worker.bytecode.mark_calls,
    )
    with open(f"{folder}/sitecustomize.py", "w", encoding="utf-8") as file:
        file.write(hook)
    worker.hits.follow_children(f"{folder}/hits")
    os.environ["PYTHONPATH"] = os.pathsep.join([folder, os.environ["PYTHONPATH"]])
    _follow_other_environments(folder)


def _follow_other_environments(folder: str) -> None:
    """Add the hook for a Python child whose `PYTHONPATH` a test has dropped or replaced."""
    import subprocess

    popen: Any = subprocess.Popen
    original = popen._execute_child

    def execute_child(process: Any, args: Any, executable: Any, *rest: Any, **more: Any) -> Any:
        # After the executable come preexec_fn, close_fds, pass_fds, cwd and env.
        with suppress(Exception):
            env = {os.fsdecode(k): v for k, v in (os.environ if rest[4] is None else rest[4]).items()}
            given = [os.fsdecode(env["PYTHONPATH"])] if "PYTHONPATH" in env else []
            program = executable or (args if isinstance(args, (str, bytes, os.PathLike)) else args[0])
            if not any(folder in path for path in given) and is_python(os.fsdecode(program)):
                env["PYTHONPATH"] = os.pathsep.join([folder + ADDED, *given])
                rest = (*rest[:4], env, *rest[5:])
        return original(process, args, executable, *rest, **more)

    popen._execute_child = execute_child


def is_python(program: str) -> bool:
    """Whether a program is an interpreter, or a script for one."""
    if os.path.basename(program).startswith("python") or program.endswith(".py"):
        return True
    with suppress(OSError), FileIO(program) as file:
        first = file.read(200).partition(b"\n")[0]
        return first.startswith(b"#!") and b"python" in first
    return False


def start(folder: str, root: str, cover: Sequence[str], calls: bool) -> None:
    """Start measuring in the new process, then run any `sitecustomize` that our hook shadows."""
    sys.path[:] = [entry for entry in sys.path if entry != folder]
    first, separator, given = os.environ.get("PYTHONPATH", "").partition(os.pathsep)
    if first == folder + ADDED:
        del os.environ["PYTHONPATH"]
        os.environ.update({"PYTHONPATH": given} if separator else {})
    setattr(builtins, HITS, Relay(f"{folder}/hits"))
    bytecode = Bytecode(Places(root, root, ()), None)
    bytecode.cover, bytecode.mark_calls = cover, calls
    bytecode.install()
    bytecode.follow_recompiling()
    script = os.path.realpath(sys.argv[0])
    if script.startswith(root) and script[len(root) :] in cover:
        from .script_tracing import trace_script

        with suppress(SyntaxError, ValueError):
            trace_script(script, script[len(root) :])
    hidden = PathFinder.find_spec("sitecustomize")
    if hidden and hidden.loader:
        hidden.loader.exec_module(module_from_spec(hidden))
