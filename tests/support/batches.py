"""A batch file, the command that runs it, and what it wrote."""

import json
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from truegreen.record.lines import read_lines

FAST = {"mutation_time": 0}


@dataclass
class Batch:
    folder: Path

    @property
    def out(self):
        return self.folder / "tasks.batch"

    def write(self, *tasks):
        (self.folder / "tasks.jsonl").write_text("".join(json.dumps(task) + "\n" for task in tasks))

    def start(self, *options):
        argv = [sys.executable, "-m", "truegreen", "batch", "tasks.jsonl", "--json", *map(str, options)]
        with (self.folder / "batch.log").open("w") as log:
            return subprocess.Popen(
                argv, cwd=self.folder, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=log
            )

    def run(self, *options):
        return self.finish(self.start(*options))

    def finish(self, process):
        """The exit code and the summary."""
        try:
            printed, _ = process.communicate(timeout=900)
        finally:
            process.kill()
        return process.returncode, json.loads(printed or "null")

    @property
    def log(self):
        return (self.folder / "batch.log").read_text()

    def lines(self, name="results"):
        return list(read_lines(self.out / f"{name}.jsonl"))

    def statuses(self):
        """A list, so that a task that is reported twice shows."""
        return sorted((result["id"], result["status"]) for result in self.lines())
