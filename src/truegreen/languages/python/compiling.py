"""Compiles modules ahead for the workers: into a checkpoint's memory, and into a cache on disk."""

from __future__ import annotations

import itertools
import threading
import time
from collections.abc import Callable, Collection, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from typing import Any

from truegreen.errors import SetupError
from truegreen.in_sandbox.runner.bytecode import ASSERTS, CALLS, LINES
from truegreen.languages.python.checkpoints import Checkpoint
from truegreen.languages.python.connection import Lost
from truegreen.languages.python.records import Done, Exited, Miss
from truegreen.languages.python.sandbox_config import SandboxConfig
from truegreen.workspace import Tree

WORTH_STORING_SECONDS = 0.3  # about the cost of starting a server to store them
WORTH_STORING_MODULES = 60  # however quick the machine, as when pytest itself has no bytecode
WORTH_STORING_ASSERTS = 200
FEW_FILES = 2000  # in a larger project, one more copy costs more than it saves
STORE_SECONDS = 120
LOOK_SECONDS = 0.05
MAX_STORED = 20_000


class Compiling:
    def __init__(self, sandbox_config: SandboxConfig) -> None:
        self._sandbox_config = sandbox_config
        self._trees = sandbox_config.checkouts.store.trees
        self._lock = threading.Lock()
        self._missed: dict[tuple[str, str], str] = {}  # the project's blobs, by path and treatment
        self._unstored: dict[tuple[str, str], float] = {}
        self._offered: set[tuple[str, str]] = set()
        self._closing = threading.Event()
        self._background = ThreadPoolExecutor(1, "bytecode")

    def ahead(self, is_rewritten: Callable[[str], bool]) -> None:
        """Fill an empty cache, or each of a verdict's runs would rewrite the asserts of the same test files.

        This starts with the last file, so that it meets the first runs halfway.
        """
        sandbox_config, store = self._sandbox_config, self._sandbox_config.checkouts.store
        if (
            not sandbox_config.project.trees
            or sandbox_config.checkouts.width == 1
            or any(sandbox_config.bytecode.iterdir())
        ):
            return
        tree = sandbox_config.project.trees[-1]
        files = store.files(tree)
        if len(files) >= FEW_FILES:
            return
        tests = [path for path in files if is_rewritten(path)]
        counts = ((store.read(tree, path) or b"").count(b" assert ") for path in tests)
        if any(total >= WORTH_STORING_ASSERTS for total in itertools.accumulate(counts)):
            wanted = [(path, ASSERTS) for path in reversed(tests)]
            self._offered.update(wanted)
            self._background.submit(self._store, wanted, self._closing.is_set)

    def note(self, misses: Iterable[Miss], tree: Tree) -> None:
        with self._lock:
            for path, treatment, seconds in misses:
                if LINES in treatment:
                    continue
                if blob := self._blob(tree, path):
                    self._missed[path, treatment] = blob
                if (path, treatment) not in self._offered and self._lasts(path, blob):
                    self._unstored[path, treatment] = seconds
            is_slow = sum(self._unstored.values()) > WORTH_STORING_SECONDS
            if (
                is_slow or len(self._unstored) >= WORTH_STORING_MODULES
            ) and self._sandbox_config.project.trees:
                self._background.submit(self._store, list(self._unstored))
                self._offered.update(self._unstored)
                self._unstored = {}

    def orders(self, checkpoint: Checkpoint, mark_calls: bool, files: Collection[str]) -> dict[str, Any]:
        """List what to compile before the fork: what a worker compiled, and has not changed since.

        `files` are the test files that will run; none means all.
        """
        forget, checkpoint.stale = checkpoint.stale, False
        if forget:
            checkpoint.compiled = {
                k: v for k, v in checkpoint.compiled.items() if self._blob(checkpoint.tree, k[0])
            }
        with self._lock:
            new = [(key, blob) for key, blob in self._missed.items() if checkpoint.compiled.get(key) != blob]
        wanted = {
            (path, treatment): blob
            for (path, treatment), blob in new
            if _is_needed(path, treatment, mark_calls, files) and self._blob(checkpoint.tree, path) == blob
        }
        checkpoint.compiled |= wanted
        return {"compile": list(wanted), "forget": forget}

    def close(self) -> None:
        """Wait for the modules that runs were seen to need, but cancel those that were only guessed."""
        self._closing.set()
        self._background.shutdown()

    def _lasts(self, path: str, blob: str | None) -> bool:
        """Cache only libraries and the user's files, as no worker may read a held-out test there."""
        trees = self._sandbox_config.project.trees
        return path.startswith("/") or (bool(trees and blob) and self._blob(trees[-1], path) == blob)

    def _blob(self, tree: Tree, path: str) -> str | None:
        entry = None if path.startswith("/") else self._trees.file(tree, path)
        return entry.id if entry else None

    def _store(self, wanted: list[tuple[str, str]], unwanted: Callable[[], bool] = lambda: False) -> None:
        """Write modules to the cache. A failure costs only time, and is ignored."""
        sandbox_config = self._sandbox_config
        with (
            suppress(OSError, SetupError, Lost),
            sandbox_config.checkouts.checkout(sandbox_config.project.trees[-1]) as copy,
        ):
            if len(stored := list(sandbox_config.bytecode.iterdir())) > MAX_STORED:
                for path in stored:
                    path.unlink()
            with closing(sandbox_config.start_compiler(copy)) as connection:
                deadline = time.monotonic() + STORE_SECONDS
                connection.send({"root": str(sandbox_config.checkouts.root), "folders": [], "warm": False})
                connection.receive(deadline)
                connection.send({"store": wanted})
                while time.monotonic() < deadline and not unwanted():
                    if isinstance(connection.receive(time.monotonic() + LOOK_SECONDS), Done | Exited):
                        break


def _is_needed(path: str, treatment: str, mark_calls: bool, files: Collection[str]) -> bool:
    if ASSERTS in treatment:
        return not files or path in files or path.endswith("conftest.py")
    return mark_calls == (CALLS in treatment)
