"""Runs one job to its end: where a test hangs or kills its worker, another worker takes on the rest."""

from __future__ import annotations

import posixpath
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

from truegreen.concurrency import cores
from truegreen.languages.python.checkpoints import Checkpoint, Stage, Step
from truegreen.languages.python.compiling import Compiling
from truegreen.languages.python.connection import Lost
from truegreen.languages.python.detection import inner_projects
from truegreen.languages.python.layout import read_layout
from truegreen.languages.python.pool import NoServer, Pool
from truegreen.languages.python.rewriting import Stamps
from truegreen.languages.python.sandbox_config import SandboxConfig
from truegreen.languages.python.server import Clock, Server
from truegreen.languages.python.transcript import Stop, Transcript
from truegreen.languages.results import GAVE_UP, Outcome, TestRequest, file_of
from truegreen.sandbox import Ending
from truegreen.workspace import Tree

MAX_WORKERS = 50  # each one collects the tests again
_LIMITS = {
    Ending.MEMORY: "It went over the sandbox's limit on memory.",
    Ending.PROCESSES: "It went over the sandbox's limit on processes.",
    Ending.DISK: "It went over the sandbox's limit on disk space.",
    Ending.OUTPUT: "It printed more than the sandbox's limit on disk space.",
}


@dataclass(frozen=True)
class RunOrder:
    """One job for a fork server: a tree, the tests to run, and how to run them."""

    tree: Tree
    request: TestRequest
    extra: Mapping[str, Any] = field(default_factory=dict)  # further fields of the job
    mark_calls: bool = False
    tests: bool = True  # False: only a call of ours, before any of the project's code is loaded
    files: Mapping[str, bytes] = field(default_factory=dict)  # written over the tree
    collected: Step | None = None  # where a swap starts
    lend: Sequence[Path] = ()


