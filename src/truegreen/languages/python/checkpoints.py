"""Defines the stages of pytest's start at which a server waits to be forked, and when one is stale."""

from __future__ import annotations

import posixpath
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from truegreen.languages.paths import below, within
from truegreen.languages.python.detection import is_configuration
from truegreen.workspace import Change, Tree, is_secret

_FOUND_AT_START = ("sitecustomize", "usercustomize", "setup")


class Stage(StrEnum):
    BARE = "bare"  # the interpreter has started
    IMPORTED = "imported"  # so has pytest, which has read nothing yet
    LOADED = "loaded"  # pytest has read its configuration and loaded its plugins
    PRELOADED = "preloaded"  # the libraries that earlier runs imported are loaded
    CONFIGURED = "configured"  # the first conftest files have run
    COLLECTED = "collected"  # the tests are imported; only mutants start here


@dataclass(frozen=True)
class Step:
    """A stage, with the options that affect a process on its way there."""

    stage: Stage
    preload: tuple[str, ...] = ()
    mark_calls: bool = False
    select: tuple[str, ...] = ()

    @property
    def job(self) -> dict[str, Any]:
        return {
            "until": self.stage,
            "preload": self.preload,
            "mark_calls": self.mark_calls,
            "select": self.select,
        }


@dataclass
class Checkpoint:
    step: Step
    token: str | None  # with which its parent confirms that it has left
    tree: Tree  # the last one for which it is known to hold
    read: frozenset[str]  # the project's files that it has opened
    modules: frozenset[str]  # the top-level names that it has imported
    compiled: dict[tuple[str, str], str] = field(default_factory=dict)  # blobs, by path and treatment
    swappable: frozenset[tuple[str, int]] = frozenset()  # functions, by file and first line
    stale: bool = False  # it may hold the bytecode of a file that is gone, such as a held-out test

    def stands_for(self, step: Step) -> bool:
        """Whether this can serve as that step. Markers do not matter before any project module is loaded."""
        if step.stage is Stage.CONFIGURED and not any(path.endswith(".py") for path in self.read):
            return self.step.stage is Stage.CONFIGURED
        return self.step == step

    def survives(self, changes: Sequence[Change], folders: Sequence[str]) -> bool:
        """Whether a new process would come to the same state after these changes."""
        for change in changes:
            if change.path in self.read:
                return False
            if change.before != change.after and self._would_notice(change.path, folders):
                return False
        return True

    def _would_notice(self, path: str, folders: Sequence[str]) -> bool:
        """Whether a new process would notice that this file was added or removed."""
        if self.step.stage in (Stage.CONFIGURED, Stage.COLLECTED) or is_secret(path):
            return True  # the project's code may have listed folders; secrets are hidden as a sandbox starts
        steers = is_configuration(path) or path.endswith("/entry_points.txt")
        if steers and self.step.stage not in (Stage.BARE, Stage.IMPORTED):
            return True
        tops = (below(folder, path).partition("/")[0] for folder in folders if within(folder, path))
        names = {posixpath.splitext(top)[0] for top in tops}
        return path.endswith(".py") and not (
            self.modules.isdisjoint(names) and names.isdisjoint(_FOUND_AT_START)
        )
