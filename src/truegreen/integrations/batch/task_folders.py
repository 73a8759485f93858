"""Make folders to unpack tasks in. A run that did not end verified keeps its folder, to be resumed."""

from __future__ import annotations

import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from truegreen.workspace.folders import locked, remove


@dataclass
class TaskFolder:
    folder: Path
    keep: bool = False


@contextmanager
def open_task_folder(home: Path, most_kept: int) -> Iterator[TaskFolder]:
    parent = home / "batch"
    parent.mkdir(parents=True, exist_ok=True)
    with ExitStack() as in_use:
        with locked(parent):
            _prune(parent, most_kept)
            made = TaskFolder(Path(tempfile.mkdtemp(prefix="task-", dir=parent)).resolve())
            in_use.enter_context(locked(made.folder))
        try:
            yield made
        finally:
            if not made.keep:
                remove(made.folder)


def _prune(parent: Path, most_kept: int) -> None:
    """Remove all but the newest idle folders, including those that killed workers left."""
    idle = {}
    for folder in parent.glob("task-*"):
        with suppress(BlockingIOError, FileNotFoundError), locked(folder, wait=False):
            idle[folder] = folder.stat().st_mtime
    for folder in sorted(idle, key=idle.__getitem__, reverse=True)[most_kept:]:
        remove(folder)
