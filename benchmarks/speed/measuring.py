"""What the rows share: a stopwatch, subjects and the form of a row."""

from __future__ import annotations

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmarks import pypi
from truegreen.languages.sandboxed_checkouts import SandboxedCheckouts
from truegreen.sandbox import open_sandbox
from truegreen.settings import Settings
from truegreen.suite.suite import Suite
from truegreen.workspace import Repository, Store, Tree

TRUEGREEN = Path(sys.executable).with_name("truegreen")


@dataclass(frozen=True)
class Row:
    work: str
    ours: str
    peer: str
    result: str
    target: str
    met: bool

    def __str__(self) -> str:
        cells = (self.work, self.ours, self.peer, self.result, self.target, "yes" if self.met else "no")
        return f"| {' | '.join(cells)} |"


def faster(work: str, ours: float, peer: str, theirs: float, target: float) -> Row:
    """A row of two times, of which ours should be `target` times shorter."""
    ratio = theirs / ours
    result = f"{ratio:.1f} times faster"
    return Row(
        work, duration(ours), f"{peer}: {duration(theirs)}", result, f"{target:g} times", ratio >= target
    )


def duration(seconds: float) -> str:
    return f"{seconds * 1000:.0f} ms" if seconds < 1 else f"{seconds:.2f} s"


def timed(action: Callable[[], object]) -> float:
    started = time.perf_counter()
    action()
    return time.perf_counter() - started


def medians(rounds: int, *actions: Callable[[], object]) -> list[float]:
    """The actions take turns, so that a change in the machine's load meets them all."""
    return list(
        map(statistics.median, zip(*([timed(each) for each in actions] for _ in range(rounds)), strict=True))
    )


def execute(*argv: str | Path, cwd: Path, codes: tuple[int, ...] = (0,), **variables: str) -> str:
    ours = ("PYTHON", "PYTEST_", "TRUEGREEN_")
    env = {name: value for name, value in os.environ.items() if not name.startswith(ours)} | variables
    done = subprocess.run(argv, cwd=cwd, env=env, capture_output=True, text=True, stdin=subprocess.DEVNULL)
    if done.returncode not in codes:
        raise RuntimeError(f"{' '.join(map(str, argv))} failed:\n{(done.stdout + done.stderr)[-2000:]}")
    return done.stdout


def subject(name: str, *versions: str, peer: str | None = None) -> pypi.Checkout:
    """A release with pytest. A peer gets its own checkout and environment, so that it slows nobody."""
    folder = pypi.CACHE / "speed" / "-".join([name, *versions, *([peer.partition("=")[0]] if peer else [])])
    return pypi.checkout(name, versions, folder, [peer] if peer else [])


def plain_python() -> Path:
    """An interpreter with pytest and no plugin."""
    return subject("cachetools", "5.5.0").python


@contextmanager
def opened(root: Path, python: Path, scratch: Path, **settings: Any) -> Iterator[tuple[Suite, Tree]]:
    """The project's suite, in the default sandbox and with empty caches."""
    home = scratch / f"home-{time.time_ns()}"
    with closing(Store(home / "store", Repository.discover(root))) as store:
        checkouts = SandboxedCheckouts(
            store, open_sandbox("auto"), Settings(python=str(python), home=home, **settings), home / "lab"
        )
        tree = store.capture()
        with closing(Suite.open(checkouts, tree)) as suite:
            yield suite, tree
