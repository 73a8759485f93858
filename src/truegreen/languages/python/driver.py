"""Sees one job through: where a test hangs or kills its worker, another worker takes on the rest."""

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
from truegreen.languages.python.detection import inner_projects
from truegreen.languages.python.layout import read_layout
from truegreen.languages.python.pool import NoServer, Pool
from truegreen.languages.python.rewriting import Stamps
from truegreen.languages.python.server import Clock, Server
from truegreen.languages.python.station import Station
from truegreen.languages.python.transcript import Stop, Transcript
from truegreen.languages.python.wire import Lost
from truegreen.languages.results import Outcome, TestRequest, file_of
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
class Errand:
    tree: Tree
    request: TestRequest
    extra: Mapping[str, Any] = field(default_factory=dict)  # more of the job
    mark_calls: bool = False
    tests: bool = True  # False: only a call of ours, before any of the project's code is loaded
    files: Mapping[str, bytes] = field(default_factory=dict)  # written over the tree
    collected: Step | None = None  # where a swap starts
    lend: Sequence[Path] = ()


class Driver:
    def __init__(self, station: Station) -> None:
        self._station = station
        self._settings = station.lab.settings
        self._compiling = Compiling(station)
        self.pool = Pool(station, self._compiling)
        store, project = station.lab.store, station.project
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

    def run(self, errand: Errand) -> Transcript:
        # With every core busy, waiting for a server costs less than starting another.
        with self._lanes:
            return self._see_through(errand)

    def add_spare(self, tree: Tree) -> None:
        errand = Errand(tree, TestRequest())
        job, clock = self._job(errand, Transcript()), self._clock(errand.request)
        self.pool.add_spare(tree, self._layout(tree), self._plan(errand), job, clock)

    def _clock(self, request: TestRequest) -> Clock:
        test_seconds = self._settings.test_timeout
        test_seconds = min(request.test_seconds or test_seconds, test_seconds)
        return Clock(test_seconds, time.monotonic() + self._seconds(request))

    def _seconds(self, request: TestRequest) -> float:
        return min(request.seconds or self._settings.suite_timeout, self._settings.suite_timeout)

    def _see_through(self, errand: Errand) -> Transcript:
        request = errand.request
        clock, seconds = self._clock(request), self._seconds(request)
        transcript = Transcript()
        for _ in range(MAX_WORKERS):
            try:
                stop = self._attempt(errand, transcript, clock)
            except NoServer as error:
                transcript.add_output(str(error))
                stop = Stop(Outcome.CRASH, "The interpreter ended as it started.")
            if stop is None:
                break
            if stop.limit is Ending.TIME:
                transcript.problem = f"The run did not end within {seconds:g} s (`suite_timeout`)."
                break
            if not transcript.blame(stop):
                transcript.problem, transcript.last_stop = f"pytest did not finish. {stop.message}", stop
                break
            if request.stop_at_first or (transcript.due is not None and not transcript.unreported):
                break
        else:
            transcript.problem = f"The test process hung or died {MAX_WORKERS} times."
        with self._lock:
            self._libraries |= dict.fromkeys(transcript.libraries)
        return transcript

    def _attempt(self, errand: Errand, transcript: Transcript, clock: Clock) -> Stop | None:
        job = self._job(errand, transcript)
        warm = self._settings.warm and not errand.request.cold and not errand.lend
        server = self._server(errand, job, clock, warm)
        keep = False
        try:
            top = server.stack[-1]
            if not _can_do(top, errand):
                transcript.unswapped, keep = True, True
                return None
            if warm and top.step.stage not in (Stage.BARE, Stage.IMPORTED, Stage.COLLECTED):
                job |= self._compiling.orders(
                    top, errand.mark_calls, set(map(file_of, errand.request.select))
                )
            stamps = Stamps(self._station, server.copy, errand.tree) if errand.request.cold else None
            stop = server.work(job, transcript, clock, errand.files)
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
            self._compiling.note(misses, errand.tree)

    def _server(self, errand: Errand, job: Mapping[str, Any], clock: Clock, warm: bool) -> Server:
        layout = self._layout(errand.tree)
        if warm:
            return self.pool.take(errand.tree, layout, self._plan(errand), job, clock, errand.request.cover)
        server = Server(self._station, errand.tree, layout, warm=False, lend=errand.lend)
        try:
            server.move_to(errand.tree, [])
        except BaseException as error:
            output = server.close().output
            raise NoServer(output) if isinstance(error, Lost) else error from None
        return server

    def _plan(self, errand: Errand) -> list[Step]:
        plan = [Step(Stage.IMPORTED), Step(Stage.LOADED)]
        with self._lock:
            if self._libraries:
                plan.append(Step(Stage.PRELOADED, preload=tuple(self._libraries)))
        if errand.tests and not errand.request.cover:
            plan.append(Step(Stage.CONFIGURED, mark_calls=errand.mark_calls))
        return [*plan, errand.collected] if errand.collected else plan

    def _job(self, errand: Errand, transcript: Transcript) -> dict[str, Any]:
        request = errand.request
        job = {
            "cover": [path for path in request.cover if posixpath.splitext(path)[1] in (".py", "")],
            "mark_calls": errand.mark_calls,
            "packages": self._layout(errand.tree).packages,
            "ignore": [*self._inner, *transcript.load_stops],
            **errand.extra,
        }
        if errand.tests:
            job |= {
                "select": ["" if selector == "." else selector.rstrip("/") for selector in request.select],
                "keyword": request.keyword,
                "stop_at_first": request.stop_at_first,
                "done": list(transcript.results),
            }
        return job


def _can_do(top: Checkpoint, errand: Errand) -> bool:
    swap = errand.extra.get("swap")
    return swap is None or (swap["path"], swap["line"]) in top.swappable
