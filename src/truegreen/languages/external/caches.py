"""Keeps build caches between runs. Only builds may write to one."""

from __future__ import annotations

import fcntl
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from truegreen.languages.external.tools import digest
from truegreen.languages.sandboxed_checkouts import SandboxedCheckouts

KEPT = 12
BUILD_CACHE = Path("/opt/truegreen/build")  # as commands see it


@contextmanager
def build_cache(
    checkouts: SandboxedCheckouts,
    *key: object,
    alone: bool = False,
    shared: bool = False,
    held: bool = False,
    group: str = "builds",
) -> Iterator[Path]:
    """The folder for builds under this key; with `alone`, nobody else uses it meanwhile.

    It belongs to one repository, unless it is `shared`, which is for builds that run no project code.
    One that is `held` for a whole run never makes another wait. Each `group` keeps its own latest folders.
    """
    caches = checkouts.settings.home / "cache" / group
    caches.mkdir(mode=0o700, parents=True, exist_ok=True)
    folder = caches / digest(None if shared else checkouts.root, checkouts.sandbox.name, *key)
    # Two builds that start cold together would both do all the work.
    with _locked(folder, fcntl.LOCK_EX if alone or not (held or folder.exists()) else fcntl.LOCK_SH):
        if not folder.exists():
            _prune(caches)
            folder.mkdir(exist_ok=True)
        os.utime(folder)
        yield folder


@contextmanager
def _locked(folder: Path, mode: int) -> Iterator[None]:
    with folder.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, mode)
        yield


def _prune(caches: Path) -> None:
    with suppress(OSError):
        folders = sorted(filter(Path.is_dir, caches.iterdir()), key=os.path.getmtime, reverse=True)
        for folder in folders[KEPT - 1 :]:
            with suppress(BlockingIOError), _locked(folder, fcntl.LOCK_EX | fcntl.LOCK_NB):
                shutil.rmtree(folder, ignore_errors=True)
