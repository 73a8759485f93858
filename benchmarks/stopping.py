"""Replay LDB's recorded retries through truegreen's stopping rule: what it keeps, and what it saves.

python -m benchmarks.stopping --data DIR
"""

from __future__ import annotations

import argparse
import ast
import hashlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from benchmarks import humaneval
from benchmarks.calling import call_all, failed
from truegreen.loop.progress import Fallback, Standing, attempts_without_progress, next_fallback
from truegreen.settings import Rigor, Settings
from truegreen.workspace import Tree

NO_LIMIT = 1_000
RULES = {
    "The default rule alone": Settings(max_attempts=NO_LIMIT),
    "The default rule, and the default limit on attempts": Settings(),
    "The rule at `quick` alone": Settings(rigor=Rigor.QUICK, max_attempts=NO_LIMIT),
    "The rule at `quick`, and the default limit on attempts": Settings(rigor=Rigor.QUICK),
}


@dataclass(frozen=True)
class Recorded:
    start: Standing
    attempts: list[Standing]
    right: bool  # the last attempt, by the oracle

    @property
    def turned_green(self) -> bool:
        return len(self.attempts) > 1 and not self.attempts[-1].failures

    def attempts_made(self, settings: Settings) -> int:
        """Asks before each retry what the green loop asks."""
        for made in range(1, len(self.attempts)):
            stalled = attempts_without_progress(self.start, self.attempts[:made])
            if made >= settings.max_attempts or next_fallback(stalled, settings) is Fallback.PERSON:
                return made
        return len(self.attempts)


def recorded_runs(data: Path) -> Iterator[Recorded]:
    by_task = defaultdict(list)
    for name in humaneval.names(data, "ldb/*_ldb_*"):
        for record in humaneval.read(data, name):
            by_task[humaneval.number(record)].append(record)
    for task, records in by_task.items():
        retried = [record for record in records if len(record["implementations"]) > 1]
        scores = humaneval.score(data, task, [record["implementations"][-1] for record in retried])
        for record, score in zip(retried, scores, strict=True):
            start, *attempts = standings(
                [record["prompt"], *record["implementations"]], record["given_tests"]
            )
            yield Recorded(start, attempts, score.base)


def standings(programs: Sequence[str], tests: Sequence[str]) -> Iterator[Standing]:
    """As in the product, a failure is told apart by what the code gave in place of the expected value."""
    for program, answers in zip(programs, call_all(programs, [*tests, *map(actual, tests)]), strict=True):
        outcomes = zip(tests, answers, answers[len(tests) :], strict=False)
        yield Standing(
            tree=Tree(hashlib.sha1(program.encode()).hexdigest()),
            failures={test: got for test, answer, got in outcomes if failed(answer)},
            unloaded=answers[:1] == ["!missing"],
        )


def actual(test: str) -> str:
    with suppress(SyntaxError, AttributeError):
        return ast.unparse(ast.parse(test).body[0].test.left)
    return test


def kept(runs: Sequence[Recorded], settings: Settings) -> str:
    count = sum(run.attempts_made(settings) == len(run.attempts) for run in runs)
    return f"{count} of {len(runs)} ({count / len(runs):.1%})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    humaneval.add_data_option(parser)
    runs = list(recorded_runs(parser.parse_args().data))
    green = [run for run in runs if run.turned_green]
    right = [run for run in green if run.right]
    retries = sum(len(run.attempts) - 1 for run in runs)
    print(f"{len(runs)} recorded runs failed at first, and made {retries:,} retries.\n")
    print("| Stopping | Kept, of runs that turned right | Of runs that turned green | Retries saved |")
    print("|---|---|---|---|")
    for name, settings in RULES.items():
        saved = sum(len(run.attempts) - run.attempts_made(settings) for run in runs)
        cells = (name, kept(right, settings), kept(green, settings), f"{saved:,} ({saved / retries:.1%})")
        print(f"| {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
