"""What trees and copies cost as a repository grows, each beside git doing the nearest thing."""

from __future__ import annotations

import argparse
import resource
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from truegreen.workspace import Copy, Repository, Store

FILES_PER_FOLDER = 25
EDITED = "p0/m0/f0.py"


def git(root: Path, *arguments: str) -> None:
    settings = ["-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.com", "-c", "gc.auto=0"]
    subprocess.run(["git", *settings, *arguments], cwd=root, check=True, capture_output=True)


def make_project(root: Path, files: int) -> None:
    for number in range(files):
        folder = number // FILES_PER_FOLDER
        path = root / f"p{folder // FILES_PER_FOLDER}/m{folder}/f{number}.py"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"value = {number}\n" * 100)
    for command in (["init"], ["add", "-A"], ["commit", "-m", "Start"], ["repack", "-ad"]):
        git(root, *command)


def milliseconds(action: Callable[[], object], rounds: int = 1) -> float:
    times = []
    for _ in range(rounds):
        started = time.perf_counter()
        action()
        times.append(time.perf_counter() - started)
    return 1000 * statistics.median(times)


def measure(folder: Path, files: int) -> None:
    root, peer = folder / "project", folder / "peer"

    def report(work: str, ours: float, theirs: float) -> None:
        print(f"| {files:,} | {work} | {ours:,.1f} | {theirs:,.1f} | {ours / theirs:.2f} |", flush=True)

    def edit() -> bytes:
        return b"value = %d\n" % time.perf_counter_ns()

    def git_snapshot() -> None:
        (peer / EDITED).write_bytes(edit())
        git(peer, "add", "-A")
        git(peer, "write-tree")

    def git_reset() -> None:
        (peer / EDITED).write_bytes(edit())
        git(peer, "reset", "--hard")
        git(peer, "clean", "-fdx")

    make_project(root, files)
    with closing(Store(folder / "store", Repository.discover(root))) as store:
        copy = Copy(store, folder / "copy")
        ours = milliseconds(lambda: copy.reset(store.capture()))
        report("capture and check out", ours, milliseconds(lambda: git(root, "worktree", "add", str(peer))))
        time.sleep(1)  # git reads files again while they are as new as its index
        git(peer, "status")
        tree = copy.snapshot()
        ours = milliseconds(lambda: copy.reset(store.overlay(tree, {EDITED: edit()})), 9)
        report("edit and reset", ours, milliseconds(git_reset, 9))

        def snapshot() -> None:
            copy.write(EDITED, edit())
            copy.snapshot()

        report("edit and snapshot", milliseconds(snapshot, 9), milliseconds(git_snapshot, 9))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", type=int, nargs="*", default=[50, 5000, 50000])
    sizes = parser.parse_args().files
    print("| Files | Work | truegreen, ms | git, ms | Ratio |\n|---|---|---|---|---|")
    for files in sizes:
        with tempfile.TemporaryDirectory() as folder:
            measure(Path(folder), files)
    print(f"\nPeak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10} MB")


if __name__ == "__main__":
    main()
