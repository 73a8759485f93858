"""Where project code runs: a tree, checked out at the repository's own path, in the sandbox."""

from __future__ import annotations

import shutil
import tempfile
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from truegreen.concurrency import cores
from truegreen.languages import finding_gaps
from truegreen.languages.base import Toolchain
from truegreen.languages.gaps import Gap
from truegreen.sandbox import Command, Limits, Mount, Sandbox
from truegreen.settings import Settings
from truegreen.workspace import Copy, Store, Tree


@dataclass
class Lab:
    store: Store
    sandbox: Sandbox
    settings: Settings
    directory: Path  # scratch space, removed on close
    installed: list[Mount] = field(default_factory=list)  # what the set-up step made
    environment_gaps: list[Gap] = field(default_factory=list)  # where the dependencies are not as declared
    held: ExitStack = field(default_factory=ExitStack)  # locks that last until it is closed
    opened: int = field(default_factory=time.time_ns)
    _gaps: dict[Tree, list[Gap]] = field(default_factory=dict)
    _idle: list[Copy] = field(default_factory=list)
    _lock: threading.Lock = field(default_factory=threading.Lock)

    @property
    def root(self) -> Path:
        return self.store.repository.root

    @property
    def limits(self) -> Limits:
        settings = self.settings
        return Limits(settings.suite_timeout, settings.memory_mb, settings.processes, settings.disk_mb)

    @property
    def width(self) -> int:
        """How many runs may go at once. On the host's network, two would meet at the same ports."""
        return 1 if self.settings.network or self.sandbox.name == "none" else cores()

    def on_host(self, path: str) -> Path:
        """Where an installed file or folder of the repository really is: the set-up step's, or the user's."""
        return next(
            (mount.source for mount in self.installed if mount.target == self.root / path), self.root / path
        )

    def gaps(self, tree: Tree) -> list[Gap]:
        """How a run of this tree differs from one in the user's checkout."""
        store, settings = self.store, self.settings
        if tree not in self._gaps:
            self._gaps[tree] = [
                *finding_gaps.hidden_files(store, tree),
                *finding_gaps.omitted_files(store, settings, tree, store.omissions()),
                *finding_gaps.lfs_pointers(store, tree),
                *finding_gaps.dropped_variables(store, settings, tree),
            ]
        return [*self.environment_gaps, *self._gaps[tree]]

    def new_folder(self, name: str) -> Path:
        self.directory.mkdir(parents=True, exist_ok=True)
        return Path(tempfile.mkdtemp(prefix=f"{name}-", dir=self.directory))

    @contextmanager
    def checkout(self, tree: Tree) -> Iterator[Copy]:
        """A copy that holds exactly this tree, and that nobody else uses meanwhile."""
        with self._lock:
            copy = self._idle.pop() if self._idle else Copy(self.store, self.new_folder("copy"))
        copy.reset(tree)
        try:
            yield copy
        finally:
            with self._lock:
                self._idle.append(copy)

    def command(
        self,
        copy: Copy,
        toolchain: Toolchain,
        argv: Sequence[str],
        *,
        folder: str = "",
        read_only: Sequence[str] = (),
        mounts: Sequence[Mount] = (),
        env: Mapping[str, str] | None = None,
    ) -> Command:
        """A command in a folder of the copy, under the user's limits."""
        settings = self.settings
        passed = {name: value for name in settings.pass_env if (value := settings.variable(name))}
        # The copy covers what lies under the root, so mounts there must come after it.
        given = [*(Mount(path, path) for path in settings.mounts), *toolchain.mounts]
        within = [mount for mount in given if mount.target.is_relative_to(self.root)]
        around = [mount for mount in given if mount not in within]
        return Command(
            argv=argv,
            cwd=self.root / folder,
            mounts=[*around, *copy.mounts(read_only), *within, *copy.reserve(self.installed), *mounts],
            hidden=[*copy.secrets(), settings.home],
            env={**toolchain.env, **passed, **(env or {})},
            search_path=toolchain.search_path,
            network=settings.network,
            limits=self.limits,
            image=settings.image or toolchain.image,
        )

    def close(self) -> None:
        self.held.close()
        shutil.rmtree(self.directory, ignore_errors=True)
