"""Records a path of the user's checkout that a private copy lacks, and the reason."""

from __future__ import annotations

from enum import Enum, auto
from typing import NamedTuple


class Reason(Enum):
    SECRET = auto()
    IGNORED = auto()
    TOO_LARGE = auto()
    UNREADABLE = auto()
    NESTED_REPOSITORY = auto()
    SUBMODULE = auto()  # not initialised, or without the commit
    OUTDATED = auto()  # built from another version of the source


class Omission(NamedTuple):
    path: str
    reason: Reason
