"""Find calls that the base and the head answer differently: vary, compare, shrink and repeat."""

from __future__ import annotations

import itertools
import math
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from random import Random

from truegreen.analysis.behaviour.comparison import (
    UNCONFINED,
    Aspect,
    Compared,
    Comparison,
    Difference,
    NotCompared,
    Outcome,
)
from truegreen.analysis.literals.cost import Scale
from truegreen.analysis.literals.dialect import Dialect
from truegreen.analysis.literals.reading import TestFile
from truegreen.analysis.literals.recipe import Ending, Example, Recipe, Seen
from truegreen.analysis.literals.running import Runner, Unrunnable
from truegreen.analysis.literals.source import ProjectSource, Site
from truegreen.analysis.literals.values import Literal, Variety, smaller
from truegreen.languages.results import file_of
from truegreen.languages.syntax.nodes import first_line
from truegreen.workspace import Tree

MAX_FILES_READ = 200
MAX_FILES = 6  # each gets a driver of its own
MAX_RECIPES = 80
MAX_CAUSES = 6
SHRINK_ROUNDS = 2
SHRINK_CALLS = 150  # for one example in one round
SPARES = 2  # examples of a cause that are repeated besides the smallest, which may turn out unstable
REPEATS = 5
Cause = tuple[str, str, str, str]  # the file and the function, and the kind of outcome on each side


