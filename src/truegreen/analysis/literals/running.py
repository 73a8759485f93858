"""Run many examples on one tree, in one build."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence

from truegreen.analysis.literals.dialect import CASES, Dialect
from truegreen.analysis.literals.recipe import Ending, Example, Seen
from truegreen.languages.external.language import Watched
from truegreen.languages.paths import below
from truegreen.languages.results import Outcome, TestRequest
from truegreen.text import clip
from truegreen.workspace import Tree

MAX_BUILDS = 5  # of one batch. A compiler finds its errors in phases, and a call that hangs ends a run.
CALL_SECONDS = 5  # after which a call is dropped. Only `test_timeout` can show that one hangs.
HANGS = "does not finish"


class Unrunnable(Exception):
    """No call of a batch could be run."""


class Runner:
    def __init__(self, dialect: Dialect) -> None:
        self._dialect = dialect

    def run(self, tree: Tree, examples: Sequence[Example], *, patient: bool = False) -> dict[Example, Seen]:
        """Return the outcomes, without the examples that do not compile, or whose statements fail.

        An example that is listed several times must give one outcome every time.
        """
        seen: dict[Example, set[Seen | None]] = defaultdict(set)
        due, error = list(examples), ""
        for _ in range(MAX_BUILDS):
            if not due:
                break
            watched, places = self._watch(tree, due, patient)
            heard = self._outcomes(watched, len(due))
            for number, outcome in heard.items():
                seen[due[number]].add(outcome)
            refused = self._refused(watched.output, places, due)
            error = error or _first_error(watched)
            if not heard and not refused:
                break
            due = [example for example in due if example not in seen and example not in refused]
        if examples and not seen and due:
            raise Unrunnable(clip(" ".join(error.split()), 300))
        return {example: found for example, outcomes in seen.items() if (found := _steady(outcomes))}

    def _watch(
        self, tree: Tree, examples: Sequence[Example], patient: bool
    ) -> tuple[Watched, dict[str, dict[int, int]]]:
        """Run the examples. Also return which of them stands on each line of each driver."""
        dialect, store = self._dialect, self._dialect.language.store
        by_file: dict[str, list[int]] = defaultdict(list)
        for number, example in enumerate(examples):
            by_file[example.recipe.file].append(number)
        files, tests, places = {}, [], {}
        for index, (file, numbers) in enumerate(by_file.items()):
            imports = dict.fromkeys(line for n in numbers for line in examples[n].recipe.imports)
            driver = dialect.driver(file, index, list(imports))
            opening, closing = (part.encode() for part in driver.text.split(CASES))
            opening = ((store.read(tree, driver.path) or b"") if driver.appended else b"") + opening
            cases = [f"{dialect.case(n, *examples[n].source(dialect.spell))}\n".encode() for n in numbers]
            owners = (n for n, case in zip(numbers, cases, strict=True) for _ in range(case.count(b"\n")))
            places[driver.path] = dict(enumerate(owners, opening.count(b"\n") + 1))
            files[driver.path] = b"".join([opening, *cases, closing])
            tests.append(driver.test)
        request = TestRequest(select=tuple(tests), test_seconds=None if patient else CALL_SECONDS)
        return dialect.language.watch(store.overlay(tree, files), request, dialect.env), places

    def _outcomes(self, watched: Watched, count: int) -> dict[int, Seen | None]:
        reports: dict[int, list[tuple[str, str]]] = {}
        current: list[tuple[str, str]] = []
        for line in watched.reports:
            kind, _, text = line.partition(" ")
            if kind == "start" and text.isdecimal() and int(text) < count:
                current = reports.setdefault(int(text), [])
            elif not current or current[-1][0] != "end":
                current.append((kind, text))
        timed_out = Outcome.TIMEOUT in watched.run.counts
        return {number: self._outcome(lines, timed_out) for number, lines in reports.items()}

    def _outcome(self, lines: Sequence[tuple[str, str]], timed_out: bool) -> Seen | None:
        said = dict(lines)
        sites = frozenset(int(text) for kind, text in lines if kind == "at" and text.isdecimal())
        if "ready" not in said:
            return None
        if "end" not in said:
            ending, text = (Ending.HUNG, HANGS) if timed_out else (Ending.CRASHED, "ends the process")
            return Seen(ending, text, sites=sites)
        if "raised" in said:
            is_accident = re.match(self._dialect.accident, said["raised"])
            return Seen(Ending.CRASHED if is_accident else Ending.RAISED, said["raised"], sites=sites)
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
