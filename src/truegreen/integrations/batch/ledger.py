"""Track what a batch has spent or reserved, over all its starts.

A try is charged its whole allowance before it is sent, and what it really cost when that is known. So no
crash can hide spending from the cap.
"""

from __future__ import annotations

import secrets
from pathlib import Path

from pydantic import BaseModel

from truegreen.record.lines import append_line, read_lines


class Charge(BaseModel, frozen=True):
    token: str
    task: str
    digest: str
    usd: float
    settled: bool = False


class Ledger:
    def __init__(self, path: Path) -> None:
        self._path = path
        charges = map(Charge.model_validate, read_lines(path))
        self._charges = {charge.token: charge for charge in charges}

    @property
    def total(self) -> float:
        return self.spent + self.reserved

    @property
    def spent(self) -> float:
        return sum(charge.usd for charge in self._charges.values() if charge.settled)

    @property
    def reserved(self) -> float:
        """Return the allowances of tries that are under way, or were lost."""
        return sum(charge.usd for charge in self._charges.values() if not charge.settled)

    def last_tries(self) -> dict[tuple[str, str], Charge]:
        """Return each task's last try, by the task's id and digest."""
        return {(charge.task, charge.digest): charge for charge in self._charges.values()}

    def reserve(self, task: str, digest: str, usd: float) -> str:
        """Charge a new try its whole allowance, and return its token."""
        charge = Charge(token=secrets.token_hex(8), task=task, digest=digest, usd=usd)
        self._write(charge)
        return charge.token

    def settle(self, token: str, usd: float) -> None:
        self._write(self._charges[token].model_copy(update={"usd": usd, "settled": True}))

    def _write(self, charge: Charge) -> None:
        append_line(self._path, charge.model_dump(), durable=charge.usd > 0)
        self._charges[charge.token] = charge
