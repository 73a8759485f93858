"""kill -9 at seeded points of a whole run, with a scripted model. Each must resume to the undisturbed end."""

from __future__ import annotations

import argparse
import random
import sys
import tempfile
from collections import Counter
from pathlib import Path

from tests.support.crashes import SCRIPTS, crash
from tests.support.interpreter import make_interpreter
from truegreen.errors import TruegreenError
from truegreen.workspace import remove


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--points", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    seeded, each = random.Random(arguments.seed), arguments.points // len(SCRIPTS)
    phases: Counter[str | None] = Counter()
    failures = 0
    with tempfile.TemporaryDirectory() as name:
        python, folder = make_interpreter(Path(name, "interpreter")), Path(name, "trial")
        for script in SCRIPTS:
            whole = crash(folder, python, script, 0)
            # One point in each equal part of the run.
            for point in (1 + int((part + seeded.random()) * whole.effects / each) for part in range(each)):
                remove(folder)
                try:
                    killed = crash(folder, python, script, point)
                    phases[killed.killed_in] += 1
                    wrong = {key: got for key, got in killed.essence.items() if got != whole.essence[key]}
                except (AssertionError, TruegreenError) as error:
                    wrong = {"error": repr(error)}
                failures += bool(wrong)
                print(f"{script} {point}/{whole.effects}: {wrong or 'the same'}", flush=True)
            remove(folder)
    missed = phases.pop(None, 0)
    print(f"Killed in: {dict(phases)}. Ended before its point: {missed}. Failures: {failures}.")
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
