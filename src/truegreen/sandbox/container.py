"""Runs each command in a fresh Docker or Podman container."""

from __future__ import annotations

import csv
import io
import os
import secrets
import threading
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from functools import cached_property
from pathlib import Path

from truegreen.errors import SetupError
from truegreen.sandbox import system
from truegreen.sandbox.base import Command, Ending, Mount
from truegreen.sandbox.engine import Engine, shown
from truegreen.sandbox.job import Backend, Launch
from truegreen.sandbox.layout import Layout, Mask, mount_points
from truegreen.sandbox.script import SCRIPT, scrubbed_environment, start_script
from truegreen.sandbox.supervised import SupervisedLaunch
from truegreen.sandbox.watchdog import Watchdog

_ISOLATION = (
    "--cap-drop=ALL",
    "--security-opt=no-new-privileges",
    "--security-opt=label=disable",  # or SELinux would need the user's files relabelled
    "--read-only",
    "--no-healthcheck",
    "--log-driver=none",
    "--stop-timeout=0",
    f"--hostname={system.HOSTNAME}",
)
_REPORT = SCRIPT.with_name("ending")
# The engine's limits kill one process or fail one call. The kernel's counters (cgroup v2, then v1) say which.
_EPILOGUE = f"""
for counters in memory.events pids.events memory/memory.oom_control pids/pids.events; do
    [ -r "/sys/fs/cgroup/$counters" ] && while read -r name count; do
        case "$counters $name $count" in
            memory*" oom_kill "[1-9]*) echo {Ending.MEMORY} >{_REPORT} ;;
            pids*" max "[1-9]*) echo {Ending.PROCESSES} >{_REPORT} ;;
        esac
    done <"/sys/fs/cgroup/$counters"
done
"""


class Container(Backend):
    name = "container"
    shares_system = False

    def __init__(self) -> None:
        self._images: dict[str, str] = {}
        self._lock = threading.Lock()

    @cached_property
    def engine(self) -> Engine:
        return Engine.find()

    def probe(self) -> None:
        """Check only that the engine works, because no image is known yet."""
        self.engine = Engine.find()

    def prepare(self, command: Command, cleanup: ExitStack) -> Launch:
        if not command.image:
            raise SetupError("The container needs an image.", "Set `image` to an image or a Dockerfile.")
        with self._lock:
            if command.image not in self._images:
                self._images[command.image] = self.engine.obtain(command.image, lambda: self.interrupted)
        return _Launch(self, self._images[command.image], command, cleanup)


class _Launch(SupervisedLaunch):
    def __init__(self, backend: Container, image: str, command: Command, cleanup: ExitStack) -> None:
        super().__init__(cleanup)
        self._backend = backend
        self._command = command
        self._cleanup = cleanup
        self._name = f"truegreen-{secrets.token_hex(8)}"
        self._report = self._file(_REPORT, b"", writable=True)
        self._mounts = [*self._own_files(), *self._layers()]
        self.environment = os.environ  # the engine's client needs it, and does not pass it on
        engine = backend.engine
        run = [engine.program, "run", "--rm", "--interactive", "--pull=never", f"--name={self._name}"]
        # The name is passed to the script only so that `_first_process` can recognise it.
        start = ["--workdir=/", "--entrypoint=/bin/sh", image, str(SCRIPT), self._name]
        options = [*_ISOLATION, *engine.own_options, *self._options(), *map(_mount_option, self._mounts)]
        self.supervise(
            [*run, *options, *start], removal=[engine.program, "rm", "--force", "--volumes", self._name]
        )

    def attach(self, pid: int) -> None:
        writable = [mount.source for mount in self._mounts if mount.writable]
        self._watchdog = Watchdog(self._command.limits, writable, self._first_process())
        self._watchdog.watch_private(self._private_folders(), self._cleanup)

    def breach(self) -> Ending | None:
        with suppress(OSError), self._report.source.open(errors="replace") as report:
            if (word := report.read(20).strip()) in (Ending.MEMORY, Ending.PROCESSES):
                return Ending(word)
        return self._watchdog.breach()

    def failure(self, output: str) -> SetupError:
        fix = "The image needs /bin/sh, and the engine must be able to mount this machine's folders."
        return SetupError(f"The container did not start: {shown(output)}", fix)

    def _first_process(self) -> int | None:
        """Find the container's first process. Return None if the engine runs in a virtual machine."""
        inspect = ["container", "inspect", "--format", "{{.State.Pid}}", self._name]
        answer = self._backend.engine.call(inspect, lambda: self._backend.interrupted).stdout
        with suppress(OSError, ValueError):
            if self._name.encode() in Path(f"/proc/{int(answer)}/cmdline").read_bytes():
                return int(answer)
        return None

    def _options(self) -> Iterator[str]:
        limits = self._command.limits
        yield "--user={}:{}".format(*self._backend.engine.user)
        yield "--network=host" if self._command.network else "--network=none"
        yield f"--memory={limits.memory_mb}m"
        yield f"--memory-swap={limits.memory_mb}m"
        yield f"--pids-limit={limits.threads}"
        for folder in self._private_folders():
            yield f"--tmpfs={folder}:rw,exec,nosuid,nodev,mode=1777,size={limits.disk_mb}m"

    def _private_folders(self) -> list[Path]:
        return system.private_folders(mount.target for mount in self._mounts)

    def _own_files(self) -> Iterator[Mount]:
        files = system.accounts(*self._backend.engine.user)
        files[SCRIPT] = start_script(self._command, scrubbed_environment(), _EPILOGUE)
        if not self._command.network:
            files |= {system.HOSTS: system.LOOPBACK_NAMES}
        yield from (self._file(target, content) for target, content in files.items())
        yield self._report

    def _layers(self) -> list[Mount]:
        layers = Layout(self._command).layers
        mounts = [self._mask(layer) if isinstance(layer, Mask) else layer for layer in layers]
        ours = [self.scratch, *(mount.source for mount in self._command.mounts if mount.writable)]
        # The engine would make these as root, and cannot make them at all under a read-only mount.
        for mount, point in mount_points(mounts):
            if not os.path.lexists(point) and any(map(point.is_relative_to, ours)):
                point.parent.mkdir(parents=True, exist_ok=True)
                point.mkdir() if mount.source.is_dir() else point.touch()
        return mounts

    def _mask(self, mask: Mask) -> Mount:
        if not mask.is_folder:
            return self._file(mask.target, b"")
        folder = self.scratch / secrets.token_hex(8)
        folder.mkdir()
        return Mount(folder, mask.target)

    def _file(self, target: Path, content: bytes, writable: bool = False) -> Mount:
        source = self.scratch / secrets.token_hex(8)
        source.write_bytes(content)
        return Mount(source, target, writable)


def _mount_option(mount: Mount) -> str:
    """Write `--mount` as a CSV record, as engines read it, so a comma in a path cannot add an option."""
    fields = ["type=bind", f"source={mount.source}", f"target={mount.target}"]
    record = io.StringIO()
    csv.writer(record).writerow(fields if mount.writable else [*fields, "readonly"])
    return "--mount=" + record.getvalue().removesuffix("\r\n")
