"""Hands tasks to a pool within the cost cap, and records each one's result exactly once."""

from __future__ import annotations

from collections import Counter, deque
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from truegreen.errors import TruegreenError
from truegreen.integrations.batch.pool import Pool
from truegreen.integrations.batch.results import Result, Results
from truegreen.integrations.batch.task_archive import TaskArchive
from truegreen.integrations.batch.tasks import Task
from truegreen.integrations.batch.work import Fate, Order, Outcome, users_settings
from truegreen.record.receipt import StopReason

MAX_TRIES = 3  # a task that keeps killing its worker is reported as an error
_TICK_SECONDS = 0.5
_ROUNDING_USD = 1e-9


@dataclass(frozen=True)
class Load:
    under_way: int
    capacity: int
    spent: float


class Watcher(Protocol):
    def finished(self, result: Result) -> None: ...

    def update(self, load: Load) -> None: ...


@dataclass(frozen=True)
class _Try:
    task: Task
    reduced: bool  # the cap allowed it less than its own limit


class Dispatcher:
    def __init__(self, pool: Pool, results: Results, cap: float, watcher: Watcher) -> None:
        self._watcher = watcher
        self._under_way: dict[str, _Try] = {}
        self._limits: dict[str, float] = {}
        self._pool = pool
        self._results = results
        self._ledger = results.ledger
        self._cap = cap
        self._cap_reached = False
        self._paid: deque[Task] = deque()
        self._free: deque[Task] = deque()
        self._losses: Counter[str] = Counter()

    def run(self, tasks: Sequence[Task]) -> None:
        """Work until each task has a result or the cap is reached, and then close the pool."""
        try:
            self._take_over(tasks)
            while self._under_way or self._free or (self._paid and not self._cap_reached):
                self._fill()
                for token, outcome in self._pool.collect(_TICK_SECONDS).items():
                    self._receive(token, outcome)
                    self._pool.forget(token)
        finally:
            for token, outcome in self._pool.close().items():
                if token in self._under_way:
                    self._receive(token, outcome)

    def _take_over(self, tasks: Sequence[Task]) -> None:
        last_tries = self._ledger.last_tries()
        for task in tasks:
            last = last_tries.get((task.id, task.digest))
            recovered = last and self._pool.recover(last.token)
            if task.id in self._results.by_id:
                if last and recovered:
                    self._pool.forget(last.token)
            elif last and recovered:
                self._under_way[last.token] = _Try(task, last.usd < self._limit(task))
            else:
                self._queue(task).append(task)

    def _queue(self, task: Task) -> deque[Task]:
        return self._paid if task.uses_model else self._free

    def _fill(self) -> None:
        capacity = self._pool.capacity()
        while len(self._under_way) < capacity:
            if allowance := self._allowance():
                self._send(self._paid.popleft(), allowance)
            elif self._free:
                self._send(self._free.popleft(), 0)
            else:
                break
        self._watcher.update(Load(len(self._under_way), capacity, self._ledger.spent))

    def _allowance(self) -> float:
        """Return what the next run may spend: its limit, the rest of the cap once no run is going, or 0."""
        if not self._paid or self._cap_reached:
            return 0
        limit, left = self._limit(self._paid[0]), self._cap - self._ledger.total
        if left + _ROUNDING_USD >= limit:
            return limit
        if any(sent.task.uses_model for sent in self._under_way.values()):
            return 0
        self._cap_reached = left <= _ROUNDING_USD
        return 0 if self._cap_reached else left

    def _send(self, task: Task, allowance: float) -> None:
        in_place = self._pool.shares_disk and not (task.uses_model and task.base)
        try:
            archive = None if in_place else TaskArchive.of(task)
        except (TruegreenError, OSError) as error:
            self._watcher.finished(self._results.add(task, Outcome(error=str(error))))
            return
        token = self._ledger.reserve(task.id, task.digest, allowance)
        self._under_way[token] = _Try(task, allowance < self._limit(task))
        settings = task.settings | ({"max_cost": allowance} if task.uses_model else {})
        self._pool.submit(Order(token, task.model_copy(update={"settings": settings}), archive))

    def _receive(self, token: str, outcome: Outcome) -> None:
        sent = self._under_way.pop(token)
        task = sent.task
        if outcome.fate is not Fate.LOST:
            self._ledger.settle(token, outcome.cost_usd)
        if outcome.fate is not Fate.DONE:
            self._losses[task.id] += 1
            if self._losses[task.id] < MAX_TRIES:
                self._queue(task).appendleft(task)
                return
            outcome.error = f"Its worker died {MAX_TRIES} times."
        if sent.reduced and outcome.receipt and outcome.receipt.stop_reason is StopReason.MAX_COST:
            self._cap_reached = True
            if not outcome.cost_usd:
                return  # it never began, and a higher cap will start it
        self._watcher.finished(self._results.add(task, outcome))

    def _limit(self, task: Task) -> float:
        if task.uses_model and task.id not in self._limits:
            self._limits[task.id] = users_settings(task, Path(task.repo)).max_cost
        return self._limits.get(task.id, 0)
