"""Where a batch's tasks are done."""

from __future__ import annotations

from typing import Protocol

from truegreen.integrations.batch.work import Order, Outcome


class Pool(Protocol):
    @property
    def shares_disk(self) -> bool: ...

    def capacity(self) -> int:
        """How many orders it should hold now."""
        ...

    def submit(self, order: Order) -> None:
        """An order that uses a model is started once at most."""
        ...

    def recover(self, token: str) -> bool:
        """Take over an order that an earlier client submitted, if the pool still has it."""
        ...

    def collect(self, seconds: float) -> dict[str, Outcome]:
        """The orders that have ended, by token, after waiting this long at most for one."""
        ...

    def forget(self, token: str) -> None:
        """The order's outcome is safely on disk."""
        ...

    def close(self) -> dict[str, Outcome]:
        """Gives the outcomes of the orders that closing ended."""
        ...
