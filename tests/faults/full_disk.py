"""Usage: python -m tests.faults.full_disk FOLDER PHASE...

FOLDER is a small file system of its own, for both the repository and the state directory. For each phase,
a run finds it full on entering that phase, and is resumed when there is room again.
"""

import errno
import json
import sys
from pathlib import Path

import truegreen
from tests.support import durations
from tests.support.crashes import busy_project
from truegreen.record.events import Entered
from truegreen.workspace import remove

MOST_BYTES = 64 << 20


def fill(path):
    with path.open("wb", buffering=0) as file:
        try:
            while file.tell() < MOST_BYTES:
                file.write(bytes(1 << 16))
        except OSError as error:
            assert error.errno == errno.ENOSPC
            return
    raise AssertionError("This is not the small file system.")


def trial(folder, phase):
    project, ballast = busy_project(folder / "project"), folder / "ballast"
    before = project.fingerprint()
    settings = {"repo": project.root, "home": folder / "home", "rigor": "quick", "mutation_time": 0}

    def on_event(event):
        if isinstance(event, Entered) and event.phase == phase and not ballast.exists():
            fill(ballast)

    try:
        model = project.replay(*durations.SOLVED)
        first = truegreen.run(durations.TASK, model=model, on_event=on_event, **settings).verdict
    except truegreen.TruegreenError as error:
        first = str(error)
    untouched = project.fingerprint() == before
    ballast.unlink()
    receipt = truegreen.resume(**settings)
    project.git("fsck", "--strict")
    source = project.git("show", f"{receipt.branch}:{durations.SOURCE}") if receipt.branch else None
    return {"first": first, "untouched": untouched, "resumed": receipt.verdict, "source": source}


if __name__ == "__main__":
    for phase in sys.argv[2:]:
        print(json.dumps(trial(Path(sys.argv[1], "trial"), phase)))
        remove(Path(sys.argv[1], "trial"))
