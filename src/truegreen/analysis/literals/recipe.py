"""Define a call that was taken from a test, and what running it gives."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from enum import StrEnum

from truegreen.analysis.literals.values import Literal

HOLE = re.compile("\0(\\d+)\0")


@dataclass(frozen=True)
class Recipe:
    """A call and the statements that it needs, with a numbered hole for each literal."""

    file: str  # the test file
    imports: tuple[str, ...]
    setup: tuple[str, ...]
    observed: str
    public: bool
    optional: frozenset[str] = frozenset()  # statements of `setup` that declare nothing


@dataclass(frozen=True)
class Example:
    recipe: Recipe
    values: tuple[Literal, ...]

    def source(self, spell: Callable[[Literal], str]) -> tuple[list[str], str]:
        """Return the statements and the call."""
        *setup, observed = (
            HOLE.sub(lambda hole: spell(self.values[int(hole[1])]), text)
            for text in (*self.recipe.setup, self.recipe.observed)
        )
        return setup, observed


class Ending(StrEnum):
    GAVE = "gave"
    RAISED = "raised"
    CRASHED = "crashed"  # by an error that the code does not raise on purpose
    HUNG = "hung"


@dataclass(frozen=True)
class Seen:
    ending: Ending
    text: str
    literal: str | None = field(default=None, compare=False)
    sites: frozenset[int] = field(default=frozenset(), compare=False)  # the marked statements that it ran
    exhausted: bool = field(default=False, compare=False)  # it ran out of time, memory or stack

    def agrees_with(self, other: Seen) -> bool:
        """Whether a runaway call fills the memory before its time is up depends on the machine."""
        return self == other or {self.ending, other.ending} == {Ending.HUNG, Ending.CRASHED}
