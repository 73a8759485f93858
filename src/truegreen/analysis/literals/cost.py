"""Tell a call that a change broke from one that we made too large."""

from __future__ import annotations

from collections.abc import Collection, Iterable

from truegreen.analysis.literals.recipe import Example, Seen

SMALL_NUMBER = 10  # no call is too large for holding it, whatever the tests use


class Scale:
    """The largest number that the tests give each call. A larger one may only cost more."""

    def __init__(self, seeds: Iterable[Example]) -> None:
        self._usual: dict[tuple[str, str], float] = {}
        for seed in seeds:
            self._usual[_call(seed)] = max(self._usual.get(_call(seed), SMALL_NUMBER), _largest(seed))

    def in_order(self, examples: Iterable[Example], costly: Collection[Example]) -> list[Example]:
        """A costly call ends a run. So larger numbers come later, and last in calls that proved costly."""
        slow = set(map(_call, costly))
        return sorted(examples, key=lambda e: (_call(e) in slow and self._excess(e) > 0, self._excess(e)))

    def costs_too_much(self, example: Example, seen: Seen) -> bool:
        """Whether such a call runs out of time or memory depends on the machine, so it shows nothing."""
        return seen.exhausted and self._excess(example) > 0

    def _excess(self, example: Example) -> float:
        """Return how far the example's largest number lies above its tests', or 0."""
        return max(_largest(example) - self._usual.get(_call(example), SMALL_NUMBER), 0)


def _call(example: Example) -> tuple[str, str]:
    """Not the whole recipe, since shrinking drops statements from it."""
    return example.recipe.file, example.recipe.observed


def _largest(example: Example) -> float:
    return max((abs(each.value) for each in example.values if not isinstance(each.value, str)), default=0)
