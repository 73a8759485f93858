"""Mutants judged a second, over all of one library, and whether their fates hold in cold runs."""

from __future__ import annotations

import random
import re
import shutil
import statistics
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.speed.measuring import Row, execute, opened, subject
from truegreen.analysis.choosing import make_mutants
from truegreen.concurrency import cores, overlap
from truegreen.judge.mutation import MIN_SECONDS, SLOWDOWN
from truegreen.languages.base import Mutant, MutantFate
from truegreen.languages.results import TestRequest
from truegreen.suite.suite import Suite
from truegreen.workspace import Tree

RELEASE = ("cachetools", "5.5.0")
MUTMUT = "mutmut==3.10.0"
ROUNDS = 5
SAMPLE = 100
TARGET = 3


def measure(scratch: Path) -> Iterator[Row]:
    made = subject(*RELEASE)
    our_rates, their_rates = [], []
    for turn in range(ROUNDS):
        count, rate = _mutmut(scratch / f"mutmut-{turn}")
        their_rates.append(rate)
        with opened(made.root, made.python, scratch) as (suite, tree):
            fates, seconds = judge_all(suite, tree)
        our_rates.append(len(fates) / seconds)
    ours, theirs = statistics.median(our_rates), statistics.median(their_rates)
    yield Row(
        f"Mutants a second, all of {' '.join(RELEASE)}",
        f"{ours:.0f}, of {len(fates)}",
        f"mutmut 3: {theirs:.0f}, of {count}",
        f"{ours / theirs:.2f} times faster",
        f"{TARGET} times",
        ours >= TARGET * theirs,
    )
    sample = random.Random(0).sample(list(fates), SAMPLE)
    with opened(made.root, made.python, scratch) as (suite, tree):
        cold = overlap(lambda mutant: _cold_fate(suite, tree, mutant), sample, cores())
    same = sum(fate is fates[mutant] for mutant, fate in zip(sample, cold, strict=True))
    killed = sum(fates[mutant] is MutantFate.KILLED for mutant in sample)
    peer = f"whole suite, cold: {cold.count(MutantFate.KILLED)} killed"
    yield Row(
        f"A sample of {SAMPLE} of them", f"{killed} killed", peer, f"{same} the same", "all", same == SAMPLE
    )


def judge_all(suite: Suite, tree: Tree) -> tuple[dict[Mutant, MutantFate], float]:
    """As the judge does it. As in mutmut's figure, the time starts once coverage and mutants are known."""
    language, store = suite.languages[0], suite.store
    files = {
        path: store.read(tree, path) or b"" for path in store.files(tree) if re.match(r"src/.*\.py$", path)
    }
    run = suite.run(tree, TestRequest(cover=tuple(files)))
    coverage = run.coverage or {}
    mutants = [
        m
        for path, text in files.items()
        for m in make_mutants(language, path, text, range(text.count(b"\n") + 2))
    ]

    def fate(mutant: Mutant) -> MutantFate:
        covered = coverage[mutant.path]
        if mutant.line in covered.statements - covered.executed:
            return MutantFate.SURVIVED
        line = mutant.felt_at or mutant.line
        tests = [test for test, lines in covered.by_test.items() if line in lines]
        if not tests or line in covered.on_import:
            tests = list(run.green)
        tests.sort(key=lambda test: run.results[test].seconds)
        return language.try_mutant(
            tree, mutant, tests, MIN_SECONDS + SLOWDOWN * run.results[tests[-1]].seconds
        )

    started = time.perf_counter()
    fates = overlap(fate, mutants, cores())
    return dict(zip(mutants, fates, strict=True)), time.perf_counter() - started


def _cold_fate(suite: Suite, tree: Tree, mutant: Mutant) -> MutantFate:
    mutated = suite.store.overlay(
        tree, {mutant.path: mutant.apply(suite.store.read(tree, mutant.path) or b"")}
    )
    run = suite.run(mutated, TestRequest(cold=True, stop_at_first=True, test_seconds=5))
    return MutantFate.KILLED if run.failures else MutantFate.SURVIVED


def _mutmut(root: Path) -> tuple[int, float]:
    """Its number of mutants, and the rate that it prints."""
    made = subject(*RELEASE, peer=MUTMUT)
    shutil.copytree(made.root, root)
    with (root / "setup.cfg").open("a") as settings:
        settings.write("\n[mutmut]\nsource_paths = src/cachetools\n")
    said = execute(made.python.with_name("mutmut"), "run", "--max-children", str(cores()), cwd=root)
    return int(re.findall(r"\d+/(\d+)", said)[-1]), float(re.findall(r"([\d.]+) mutations/second", said)[-1])
