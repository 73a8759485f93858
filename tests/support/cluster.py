"""A real Dask scheduler and workers on 127.0.0.1, each a process with a folder of its own."""

import json
import os
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

from tests.support.sandboxes import eventually

LOOPBACK_ONLY = Path(__file__).with_name("loopback_only")
_START_SECONDS = 900  # on a crowded machine, Dask's imports alone can take minutes
_LOCAL = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")


class Cluster:
    def __init__(self, folder, options):
        self.folder = folder
        self.processes = []
        self._options = options

    def start_scheduler(self):
        contact = self.folder / "scheduler.json"
        self.scheduler = self._start("scheduler", "--port", "0", "--scheduler-file", contact)
        eventually(
            lambda: self._alive(self.scheduler) and contact.exists() and contact.read_text()[-1:] == "}",
            _START_SECONDS,
        )
        self.address = json.loads(contact.read_text())["address"]

    def add_worker(self, *, hidden=None, core=None, nanny=False):
        """With `hidden`, the worker finds that folder empty, as a machine without the client's disk would."""
        prefix = ["taskset", "--cpu-list", str(core)] if core is not None else []
        if hidden:
            prefix += ["bwrap", "--die-with-parent", "--dev-bind", "/", "/", "--tmpfs", hidden]
        options = ("--nthreads", "1", "--nanny" if nanny else "--no-nanny", "--memory-limit", "0")
        worker = self._start("worker", self.address, *options, prefix=prefix)
        eventually(lambda: self._alive(worker) and "Registered to" in worker.log.read_text(), _START_SECONDS)
        return worker

    def _start(self, role, *arguments, prefix=()):
        home = self.folder / f"{role}-{len(self.processes)}"
        home.mkdir(parents=True)
        argv = [*prefix, Path(sys.executable).with_name("dask"), role, *arguments, *_LOCAL, *self._options]
        env = {"TRUEGREEN_HOME": str(home / "state"), "TMPDIR": str(home), "PYTHONPATH": str(LOOPBACK_ONLY)}
        with (home / "log").open("w") as log:
            process = subprocess.Popen(
                argv, cwd=home, env=os.environ | env, stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )
        process.home, process.log = home / "state", home / "log"
        self.processes.append(process)
        return process

    def _alive(self, process):
        assert process.poll() is None, process.log.read_text()
        return True


@contextmanager
def start_cluster(folder, options=()):
    cluster = Cluster(folder, options)
    try:
        cluster.start_scheduler()
        yield cluster
    finally:
        for process in cluster.processes:
            process.kill()
            process.wait()
    for process in cluster.processes:
        assert "LEFT LOOPBACK" not in process.log.read_text(), process.log.read_text()
