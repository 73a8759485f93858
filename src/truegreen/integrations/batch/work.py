"""Do one task in this process, and define what a worker is sent and what it sends back."""

from __future__ import annotations

import os
import socket
import time
from contextlib import closing
from dataclasses import dataclass, field
from enum import Enum, auto
from pathlib import Path

from truegreen.api.launch import repository_of
from truegreen.api.running import run
from truegreen.api.verifying import verify
from truegreen.errors import TruegreenError
from truegreen.integrations.batch.task_archive import TaskArchive
from truegreen.integrations.batch.task_folders import open_task_folder
from truegreen.integrations.batch.tasks import Task
from truegreen.loop.state import restore
from truegreen.record.escalations import Escalation, read_escalations
from truegreen.record.events import Event, Finished, Replied, Started
from truegreen.record.receipt import Receipt, Verdict
from truegreen.record.runs import Run, find_run
from truegreen.settings import Settings, load_settings
from truegreen.workspace import Repository, Store, Tree


@dataclass(frozen=True)
class Order:
    token: str  # names this try of the task
    task: Task
    archive: TaskArchive | None = None  # without one, the task is done in its own repository


class Fate(Enum):
    DONE = auto()  # with a receipt or an error
    INTERRUPTED = auto()
    LOST = auto()  # its process died, so nobody knows what it spent


@dataclass
class Outcome:
    fate: Fate = Fate.DONE
    receipt: Receipt | None = None
    error: str = ""
    run_id: str | None = None
    cost_usd: float = 0.0  # of the replies that have a price
    unpriced: bool = False
    escalation: Escalation | None = None
    patch: bytes = b""
    worker: str = field(default_factory=lambda: f"{socket.gethostname()}:{os.getpid()}")
    seconds: float = 0.0

    def notice(self, event: Event) -> None:
        if isinstance(event, Started):
            self.run_id = event.run_id
        elif isinstance(event, Replied):
            self.cost_usd += event.usage.cost_usd or 0
            self.unpriced |= event.usage.cost_usd is None


def perform(order: Order) -> Outcome:
    """Do a task. Never raise, since the batch must learn what it cost however it ends."""
    outcome, began = Outcome(), time.monotonic()
    try:
        if order.archive:
            _perform_unpacked(order.task, order.archive, outcome)
        else:
            _perform(order.task, outcome)
    except KeyboardInterrupt:
        outcome.fate = Fate.INTERRUPTED
    except (TruegreenError, OSError) as error:
        outcome.error = str(error)
    except Exception as error:
        outcome.error = f"truegreen failed unexpectedly: {type(error).__name__}: {error}"
    outcome.seconds = time.monotonic() - began
    return outcome


def users_settings(task: Task, folder: Path) -> Settings:
    """Load the settings without the repository's own, so that nothing is refused or asked."""
    return load_settings(folder, "", task.settings, purpose="records")


def _perform_unpacked(task: Task, archive: TaskArchive, outcome: Outcome) -> None:
    settings = users_settings(task, Path(os.devnull))
    with open_task_folder(settings.home, settings.keep_workspaces) as unpacked:
        try:
            _perform(archive.unpack(task, unpacked.folder), outcome)
        finally:
            unpacked.keep = outcome.escalation is not None
            outcome.receipt = outcome.receipt and archive.with_real_commits(outcome.receipt)


def _perform(task: Task, outcome: Outcome) -> None:
    if not task.uses_model:
        asked = task.model_dump(include={"base", "head", "tests", "refactor", "held_out", "second", "accept"})
        outcome.receipt = verify(task.repo, **asked, **task.settings)
        return
    home = users_settings(task, Repository.discover(Path(task.repo)).root).home
    asked = task.model_dump(include={"repo", "tests", "refactor"})
    try:
        receipt = run(task.task, **asked, on_event=outcome.notice, **task.settings)
        outcome.patch = _patch(find_run(home, receipt.run_id, Path(task.repo)))
        outcome.receipt = receipt
    finally:
        if outcome.run_id and not (outcome.receipt and outcome.receipt.verdict is Verdict.VERIFIED):
            own = (found for found in reversed(read_escalations(home)) if found.run_id == outcome.run_id)
            outcome.escalation = next(own, None)


def _patch(finished: Run) -> bytes:
    with finished.locked():
        ending, state = finished.ending, restore(finished.events)
        assert isinstance(ending, Finished) and state
        if not finished.store.is_dir():  # pruned just now by another run
            return ending.diff.encode()
        with closing(Store(finished.store, repository_of(finished))) as store:
            return store.patch(state.start, Tree(ending.receipt.head_tree))
