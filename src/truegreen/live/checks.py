"""Defines the decorator that makes a function a check."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import overload

from truegreen.live.probes import Probes

Body = Callable[[Probes], object]


@dataclass(frozen=True)
class Check:
    body: Body
    needs: tuple[Check | str, ...]

    def __call__(self, probe: Probes) -> object:
        return self.body(probe)

    @property
    def file(self) -> str:
        return self.body.__module__.rpartition(".")[2]

    @property
    def name(self) -> str:
        return f"{self.file}.{self.body.__name__}"


@overload
def check(body: Body, /) -> Check: ...
@overload
def check(*, needs: Check | str | Sequence[Check | str]) -> Callable[[Body], Check]: ...
def check(
    body: Body | None = None, /, *, needs: Check | str | Sequence[Check | str] = ()
) -> Check | Callable[[Body], Check]:
    """Mark a function as a check.

    `needs` names what must pass first: checks of this file, or "file.check" for one of another.
    """
    needed = (needs,) if isinstance(needs, Check | str) else tuple(needs)
    return Check(body, needed) if body else lambda later: Check(later, needed)
