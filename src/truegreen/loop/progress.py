"""Tracks whether attempts make progress, and chooses what to try when they do not."""

from __future__ import annotations

from collections.abc import Sequence
from enum import StrEnum

from pydantic import BaseModel

from truegreen.settings import Rigor, Settings
from truegreen.workspace import Tree

PATIENCE = 3


class Standing(BaseModel, frozen=True):
    tree: Tree
    failures: dict[str, str] = {}  # by test, or by the file that does not load
    unloaded: int = 0  # such a file hides any number of failing tests
    objections: tuple[str, ...] = ()  # the judge's

    @property
    def distance(self) -> tuple[int, int, int]:
        """How far the state is from done. Less is better."""
        return (self.unloaded, len(self.failures), len(self.objections))


class Fallback(StrEnum):
    """What to try next when attempts make no progress, in order."""

    DIAGNOSE = "a diagnosis from coverage"
    FOCUS = "one failing test at a time"
    FRESH = "a fresh context"
    STRONGER = "a stronger model"
    PERSON = "a person"


def attempts_without_progress(start: Standing, attempts: Sequence[Standing]) -> int:
    """Count the attempts since the best state, and that one too if all later ones failed exactly like it."""
    states = [start, *attempts]
    best = min(range(len(states)), key=lambda index: states[index].distance)
    since = states[best + 1 :]
    failure = (states[best].failures, states[best].objections)
    repeats = (
        best > 0 and bool(since) and all((state.failures, state.objections) == failure for state in since)
    )
    return len(since) + repeats


def next_fallback(stalled: int, settings: Settings) -> Fallback | None:
    """Choose a fallback, or None if it is too early. Each further stalled attempt takes the next one."""
    if stalled < PATIENCE:
        return None
    fallbacks = [] if settings.rigor is Rigor.QUICK else [Fallback.DIAGNOSE, Fallback.FOCUS, Fallback.FRESH]
    fallbacks += [Fallback.STRONGER] * bool(settings.stronger_model) + [Fallback.PERSON]
    return fallbacks[min(stalled - PATIENCE, len(fallbacks) - 1)]
