"""Coverage of the Python processes that tests start, through a start-up hook on their import path."""

from __future__ import annotations

import builtins
import os
import sys
from collections.abc import Sequence
from importlib.machinery import PathFinder
from importlib.util import module_from_spec
from typing import TYPE_CHECKING

from .bytecode import Bytecode
from .hits import Relay
from .markers import HITS
from .places import Places

if TYPE_CHECKING:
    from .worker import Worker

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
        package=__package__,
        inside=os.path.dirname(__file__),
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


def start(folder: str, root: str, cover: Sequence[str], calls: bool) -> None:
    """Runs in the new process, and then gives way to the hook that it hides."""
    sys.path[:] = [entry for entry in sys.path if entry != folder]
    setattr(builtins, HITS, Relay(f"{folder}/hits"))
    bytecode = Bytecode(Places(root, root, ()), None)
    bytecode.cover, bytecode.mark_calls = cover, calls
    bytecode.install()
    hidden = PathFinder.find_spec("sitecustomize")
    if hidden and hidden.loader:
        hidden.loader.exec_module(module_from_spec(hidden))
