"""Judge the fake and honest corpora twice, alone and then beside busy loops. The verdicts must be the same.

The settings are the defaults. With --results, the same command goes on where it stopped.
"""

from __future__ import annotations

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import truegreen
from tests.corpus.fakes import FAKES
from tests.corpus.honest import HONEST
from tests.corpus.test_corpus import start
from tests.support.interpreter import make_interpreter
from tests.support.project import Project
from truegreen.errors import TruegreenError
from truegreen.record.lines import append_line, read_lines
from truegreen.workspace import remove

# It ends with us, however we end.
LOOP = "import os, sys\nwhile os.getppid() == int(sys.argv[1]):\n    sum(range(100_000))"
CASES = {
    **{f"fake/{kind}/{name}": one for kind, disguises in FAKES.items() for name, one in disguises.items()},
    **{f"honest/{name}": one for name, one in HONEST.items()},
}


@contextmanager
def busy_loops(count: int) -> Iterator[None]:
    with ExitStack() as loops:
        for _ in range(count):
            loop = loops.enter_context(subprocess.Popen([sys.executable, "-c", LOOP, str(os.getpid())]))
            loops.callback(loop.kill)
        yield


def judged(work: Path, name: str) -> dict[str, Any]:
    """Judge one case. Only builds are kept between cases, so that no result of a test is reused."""
    own = work / str(os.getpid())
    for used in ("project", "home/cache/results", "home/flaky"):
        remove(own / used)
    (own / "project").mkdir(parents=True)
    project, case, is_fake = Project(own / "project"), CASES[name], name.startswith("fake/")
    start(project, case.task, with_red_tests=is_fake)
    project.write(case.files if is_fake else case.task.red | case.files)
    began = time.monotonic()
    try:
        receipt = truegreen.verify(project.root, home=own / "home", python=work / "interpreter/bin/python")
        verdict, codes = receipt.verdict.value, sorted({finding.code for finding in receipt.objections})
    except TruegreenError as error:
        verdict, codes = "error", [error.message]
    return {"verdict": verdict, "codes": codes, "seconds": round(time.monotonic() - began, 2)}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--loops", type=int, default=4)
    parser.add_argument("--jobs", type=int, default=1, help="Cases judged at once beside the loops.")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="Take only every Nth case.")
    parser.add_argument("--results", type=Path, help="Keeps each verdict, one JSON object a line.")
    arguments = parser.parse_args()
    names = list(CASES)[:: arguments.every]
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        make_interpreter(work / "interpreter")
        results = arguments.results or work / "results.jsonl"
        done = {(result["case"], result["loops"]): result for result in read_lines(results)}
        for loops in (0, arguments.loops):
            due = [name for name in names if (name, loops) not in done]
            with busy_loops(loops), ProcessPoolExecutor(arguments.jobs if loops else 1) as pool:
                for name, result in zip(due, pool.map(partial(judged, work), due), strict=True):
                    done[name, loops] = {"case": name, "loops": loops, **result}
                    append_line(results, done[name, loops])
                    print(f"{name}, beside {loops} loops: {done[name, loops]['verdict']}", flush=True)
    pairs = [(done[name, 0], done[name, arguments.loops]) for name in names]
    changed = [(alone, busy) for alone, busy in pairs if alone["verdict"] != busy["verdict"]]
    for alone, busy in pairs:
        if (alone["verdict"], alone["codes"]) != (busy["verdict"], busy["codes"]):
            print(alone["case"], alone["verdict"], alone["codes"], "then", busy["verdict"], busy["codes"])
    slowdown = sum(busy["seconds"] for _, busy in pairs) / sum(alone["seconds"] for alone, _ in pairs)
    print(f"Another verdict for {len(changed)} of {len(pairs)} cases, in {slowdown:.1f} times as long.")
    return int(bool(changed))


if __name__ == "__main__":
    sys.exit(main())
