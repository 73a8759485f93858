"""Pick one of CodeT's recorded solutions for each HumanEval task: truegreen's selector against CodeT's.

python -m benchmarks.selection --data DIR [--candidates N] [--plus]
"""

from __future__ import annotations

import argparse
import random
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from statistics import fmean

from benchmarks import codet, humaneval
from benchmarks.calling import call_all, failed
from truegreen.loop import selection
from truegreen.loop.selection import Evidence

DRAWS = 50
RESAMPLES = 2_000
OURS, THEIRS = "truegreen", "CodeT: tests passed times the root of agreeing solutions"


def dual_agreement(candidates: Sequence[Evidence], power: float) -> list[float]:
    agreeing = Counter(candidate.passed for candidate in candidates)
    return [len(candidate.passed) * agreeing[candidate.passed] ** power for candidate in candidates]


METHODS: dict[str, Callable[[Sequence[Evidence]], Sequence[float]]] = {
    "A random pick": lambda candidates: [0] * len(candidates),
    "Most tests passed": partial(dual_agreement, power=0),
    "CodeT without the root": partial(dual_agreement, power=1),
    THEIRS: partial(dual_agreement, power=0.5),
    OURS: selection.scores,
}


def evidence(samples: codet.Samples) -> list[Evidence]:
    """All that a method sees. The oracle and the task's own tests have no part in it."""
    tests = list(dict.fromkeys(samples.tests))
    found = []
    for answers in call_all(samples.programs, tests + samples.inputs()):
        passes = {test for test, answer in zip(tests, answers, strict=False) if not failed(answer)}
        passed = frozenset(str(index) for index, test in enumerate(samples.tests) if test in passes)
        found.append(Evidence(passed, answers[len(tests) :]))
    return found


def chance(scores: Sequence[float], right: Sequence[bool]) -> float:
    """That the pick is right, when ties are broken at random."""
    best = max(scores)
    return fmean(is_right for score, is_right in zip(scores, right, strict=True) if score == best)


def measure(data: Path, samples: codet.Samples, size: int, plus: bool) -> dict[str, float]:
    candidates = evidence(samples)
    right = [s.plus if plus else s.base for s in humaneval.score(data, samples.task, samples.programs)]
    rng, everyone = random.Random(samples.task), range(len(candidates))
    draws = [everyone] if size >= len(everyone) else [rng.sample(everyone, size) for _ in range(DRAWS)]
    fields = [([candidates[n] for n in draw], [right[n] for n in draw]) for draw in draws]
    chances = {name: fmean(chance(method(c), r) for c, r in fields) for name, method in METHODS.items()}
    return chances | {"Any is right (the ceiling)": fmean(any(r) for _, r in fields)}


def lead(tasks: Sequence[dict[str, float]]) -> str:
    """With a 95% interval, from resampling the tasks."""
    gains, rng = [100 * (task[OURS] - task[THEIRS]) for task in tasks], random.Random(0)
    means = sorted(fmean(rng.choices(gains, k=len(gains))) for _ in range(RESAMPLES))
    return f"{fmean(gains):+.1f} ({means[RESAMPLES // 40]:+.1f} to {means[-RESAMPLES // 40]:+.1f})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    humaneval.add_data_option(parser)
    parser.add_argument("--candidates", type=humaneval.positive, default=100, help="pick among so many")
    parser.add_argument("--plus", action="store_true", help="score with HumanEval+ Mini's inputs too")
    options = parser.parse_args()
    results = {
        s.task: measure(options.data, s, options.candidates, options.plus) for s in codet.load(options.data)
    }
    columns = [
        [found for task, found in results.items() if task % 2 in kept] for kept in ((0,), (1,), (0, 1))
    ]
    print("| Right picks | Even tasks (developed on) | Odd tasks | All |\n|---|---|---|---|")
    for name in columns[0][0]:
        print(f"| {name} | {' | '.join(f'{fmean(t[name] for t in tasks):.1%}' for tasks in columns)} |")
    print(f"| truegreen's lead over CodeT, in points | {' | '.join(map(lead, columns))} |")


if __name__ == "__main__":
    main()
