"""Make and record the test runs that a verdict rests on, each when it is first needed."""

from __future__ import annotations

import itertools
import threading
from collections.abc import Callable, Iterable, Sequence
from functools import partial

from truegreen.concurrency import overlap, shared
from truegreen.judge.change import Change
from truegreen.judge.changing_ids import ChangingIds
from truegreen.judge.new_hangs import ENOUGH, NewHangs
from truegreen.languages.base import Reuser
from truegreen.languages.results import Reuse, TestRequest, TestRun, file_of
from truegreen.record.receipt import RunRecord
from truegreen.suite.suite import Suite
from truegreen.text import clip
from truegreen.workspace import Tree

WORTH_REUSING_SECONDS = 1.0  # below this, checking that tests can be left out costs more than running them
MAX_COMMAND = 400  # characters in a receipt: a command can name thousands of tests


class Runs:
    def __init__(self, suite: Suite, change: Change, incremental: bool = False) -> None:
        self.suite = suite
        self._incremental = incremental
        self._change = change
        self._repeats = itertools.count(1)
        self.records: list[RunRecord] = []
        self.width = suite.checkouts.width
        self._lanes = threading.Semaphore(self.width)
        self.ids = ChangingIds(suite, self._collect_again)
        self._hangs = NewHangs(suite.checkouts.settings.test_timeout)

    def run(self, name: str, tree: Tree, request: TestRequest) -> TestRun:
        if not self.ids:
            return self._run(name, tree, request)
        request = request.model_copy(update={"select": tuple(self.ids.selectors(request.select))})
        return self.ids.rename(self._run(name, tree, request), self.head)

    def _collect_again(self, tree: Tree, files: list[str]) -> TestRun:
        request = TestRequest(select=tuple(files), cold=True, repeat=next(self._repeats))
        return self._run("test ids again", tree, request)

    def _run(self, name: str, tree: Tree, request: TestRequest, reuse: Reuse | None = None) -> TestRun:
        with self._lanes:
            run = self.suite.run(tree, request, reuse)
        command = clip(run.command, MAX_COMMAND)
        self.records.append(
            RunRecord(
                name=name,
                tree=tree,
                command=command,
                counts=run.counts,
                seconds=run.seconds,
                cached=run.cached,
                reused=run.reused.count if run.reused else 0,
                reused_from=run.reused.tree if run.reused else None,
                rerun=_briefly(run.reused.rerun, run) if run.reused else (),
            )
        )
        return run

    def afresh(
        self, name: str, tree: Tree, select: Iterable[str] = (), cover: Iterable[str] = (), cold: bool = False
    ) -> TestRun:
        """Run tests without the result cache."""
        request = TestRequest(select=tuple(select), cover=tuple(cover), cold=cold, repeat=next(self._repeats))
        return self.run(name, tree, request)

    def whole(self) -> None:
        """Make the four runs that every verdict needs, side by side."""

        lanes: list[Callable[[], object]] = [
            lambda: (self.head, self.old_source),
            lambda: self._base,
            lambda: self._old_harness,
        ]
        overlap(lambda lane: lane(), lanes, max(2, self.width))
        _ = self.base, self.old_harness  # every changing id is known before a gate asks for a test

    @shared
    def base(self) -> TestRun:
        """Run the whole suite on the base."""
        return self.ids.learn(self._base, self.head)

    @shared
    def _base(self) -> TestRun:
        reuse = Reuse(incremental=True, series="base") if self._incremental else None
        run = self._hangs.base = self._run("base", self._change.base, TestRequest(), reuse)
        return run

    @shared
    def head(self) -> TestRun:
        change = self._change
        request = TestRequest(
            cover=tuple(change.lines),
            cold=True,
            repeat=next(self._repeats),
            gives_up=self._hangs.ends_the_head,
        )
        reuse = Reuse(since=change.base, incremental=True, series="head") if self._incremental else None
        run = self._run("head", change.head, request, reuse)
        if run.gave_up and not self._hang_again():
            return self._run("head", change.head, request.model_copy(update={"gives_up": None}), reuse)
        return run

    def _hang_again(self) -> bool:
        """Whether the time-outs that ended the head's run come again. Those of flaky tests do not."""
        tests = self._hangs.tests[:ENOUGH]
        request = TestRequest(select=tuple(tests), repeat=next(self._repeats))
        return set(self._run("hanging tests again", self._change.head, request).red).issuperset(tests)

    @shared
    def old_harness(self) -> TestRun:
        """Run the old tests on the new source.

        No result comes from the head's run, where even a new test file can patch the source as it loads.
        """
        run = self._old_harness
        return self.base if run is self._base else self.ids.learn(run, self.head)

    @shared
    def _old_harness(self) -> TestRun:
        change = self._change
        if change.old_harness == change.head:
            return self.head
        if change.old_harness == change.base:
            return self._base
        reuse = self._from_base(change.head, "old harness" if self._incremental else "")
        run = partial(self._run, "head source, base harness", change.old_harness)
        found = run(TestRequest(spread=True, gives_up=self._hangs.ends_another_run), reuse)
        return run(TestRequest(spread=True), reuse) if found.gave_up and not self.head.gave_up else found

    @shared
    def old_source(self) -> TestRun:
        """Run the new tests on the old source: at least those that may have gone from red to green."""
        change = self._change
        if change.old_source == change.base:
            return self.base
        if change.old_source == change.head:
            return self.head
        files = {file_of(test) for test in self.head.results}
        fresh = {file_of(test) for test in self.head.results if not self.base.passed(test)}
        likely = fresh | files.intersection(change.harness)
        # If a fixture or a data file changed, any test may read it.
        is_local = files.issuperset(change.harness)
        tests = self.head.results
        is_worth_a_try = is_local or 2 * sum(file_of(test) in likely for test in tests) < len(tests)
        if likely and len(likely) < len(files) and is_worth_a_try:
            run = self._on_old_source(sorted(likely))
            if run.failures or is_local:
                return run
        return self._on_old_source(())

    def _on_old_source(self, files: Sequence[str]) -> TestRun:
        run = partial(
            self._run, "base source, head harness", self._change.old_source, TestRequest(select=tuple(files))
        )
        results = self._base.results
        seconds = sum(results[test].seconds for test in results if not files or file_of(test) in files)
        found = run(self._from_base() if seconds > WORTH_REUSING_SECONDS else None)
        if found.reused and (not found.failures or self._need_others(found)):
            found = run(None)
        return self.ids.learn(found, self.head)

    def _need_others(self, part: TestRun) -> bool:
        """Whether a test may be red on the old source only because the tests before it were left out."""
        if not (red := [test for test in part.red if self.head.passed(test)]):
            return False
        request = TestRequest(select=part.reused.rerun if part.reused else ())
        return not all(map(self._run("the same tests on the head", self._change.head, request).passed, red))

    def _from_base(self, harness: Tree | None = None, series: str = "") -> Reuse | None:
        """Let a run take from the base's the results of tests that its own tree cannot change."""
        if not any(isinstance(language, Reuser) for language in self.suite.languages):
            return None
        return Reuse(since=self._base.tree, harness=harness, incremental=self._incremental, series=series)


def _briefly(tests: Sequence[str], run: TestRun) -> tuple[str, ...]:
    """Name some tests of a run, by their file where they are all that it has."""
    in_part = set(map(file_of, run.results.keys() - set(tests)))
    return tuple(dict.fromkeys(test if file_of(test) in in_part else file_of(test) for test in tests))