class Driver:
    def __init__(self, sandbox_config: SandboxConfig) -> None:
        self._sandbox_config = sandbox_config
        self._settings = sandbox_config.checkouts.settings
        self._compiling = Compiling(sandbox_config)
        self.pool = Pool(sandbox_config, self._compiling)
        store, project = sandbox_config.checkouts.store, sandbox_config.project
        self._layout = lru_cache(maxsize=8)(partial(read_layout, store, root=project.root))
        self._inner = inner_projects(store, project.trees[-1], project.root) if project.trees else []
        self._libraries: dict[str, None] = {}
        self._lock = threading.Lock()
        self._lanes = threading.Semaphore(cores())

    def compile_ahead(self, is_rewritten: Callable[[str], bool]) -> None:
        self._compiling.ahead(is_rewritten)

    def close(self) -> None:
        self.pool.close()
        self._compiling.close()

    def run(self, run_order: RunOrder) -> Transcript:
        # With every core busy, waiting for a server costs less than starting another.
        with self._lanes:
            return self._run_to_end(run_order)

    def add_spare(self, tree: Tree) -> None:
        run_order = RunOrder(tree, TestRequest())
        job, clock = self._job(run_order, Transcript()), self._clock(run_order.request)
        self.pool.add_spare(tree, self._layout(tree), self._plan(run_order), job, clock)

    def _clock(self, request: TestRequest) -> Clock:
        test_seconds = self._settings.test_timeout
        test_seconds = min(request.test_seconds or test_seconds, test_seconds)
        return Clock(test_seconds, time.monotonic() + self._seconds(request))

    def _seconds(self, request: TestRequest) -> float:
        return min(request.seconds or self._settings.suite_timeout, self._settings.suite_timeout)

    def _run_to_end(self, run_order: RunOrder) -> Transcript:
        request = run_order.request
        clock, seconds = self._clock(request), self._seconds(request)
        transcript = Transcript()
        for _ in range(MAX_WORKERS):
            try:
                stop = self._attempt(run_order, transcript, clock)
            except NoServer as error:
                transcript.add_output(str(error))
                stop = Stop(Outcome.CRASH, "The interpreter ended as it started.")
            if stop is None:
                break
            if stop.limit is Ending.TIME:
                transcript.problem = f"The run did not end within {seconds:g} s (`suite_timeout`)."
                break
            hung = transcript.running if stop.outcome is Outcome.TIMEOUT else None
            if not transcript.blame(stop):
                transcript.problem, transcript.last_stop = f"pytest did not finish. {stop.message}", stop
                break
            if request.stop_at_first or (transcript.due is not None and not transcript.unreported):
                break
            if hung and request.gives_up and request.gives_up(hung):
                transcript.problem = GAVE_UP
                break
        else:
            transcript.problem = f"The test process hung or died {MAX_WORKERS} times."
        with self._lock:
            self._libraries |= dict.fromkeys(transcript.libraries)
        return transcript

    def _attempt(self, run_order: RunOrder, transcript: Transcript, clock: Clock) -> Stop | None:
        job = self._job(run_order, transcript)
        warm = self._sandbox_config.checkouts.warm and not run_order.request.cold and not run_order.lend
        server = self._server(run_order, job, clock, warm)
        keep = False
        try:
            top = server.stack[-1]
            if not _can_do(top, run_order):
                transcript.unswapped, keep = True, True
                return None
            if warm and top.step.stage not in (Stage.BARE, Stage.IMPORTED, Stage.COLLECTED):
                job |= self._compiling.orders(
                    top, run_order.mark_calls, set(map(file_of, run_order.request.select))
                )
            stamps = (
                Stamps(self._sandbox_config, server.copy, run_order.tree) if run_order.request.cold else None
            )
            stop = server.work(job, transcript, clock, run_order.files)
            transcript.log, keep = server.log, warm
            if stamps:
                transcript.sightings += stamps.sightings(transcript)
            return stop
        except Lost:
            ended = server.close()
            transcript.add_output(ended.output[-2000:])
            message = _LIMITS.get(ended.ending, "The sandbox ended.")
            return Stop(Outcome.CRASH, message, limit=ended.ending)
        finally:
            misses, server.misses = server.misses, []
            self.pool.give_back(server) if keep else server.close()
            self._compiling.note(misses, run_order.tree)

    def _server(self, run_order: RunOrder, job: Mapping[str, Any], clock: Clock, warm: bool) -> Server:
        layout = self._layout(run_order.tree)
        if warm:
            return self.pool.take(
                run_order.tree, layout, self._plan(run_order), job, clock, run_order.request.cover
            )
        server = Server(self._sandbox_config, run_order.tree, layout, warm=False, lend=run_order.lend)
        try:
            server.move_to(run_order.tree, [])
        except BaseException as error:
            output = server.close().output
            raise NoServer(output) if isinstance(error, Lost) else error from None
        return server

    def _plan(self, run_order: RunOrder) -> list[Step]:
        plan = [Step(Stage.IMPORTED), Step(Stage.LOADED)]
        with self._lock:
            if self._libraries:
                plan.append(Step(Stage.PRELOADED, preload=tuple(self._libraries)))
        if run_order.tests and not run_order.request.cover:
            plan.append(Step(Stage.CONFIGURED, mark_calls=run_order.mark_calls))
        return [*plan, run_order.collected] if run_order.collected else plan

    def _job(self, run_order: RunOrder, transcript: Transcript) -> dict[str, Any]:
        request = run_order.request
        job = {
            "cover": [path for path in request.cover if posixpath.splitext(path)[1] in (".py", "")],
            "mark_calls": run_order.mark_calls,
            "packages": self._layout(run_order.tree).packages,
            "ignore": [*self._inner, *transcript.load_stops],
            **run_order.extra,
        }
        if run_order.tests:
            job |= {
                "select": ["" if selector == "." else selector.rstrip("/") for selector in request.select],
                "keyword": request.keyword,
                "stop_at_first": request.stop_at_first,
                "done": [*(request.done or ()), *transcript.results],
                "list_all": request.done is not None,
            }
        return job


def _can_do(top: Checkpoint, run_order: RunOrder) -> bool:
    swap = run_order.extra.get("swap")
    return swap is None or (swap["path"], swap["line"]) in top.swappable
