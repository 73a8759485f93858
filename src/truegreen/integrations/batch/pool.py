"""Define the interface of the local and cluster pools that do a batch's tasks."""

from __future__ import annotations

from typing import Protocol

from truegreen.integrations.batch.work import Order, Outcome


class Pool(Protocol):
    @property
    def shares_disk(self) -> bool: ...

    def capacity(self) -> int:
        """Return how many orders the pool should hold now."""
        ...

    def submit(self, order: Order) -> None:
        """Start an order. One that uses a model is started once at most."""
        ...

    def recover(self, token: str) -> bool:
        """Take over an order that an earlier client submitted, if the pool still has it."""
        ...

    def collect(self, seconds: float) -> dict[str, Outcome]:
        """Wait at most this long for an order to end, and return the ended ones by token."""
        ...

    def forget(self, token: str) -> None:
        """Drop an order whose outcome is safely on disk."""
        ...

    def close(self) -> dict[str, Outcome]:
        """Shut down, and return the outcomes of the orders that this ended."""
        ...