class Search:
    def __init__(self, dialect: Dialect, base: Tree, head: Tree, budget: int | None, seed: int) -> None:
        self._dialect, self._base, self._head = dialect, base, head
        self._budget = dialect.usual_calls if budget is None else budget
        self._random = Random(seed)
        self._source = ProjectSource(dialect, base, head)
        self._variety = Variety(self._random, self._source.constants, dialect.fractions)
        self._seeds: list[Example] = []
        self._before: dict[Example, Seen] = {}
        self._after: dict[Example, Seen] = {}  # of the examples that reach the change

    @cached_property
    def _runner(self) -> Runner:
        return Runner(self._dialect, Scale(self._seeds))

    def compare(self, tests: Sequence[str], of_change: Collection[str]) -> Comparison:
        if self._dialect.language.checkouts.sandbox.name == "none":
            return self._summary(UNCONFINED)
        if not (self._source.sites or any(self._source.loose_lines.values())):
            return self._summary("it has no statement whose running can be seen")
        self._seeds = self._from_tests(tests)
        if not self._seeds:
            return self._summary("no test makes a call that can be taken out of it")
        changed_tests = set(map(file_of, of_change))
        try:
            self._explore()
            self._before = self._runner.run(self._base, list(self._after)) if self._after else {}
            differences = list(self._differences([s for s in self._seeds if s.recipe.file in changed_tests]))
        except Unrunnable as error:
            self._before = {}
            return replace(self._summary("the calls could not be run"), problem=str(error))
        return replace(
            self._summary("no call that was taken from a test reaches it"), differences=differences
        )

    # Varying

    def _from_tests(self, tests: Sequence[str]) -> list[Example]:
        """Return the tests' own calls, nearest to the change first, taking each recipe in turn."""
        paths = [path for path in dict.fromkeys(map(file_of, tests)) if self._dialect.grammar.reads(path)]
        found: dict[Recipe, dict[Example, None]] = defaultdict(dict)
        distances: dict[Recipe, int] = {}
        for path in paths[:MAX_FILES_READ]:
            for distance, example in TestFile(self._dialect, self._source, path).examples():
                found[example.recipe][example] = None
                distances.setdefault(example.recipe, distance)
        ranked = sorted(found, key=lambda recipe: (distances[recipe], len(recipe.setup)))
        files = list(dict.fromkeys(recipe.file for recipe in ranked))[:MAX_FILES]
        chosen = [found[recipe] for recipe in ranked if recipe.file in files][:MAX_RECIPES]
        in_turn = (example for turn in itertools.zip_longest(*chosen) for example in turn if example)
        return list(itertools.islice(in_turn, max(self._budget // 2, 1)))

    def _explore(self) -> None:
        """Run examples on the head, and vary next those that ran the changed code in a rare way."""
        marked = self._dialect.language.store.overlay(self._head, self._source.marked)
        rounds = 2 + max(0, int(math.log2(self._budget / self._dialect.usual_calls)))
        tried, batch = set[Example](), self._seeds
        for left in range(rounds, -1, -1):
            tried.update(batch)
            outcomes = self._runner.run(marked, batch) if batch else {}
            self._after |= {example: seen for example, seen in outcomes.items() if self._reaches(seen)}
            # A test's call that stops short of the change may get there with other values.
            parents = self._after or {e: seen for e, seen in outcomes.items() if e in self._seeds}
            batch = self._varied(parents, (self._budget - len(tried)) // left, tried) if left else []

    def _reaches(self, seen: Seen) -> bool:
        return bool(seen.sites) or not self._source.sites

    def _varied(self, parents: dict[Example, Seen], count: int, tried: set[Example]) -> list[Example]:
        random, seeds = self._random, set(self._seeds)
        ways: dict[object, list[Example]] = defaultdict(list)
        for example, seen in parents.items():
            if example.values and seen.ending is not Ending.HUNG:
                ways[example.recipe, seen.sites, seen.ending, example in seeds].append(example)
        groups, made = list(ways.values()), dict[Example, None]()
        in_place: dict[tuple[Recipe, int], list[Literal]] = defaultdict(list)
        for seed in self._seeds:
            for at, value in enumerate(seed.values):
                in_place[seed.recipe, at].append(value)
        for _ in range(4 * count if groups else 0):
            parent = random.choice(random.choice(groups))
            values = list(parent.values)
            for _ in range(random.choice((1, 1, 1, 2, 2, 3))):
                at = random.randrange(len(values))
                alike = [value for value in in_place[parent.recipe, at] if value.kind is values[at].kind]
                values[at] = self._variety.vary(values[at], values[:at] + values[at + 1 :], alike)
            if (example := replace(parent, values=tuple(values))) not in tried and len(made) < count:
                made[example] = None
        return list(made)

    # Comparing

    def _differ(self, before: Seen | None, after: Seen | None) -> bool:
        if not before or not after or before == after or before.ending is Ending.HUNG:
            return False
        # The words of an accidental error are nothing that a caller can rely on.
        both_crash = before.ending is after.ending is Ending.CRASHED
        return not both_crash and self._dialect.comparable(before.text, after.text)

    def _differences(self, tested: Collection[Example]) -> Iterator[Difference]:
        differing = [e for e, before in self._before.items() if self._differ(before, self._after[e])]
        places = self._places(differing)
        causes: dict[Cause, list[Example]] = defaultdict(list)
        for example in sorted(differing, key=lambda e: (e not in tested, not e.recipe.public, self._size(e))):
            path, _, function = places[example]
            causes[path, function, *self._kinds(example)].append(example)
        groups = [examples[: 1 + SPARES] for examples in list(causes.values())[:MAX_CAUSES]]
        firsts = [group[0] for group in groups if group[0] not in tested]
        shrunk = self._shrunk([e for e in firsts if self._after[e].ending is not Ending.HUNG])
        choices = [list(dict.fromkeys([shrunk.get(group[0], group[0]), *group])) for group in groups]
        stable = self._repeated([example for choice in choices for example in choice])
        self._after |= stable  # the repeat waited longer, so its outcome is the one to report
        for group, choice in zip(groups, choices, strict=True):
            if found := next((each for each in choice if each in stable), None):
                yield self._difference(found, places[group[0]], tested=group[0] in tested)

    def _places(self, differing: Collection[Example]) -> dict[Example, tuple[str, int, str]]:
        """Blame each difference on the statement that it ran, and that the other examples ran least."""
        source = self._source
        runs = Counter(site for example in self._before for site in self._after[example].sites)
        differs = Counter(site for example in differing for site in self._after[example].sites)

        def place(example: Example) -> tuple[str, int, str]:
            sites = sorted(self._after[example].sites)
            if not sites:
                return next((path, min(lines), "") for path, lines in source.loose_lines.items() if lines)
            best = max(sites, key=lambda n: (bool(source.sites[n].stands_for), differs[n] / runs[n]))
            site = source.sites[best]
            line = (site.function.path, source.first_changed_line(site.function))
            return (*min(site.stands_for, default=line), site.function.name)

        return {example: place(example) for example in differing}

    def _kinds(self, example: Example) -> tuple[str, str]:
        """Tell an answer from a refusal on each side, however the language expresses one."""
        before, after = (
            (Ending.HUNG if seen.exhausted else seen.ending)  # one runaway loop can end either way
            + " no value" * bool(re.match(r"Err\(|None$|null$|undefined$|NaN$|.*error\(", seen.text))
            for seen in (self._before[example], self._after[example])
        )
        return before, after

    def _size(self, example: Example) -> tuple[int, str]:
        setup, observed = example.source(self._dialect.spell)
        text = "\n".join([*setup, observed])
        return len(text.encode()), text

    def _shrunk(self, examples: Sequence[Example]) -> dict[Example, Example]:
        best = {example: example for example in examples}
        pending = list(examples)
        for _ in range(SHRINK_ROUNDS):
            options = {example: self._smaller(best[example]) for example in pending}
            batch = list(dict.fromkeys(option for each in options.values() for option in each))
            before, after = self._both(batch)
            pending = []
            for example, each in options.items():
                for option in (o for o in each if self._differ(before.get(o), after.get(o))):
                    if self._record(option, before[option], after[option]) == self._kinds(example):
                        best[example] = option
                        pending.append(example)
                        break
        return best

    def _record(self, example: Example, before: Seen, after: Seen) -> tuple[str, str]:
        """Keep an example's outcomes, and return their kinds. The plain head reports no sites."""
        self._before.setdefault(example, before)
        self._after.setdefault(example, after)
        return self._kinds(example)

    def _smaller(self, example: Example) -> list[Example]:
        recipe, values = example.recipe, example.values
        options = [
            replace(example, values=(*values[:at], less, *values[at + 1 :]))
            for at, value in enumerate(values)
            for less in smaller(value)
        ]
        for dropped in [recipe.optional, *({statement} for statement in recipe.optional)]:
            setup = tuple(statement for statement in recipe.setup if statement not in dropped)
            options.append(replace(example, recipe=replace(recipe, setup=setup)))
        sized = sorted({o for o in options if self._size(o)[0] < self._size(example)[0]}, key=self._size)
        return sized[:: math.ceil(len(sized) / SHRINK_CALLS) or 1]

    def _repeated(self, examples: Sequence[Example]) -> dict[Example, Seen]:
        """Run the examples many times without markers. Return the head's outcome of those that hold."""
        before, after = self._both([*examples] * REPEATS, patient=True)
        return {
            example: replace(after[example], sites=self._after[example].sites)
            for example in examples
            if before.get(example) == self._before[example]
            and self._differ(before[example], after.get(example))
            and after[example].agrees_with(self._after[example])
        }

    def _both(
        self, examples: Sequence[Example], *, patient: bool = False
    ) -> tuple[dict[Example, Seen], dict[Example, Seen]]:
        before, after = (
            self._runner.run(tree, examples, patient=patient) for tree in (self._base, self._head)
        )
        return before, after

    # Reporting

    def _difference(self, example: Example, place: tuple[str, int, str], *, tested: bool) -> Difference:
        before, after = self._before[example], self._after[example]
        setup, observed = example.source(self._dialect.spell)
        aspect = Aspect.RESULT if before.ending is after.ending is Ending.GAVE else Aspect.EXCEPTION
        return Difference(
            call="\n".join([*setup, observed]),
            before=_outcome(before),
            after=_outcome(after),
            aspect=Aspect.HANG if after.ending is Ending.HUNG else aspect,
            path=place[0],
            line=place[1],
            function=place[2],
            imports="\n\n".join(example.recipe.imports),
            setup=self._dialect.statements(setup, observed),
            observed=observed,
            script=self._dialect.script(example),
            public=example.recipe.public,
            tested=tested,
            breaks=before.ending is Ending.GAVE and after.ending in (Ending.CRASHED, Ending.HUNG),
            test=example.recipe.file,
        )

    def _summary(self, why_not: str) -> Comparison:
        source = self._source
        ran = [self._after[e].sites for e, before in self._before.items() if before.ending is not Ending.HUNG]
        calls = Counter(function for sites in ran for function in {source.sites[n].function for n in sites})
        hit = [source.sites[n] for n in frozenset[int]().union(*ran)]
        loose = {(path, line) for path, lines in source.loose_lines.items() for line in lines}
        reached = _lines(hit) | {
            (s.function.path, first_line(s.node)) for s in hit if s.function in source.changed
        }
        reached |= loose if ran else set()
        places = {f: (f.name, f.path, first_line(f.node)) for f in source.changed if f.is_function}
        return Comparison(
            compared=[Compared(*place, calls[each]) for each, place in places.items() if calls[each]],
            not_compared=[NotCompared(*place, why_not) for each, place in places.items() if not calls[each]],
            reached=_by_path(reached),
            unreached=_by_path((_lines(source.sites) | loose) - reached),
            calls=len(ran),
        )


def _outcome(seen: Seen) -> Outcome:
    raises = seen.text if seen.ending in (Ending.RAISED, Ending.CRASHED) else None
    return Outcome(seen.text, seen.literal, raises, hangs=seen.ending is Ending.HUNG)


def _lines(sites: Sequence[Site]) -> set[tuple[str, int]]:
    return {line for site in sites for line in site.stands_for}


def _by_path(lines: Collection[tuple[str, int]]) -> dict[str, list[int]]:
    found = defaultdict(list)
    for path, line in sorted(lines):
        found[path].append(line)
    return dict(found)
