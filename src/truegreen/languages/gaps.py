"""The ways in which the sandbox differs from the user's checkout, and which a test could notice."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Gap:
    what: str  # one sentence, such as "The ignored file data/key.pem is not in the copy."
    remedy: str  # the setting or command that closes it
    clues: tuple[str, ...] = ()  # paths or names by which a test or its error points at it; none: any failure
