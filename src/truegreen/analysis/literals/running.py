"""Run many examples on one tree, in one build."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

from truegreen.analysis.literals.cost import Scale
from truegreen.analysis.literals.dialect import CASES, Dialect
from truegreen.analysis.literals.recipe import Ending, Example, Seen
from truegreen.languages.external.language import Watched
from truegreen.languages.paths import below
from truegreen.languages.results import Outcome, TestRequest, selects
from truegreen.text import clip
from truegreen.workspace import Tree

MAX_BUILDS = 5  # of one batch. A compiler finds its errors in phases, and a call that hangs ends a run.
CALL_SECONDS = 5  # after which a call is dropped. Only `test_timeout` can show that one hangs.
HANGS = "does not finish"


class Unrunnable(Exception):
    """No call of a batch could be run."""


class Runner:
    def __init__(self, dialect: Dialect, scale: Scale) -> None:
        self._dialect, self._scale = dialect, scale

    def run(self, tree: Tree, examples: Sequence[Example], *, patient: bool = False) -> dict[Example, Seen]:
        """Return the outcomes, without the examples that do not compile, cannot be set up or cost too much.

        An example that is listed several times must give one outcome every time.
        """
        seen: dict[Example, set[Seen | None]] = defaultdict(set)
        due, costly, error = list(examples), set[Example](), ""
        for _ in range(MAX_BUILDS):
            if not due:
                break
            due = self._scale.in_order(due, costly)
            watched, places, tests = self._watch(tree, due, patient)
            heard = self._outcomes(watched, [tests[example.recipe.file] for example in due])
            for number, outcome in heard.items():
                seen[due[number]].add(outcome)
                if outcome and self._scale.costs_too_much(due[number], outcome):
                    costly.add(due[number])
            refused = self._refused(watched.output, places, due)
            error = error or _first_error(watched)
            if not heard and not refused:
                break
            due = [example for example in due if example not in seen and example not in refused]
        if examples and not seen and due:
            raise Unrunnable(clip(" ".join(error.split()), 300))
        return {
            example: found
            for example, outcomes in seen.items()
            if example not in costly and (found := _steady(outcomes))
        }

    def _watch(
        self, tree: Tree, examples: Sequence[Example], patient: bool
    ) -> tuple[Watched, dict[str, dict[int, int]], dict[str, str]]:
        """Run the examples. Also return which stands on each line of each driver, and each file's test."""
        dialect, store = self._dialect, self._dialect.language.store
        by_file: dict[str, list[int]] = defaultdict(list)
        for number, example in enumerate(examples):
            by_file[example.recipe.file].append(number)
        files, tests, places = {}, {}, {}
        for index, (file, numbers) in enumerate(by_file.items()):
            imports = dict.fromkeys(line for n in numbers for line in examples[n].recipe.imports)
            driver = dialect.driver(file, index, list(imports))
            opening, closing = (part.encode() for part in driver.text.split(CASES))
            opening = ((store.read(tree, driver.path) or b"") if driver.appended else b"") + opening
            cases = [f"{dialect.case(n, *examples[n].source(dialect.spell))}\n".encode() for n in numbers]
            owners = (n for n, case in zip(numbers, cases, strict=True) for _ in range(case.count(b"\n")))
            places[driver.path] = dict(enumerate(owners, opening.count(b"\n") + 1))
            files[driver.path] = b"".join([opening, *cases, closing])
            tests[file] = driver.test
        request = TestRequest(select=tuple(tests.values()), test_seconds=None if patient else CALL_SECONDS)
        return dialect.language.watch(store.overlay(tree, files), request, dialect.env), places, tests

    def _outcomes(self, watched: Watched, tests: Sequence[str]) -> dict[int, Seen | None]:
        """`tests` names, for each example, the test that ran it."""
        reports: dict[int, list[tuple[str, str]]] = {}
        current: list[tuple[str, str]] = []
        for line in watched.reports:
            kind, _, text = line.partition(" ")
            if kind == "start" and text.isdecimal() and int(text) < len(tests):
                current = reports.setdefault(int(text), [])
            elif not current or current[-1][0] != "end":
                current.append((kind, text))
        unended = [number for number, lines in reports.items() if "end" not in dict(lines)]
        cut_short = {n: self._cut_short(watched, tests[n], alone=len(unended) == 1) for n in unended}
        return {number: self._outcome(lines, cut_short.get(number)) for number, lines in reports.items()}

    def _cut_short(self, watched: Watched, test: str, *, alone: bool) -> Seen:
        """Return the outcome of the call that `test` started and did not end."""
        run = watched.run
        own = [result for name, result in run.results.items() if selects(test, name) or not run.per_test]
        if any(result.outcome is Outcome.TIMEOUT for result in own):
            return Seen(Ending.HUNG, HANGS, exhausted=True)
        at_limit = any(result.failure and result.failure.setting == "memory_mb" for result in own)
        # The output is that of all tests, so it explains a death only if there was no other.
        says_so = alone and re.search(self._dialect.exhaustion, "\n".join(watched.output))
        return Seen(Ending.CRASHED, "ends the process", exhausted=at_limit or bool(says_so))

    def _outcome(self, lines: Sequence[tuple[str, str]], cut_short: Seen | None) -> Seen | None:
        said = dict(lines)
        sites = frozenset(int(text) for kind, text in lines if kind == "at" and text.isdecimal())
        if "ready" not in said:
            return None
        if cut_short:
            return replace(cut_short, sites=sites)
        if "raised" in said:
            if not re.match(self._dialect.accident, error := said["raised"]):
                return Seen(Ending.RAISED, error, sites=sites)
            exhausted = bool(re.search(self._dialect.exhaustion, error))
            return Seen(Ending.CRASHED, error, sites=sites, exhausted=exhausted)
        return Seen(Ending.GAVE, said["gave"], said.get("literal"), sites) if "gave" in said else None

    def _refused(
        self, output: Iterable[str], places: dict[str, dict[int, int]], examples: Sequence[Example]
    ) -> set[Example]:
        """Return the examples on whose lines the compiler reports an error."""
        refused = set()
        for message in output:
            if place := re.search(r"([^\s:]+\.(?:go|rs)):(\d{1,9}):\d+", message):
                for path, lines in places.items():
                    inner = below(self._dialect.language.project.root, path)
                    if f"/{inner}".endswith(f"/{place[1].removeprefix('./')}") and int(place[2]) in lines:
                        refused.add(examples[lines[int(place[2])]])
        return refused


def _steady(outcomes: set[Seen | None]) -> Seen | None:
    """Return the outcome that all runs of one example agree on."""
    found = next((each for each in outcomes if each and each.ending is not Ending.HUNG), None)
    found = found or next(iter(outcomes))
    return found if found and all(each and found.agrees_with(each) for each in outcomes) else None


def _first_error(watched: Watched) -> str:
    failure = next(iter(watched.run.failures.values()), None)
    return watched.run.problem or (failure.message if failure else "the test runner did not run them")
