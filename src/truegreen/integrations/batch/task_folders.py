"""The folders in which parcels are unpacked. A run that did not end verified keeps its own, to be resumed."""

from __future__ import annotations

import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from truegreen.workspace.folders import locked, remove


@dataclass
class Site:
    folder: Path
    keep: bool = False


@contextmanager
def open_site(home: Path, most_kept: int) -> Iterator[Site]:
    sites = home / "batch"
    sites.mkdir(parents=True, exist_ok=True)
    with ExitStack() as in_use:
        with locked(sites):
            _prune(sites, most_kept)
            site = Site(Path(tempfile.mkdtemp(prefix="task-", dir=sites)).resolve())
            in_use.enter_context(locked(site.folder))
        try:
            yield site
        finally:
            if not site.keep:
                remove(site.folder)


def _prune(sites: Path, most_kept: int) -> None:
    """Also bounds what killed workers leave."""
    idle = {}
    for folder in sites.glob("task-*"):
        with suppress(BlockingIOError, FileNotFoundError), locked(folder, wait=False):
            idle[folder] = folder.stat().st_mtime
    for folder in sorted(idle, key=idle.__getitem__, reverse=True)[most_kept:]:
        remove(folder)
