"""From an edit in one function to the affected tests' result, and whether any failure is missed."""

from __future__ import annotations

import json
import random
import shutil
import statistics
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from benchmarks import pypi
from benchmarks.speed.measuring import Row, execute, faster, opened, subject, timed
from truegreen.analysis.choosing import make_mutants
from truegreen.languages.python.functions import functions_in
from truegreen.languages.results import Outcome, TestRequest, TestRun, selects
from truegreen.suite.suite import Suite
from truegreen.workspace import Copy, Tree

SUBJECTS = (("sqlparse", "0.5.2", "sqlparse/"), ("more-itertools", "10.5.0", "more_itertools/"))
TESTMON = "pytest-testmon==2.4.2"
EDITS = 100
TIMED = 12  # of each subject's, beside the peer
SEED = 0


@dataclass(frozen=True)
class Edit:
    path: str
    content: bytes
    failures: list[str]  # that the whole suite finds, cold


def measure(scratch: Path, edits: int = EDITS) -> Iterator[Row]:
    missed = found = failing = 0
    count = -(-edits // len(SUBJECTS))
    for name, version, package in SUBJECTS:
        ours, peer = subject(name, version), _Testmon(subject(name, version, peer=TESTMON), scratch)
        with opened(ours.root, ours.python, scratch, memory_mb=1024) as (suite, base):
            kept = pypi.CACHE / "speed" / f"{name}-{version}-failures.json"
            drawn = _seeded_edits(suite, base, package, count, kept)
            copy = Copy(suite.store, scratch / name)
            times = []
            for number, edit in enumerate(drawn):
                copy.reset(base)
                runs: list[TestRun] = []
                seconds = timed(lambda: runs.append(_affected_run(suite, copy, base, edit)))  # noqa: B023
                times += [(seconds, peer.seconds(edit))] if number < TIMED else []
                missed += sum(
                    not any(selects(seen, test) for seen in runs[0].failures) for test in edit.failures
                )
                found, failing = found + len(edit.failures), failing + bool(edit.failures)
        mine, theirs = map(statistics.mean, zip(*times, strict=True))
        yield faster(
            f"Edit one function to its tests' result, {name} {version}", mine, "pytest-testmon", theirs, 3
        )
    work, whole = (
        f"Failures after {count * len(SUBJECTS)} seeded edits",
        f"whole suite: {found}, in {failing} edits",
    )
    yield Row(work, str(found - missed), whole, f"{missed} missed", "none missed", not missed)


def _affected_run(suite: Suite, copy: Copy, base: Tree, edit: Edit) -> TestRun:
    copy.write(edit.path, edit.content)
    tree = copy.snapshot()
    tests = suite.languages[0].affected(tree, suite.store.changed_lines(base, tree))
    return (
        TestRun(tree=tree)
        if tests == []
        else suite.run(tree, TestRequest(select=tuple(tests or ()), spread=True))
    )


def _seeded_edits(suite: Suite, base: Tree, package: str, count: int, kept: Path) -> list[Edit]:
    """One mutant each of functions drawn at random. The whole suite is slow, so its findings are kept."""
    store, rng = suite.store, random.Random(SEED)
    baseline = suite.run(base)
    known = json.loads(kept.read_text()) if kept.exists() else {}
    files = {path: store.read(base, path) or b"" for path in store.files(base) if path.startswith(package)}
    functions = [
        (path, node) for path in files if path.endswith(".py") for _, node in functions_in(files[path])
    ]
    edits: list[Edit] = []
    for path, node in rng.sample(functions, len(functions)):
        lines = range(node.body[0].lineno, (node.end_lineno or 0) + 1)
        if len(edits) < count and (mutants := make_mutants(suite.languages[0], path, files[path], lines)):
            content = rng.choice(mutants).apply(files[path])
            tree = store.overlay(base, {path: content})
            if tree not in known:
                known[tree] = _whole_suite(suite, tree, baseline)
                kept.write_text(json.dumps(known))
            edits += [] if known[tree] is None else [Edit(path, content, known[tree])]
    return edits


def _whole_suite(suite: Suite, tree: Tree, baseline: TestRun) -> list[str] | None:
    """None for an edit that makes a test run without end, which the peer would never get past."""
    slowest = max(result.seconds for result in baseline.results.values())
    request = TestRequest(cold=True, test_seconds=2 + 3 * slowest, seconds=10 + 3 * baseline.seconds)
    run = suite.run(tree, request)
    if run.problem or any(
        result.outcome in (Outcome.TIMEOUT, Outcome.CRASH) for result in run.results.values()
    ):
        return None
    return [test for test in run.failures if test not in baseline.failures]


class _Testmon:
    """Every edit starts from the record of the release, as ours does."""

    def __init__(self, checkout: pypi.Checkout, scratch: Path) -> None:
        self._root = checkout.root
        self._saved, self._used = (
            scratch / f"{checkout.root.name}-saved",
            scratch / f"{checkout.root.name}-used",
        )
        self._run = partial(
            execute, checkout.python, "-m", "pytest", "--testmon", "-q", "--tb=no", cwd=self._root
        )
        checkout.git("checkout", "-q", "--", ".")
        self._saved.mkdir()
        self._run(TESTMON_DATAFILE=str(self._saved / "data"))

    def seconds(self, edit: Edit) -> float:
        file = self._root / edit.path
        original = file.read_bytes()
        shutil.rmtree(self._used, ignore_errors=True)
        shutil.copytree(self._saved, self._used)
        try:
            file.write_bytes(edit.content)
            return timed(lambda: self._run(codes=(0, 1, 2, 5), TESTMON_DATAFILE=str(self._used / "data")))
        finally:
            file.write_bytes(original)
