"""A batch on a real Dask scheduler: two workers against one, then 200 tasks through two kills.

Each worker is held to one core, as if it were a machine of its own, and cannot see the client's repository.
Every task judges another commit, so no result is reused.
"""

from __future__ import annotations

import argparse
import os
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from tests.support import durations
from tests.support.batches import FAST, Batch
from tests.support.cluster import start_cluster
from tests.support.interpreter import make_interpreter
from tests.support.project import Project, dedent

TARGET_RATIO = 1.7
WARM_UP_TASKS = 4
VERDICTS = {durations.RIGHT: "verified", durations.WRONG: "rejected"}


class Trial:
    def __init__(self, folder: Path, address: str) -> None:
        self._folder, self._address = folder, address
        self._made = 0
        self.project = Project(folder / "project")
        self.project.root.mkdir()
        self._base = self.project.commit(durations.FILES)

    def batch(self, count: int) -> tuple[Batch, list[tuple[str, str]]]:
        """Half true fixes and half wrong ones, with the verdict that each must get."""
        batch = Batch(Path(tempfile.mkdtemp(dir=self._folder)))
        tasks, expected = [], []
        for source in [*VERDICTS] * (count // 2):
            self._made += 1
            note = f"\n# {self._made}\n"
            head = self.project.commit(
                {durations.SOURCE: source + note, durations.NEW_TESTS: dedent(durations.TESTS) + note}
            )
            tasks.append(
                {"id": head, "repo": str(self.project.root), "base": self._base, "head": head, **FAST}
            )
            expected.append((head, VERDICTS[source]))
        batch.write(*tasks)
        return batch, sorted(expected)

    def start(self, batch: Batch):
        return batch.start("--scheduler", self._address)

    def tasks_a_minute(self, count: int) -> float:
        """From the first task that is sent to the last result, once the workers are warm."""
        for size in (WARM_UP_TASKS, count):
            batch, expected = self.batch(size)
            client = self.start(batch)
            wait_for(lambda: (batch.out / "spending.jsonl").exists(), client, batch)  # noqa: B023
            began = time.time()
            batch.finish(client)
            assert batch.statuses() == expected, batch.log
        return 60 * count / ((batch.out / "results.jsonl").stat().st_mtime - began)


def wait_for(condition, client, batch: Batch) -> None:
    while not condition():
        assert client.poll() is None, batch.log
        time.sleep(0.05)


def reported(batch: Batch) -> int:
    path = batch.out / "results.jsonl"
    return path.read_bytes().count(b"\n") if path.exists() else 0


def survives(trial: Trial, count: int, kill_worker) -> bool:
    batch, expected = trial.batch(count)
    client = trial.start(batch)
    wait_for(lambda: reported(batch) >= count // 4, client, batch)
    kill_worker()
    wait_for(lambda: reported(batch) >= count // 2, client, batch)
    client.kill()
    batch.finish(client)
    print(f"Killed a worker at {count // 4} results, and the client at {reported(batch)}.", flush=True)
    batch.finish(trial.start(batch))
    found = batch.statuses()
    verdicts = dict(Counter(status for _, status in found))
    print(f"{len(found)} results for {len(dict(found))} of {count} tasks: {verdicts}")
    print(f"By worker: {sorted(Counter(result['worker'] for result in batch.lines()).values())}")
    print(f"Missing, repeated or wrong: {len(set(found) ^ set(expected)) + len(found) - len(set(found))}")
    return found == expected


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", type=int, default=200, help="in the batch with the kills; 0 skips it")
    parser.add_argument(
        "--timed", type=int, default=30, help="tasks for each timed worker; 0 skips the ratio"
    )
    arguments = parser.parse_args()
    first, second, *_ = sorted(os.sched_getaffinity(0))
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        os.environ["TRUEGREEN_PYTHON"] = str(make_interpreter(folder / "interpreter"))
        with start_cluster(folder / "cluster") as cluster:
            trial = Trial(folder, cluster.address)
            cluster.add_worker(hidden=trial.project.root, core=first)
            one = arguments.timed and trial.tasks_a_minute(arguments.timed)
            doomed = cluster.add_worker(hidden=trial.project.root, core=second)
            if one:
                two = trial.tasks_a_minute(2 * arguments.timed)
                print(f"Tasks a minute: {one:.1f} on one worker, {two:.1f} on two.", flush=True)
                print(f"Ratio {two / one:.2f}, against a target of {TARGET_RATIO}.", flush=True)

            def replace_worker() -> None:
                doomed.kill()
                cluster.add_worker(hidden=trial.project.root, core=second)

            return int(bool(arguments.tasks) and not survives(trial, arguments.tasks, replace_worker))


if __name__ == "__main__":
    sys.exit(main())
