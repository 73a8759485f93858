"""Runs one job in a fork of the server, or pauses at a stage of pytest's start and becomes a checkpoint."""

from __future__ import annotations

import faulthandler
import importlib
import itertools
import os
import sys
from collections.abc import Collection
from contextlib import suppress
from typing import NoReturn

from .bytecode import Bytecode
from .channel import Channel, Job
from .checkpoint import DUMP_SIGNAL, Checkpoint
from .forking import Footprint
from .hits import Hits
from .leftovers import Leftovers
from .places import Places, file_of

EXIT_CALLED = "os._exit was called"


class Worker:
    """The state of one process in the sandbox: its job, and its channel to the host."""

    def __init__(
        self, channel: Channel, places: Places, bytecode: Bytecode, leftovers: Leftovers | None
    ) -> None:
        self.channel = channel
        self.places = places
        self.bytecode = bytecode
        self.hits = Hits()
        self.job: Job = {}
        self.warm = leftovers is not None
        self._leftovers = leftovers
        self.footprint = Footprint(places)
        self._exit = os._exit
        self._random: object = None

    def reach(self, stage: str, capture_files: Collection[int] = ()) -> bool:
        """Become a checkpoint if the job ends at this stage. True in a fork of it, which has a new job."""
        if stage != "bare" and self.job.get("until") != stage:
            return False
        self.footprint.recording = False
        hazard = None if stage == "bare" else self._hazard(capture_files)
        if hazard:
            self.channel.send("refused", reason=hazard)
            self._exit(0)
        self.channel.send(
            "ready",
            read=sorted(self.footprint.read),
            modules=sorted({name.partition(".")[0] for name in sys.modules}),
            misses=self.bytecode.misses,
        )
        self.bytecode.misses = []
        seeded = _random_state() if _random_state() != self._random else None
        folder = os.getcwd()
        self.job = Checkpoint(self.channel, self.bytecode, self._leftovers).serve()
        os.chdir(folder)  # an earlier worker may have deleted it, and the host made it anew
        self._randomise(seeded if stage in ("configured", "collected") else None, stage)
        self._begin()
        return True

    def _hazard(self, capture_files: Collection[int]) -> str | None:
        if self._leftovers and self._leftovers.exist():
            return "it made temporary files"
        return self.footprint.hazard(capture_files)

    def _randomise(self, seeded: object, stage: str) -> None:
        """Leave random numbers as a new process would have them: fresh, unless the project chose a seed."""
        if seeded:
            sys.modules["random"].setstate(seeded)
        else:
            self._random = _random_state()
        if stage == "preloaded" and "numpy.random" in sys.modules:
            sys.modules["numpy.random"].seed()

    def _begin(self) -> None:
        for finder in list(sys.path_importer_cache):
            if self.places.relative(finder) is not None:
                del sys.path_importer_cache[finder]
        self.bytecode.mark_calls = self.job.get("mark_calls", False)
        self.bytecode.cover = self.job.get("cover", ())
        if "until" in self.job:
            self.footprint.start()
            return
        self.channel.stop_listening()
        faulthandler.register(DUMP_SIGNAL, self.channel.output, chain=True)
        faulthandler.enable(self.channel.output)
        os._exit = self._exit_with_stack

    def _exit_with_stack(self, status: int) -> NoReturn:
        if self.channel.ours:
            os.write(self.channel.output, f"\n{EXIT_CALLED}\n".encode())
            faulthandler.dump_traceback(self.channel.output, all_threads=False)
        self._exit(status)

    def preload(self) -> None:
        for name in self.job.get("preload", ()):
            with suppress(Exception):
                importlib.import_module(name)

    def libraries(self, known: Collection[str]) -> list[str]:
        """Modules from outside the project that could be loaded ahead. Plugins must be left to pytest."""
        found, plugins = [], set()
        # The newest come last. To look at the others would copy their pages from the checkpoint.
        new: list[str] = []
        with suppress(RuntimeError):  # a thread is importing
            new.extend(itertools.takewhile(lambda name: name not in known, reversed(sys.modules)))
        for name in reversed(new):
            path = file_of(module := sys.modules.get(name))
            if (
                path
                and self.places.relative(path) is None
                and not name.startswith(__name__.partition(".")[0])
            ):
                found.append(name)
                if type(vars(module).get("__loader__")).__name__ == "AssertionRewritingHook":
                    plugins.add(name.partition(".")[0])
        return [name for name in found if name.partition(".")[0] not in plugins]

    def finish(self) -> NoReturn:
        for stream in (sys.stdout, sys.stderr, sys.__stdout__):
            with suppress(Exception):
                stream.flush()  # type: ignore[union-attr]
        if "until" not in self.job and self.channel.ours:
            strays = self.places.strays(self.job.get("packages", ()))
            bytecode, output = self.bytecode, self.channel.take_output()
            marked = sorted(bytecode.marked)
            self.channel.send("done", strays=strays, misses=bytecode.misses, marked=marked, output=output)
        self._exit(0)


def _random_state() -> object:
    return sys.modules["random"].getstate() if "random" in sys.modules else None
