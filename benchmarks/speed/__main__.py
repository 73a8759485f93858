"""Measure each row of docs/measurements.md beside its peer. It exits with 1 if a target is missed.

python -m benchmarks.speed [ROW]... [--clones DIR]
"""

from __future__ import annotations

import argparse
import os
import platform
import tempfile
from importlib import import_module
from pathlib import Path

from benchmarks.humaneval import positive

# Each is a module here with `measure(scratch: Path) -> Iterator[Row]`.
ROWS = ("edit", "reply", "affected", "mutation", "run", "startup", "scale")
# These have `measure_clones(clones: Path, work: Path)` instead.
ON_CLONES = ("verify", "incremental", "agreement")
SEEDED = ("affected", "agreement")  # these take a number of `edits` too


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    add = parser.add_argument
    add("rows", nargs="*", metavar="ROW", help=f"{', '.join(ROWS + ON_CLONES)}; all by default")
    add("--clones", type=Path, metavar="DIR", help=f"a folder of git clones, for {', '.join(ON_CLONES)}")
    add("--work", type=Path, default=Path.home() / ".cache" / "truegreen-history", help="for their checkouts")
    add("--edits", type=positive, metavar="N", help=f"how many seeded edits, for {', '.join(SEEDED)}")
    options = parser.parse_args()
    names = options.rows or ROWS + (ON_CLONES if options.clones else ())
    if unknown := set(names) - {*ROWS, *ON_CLONES}:
        parser.error(f"no row is named {', '.join(sorted(unknown))}")
    if set(names) & set(ON_CLONES) and not (options.clones and any(options.clones.glob("*/.git"))):
        parser.error("give --clones, with the folder above some git clones")
    load = os.getloadavg()[0]
    print(f"{os.cpu_count()} cores, Python {platform.python_version()}, load {load:.1f}\n")
    print("| Work | truegreen | Peer | Result | Target | Met |\n|---|---|---|---|---|---|", flush=True)
    missed = False
    for name in names:
        with tempfile.TemporaryDirectory(prefix="truegreen-speed-") as scratch:
            module = import_module(f"benchmarks.speed.{name}")
            size = {"edits": options.edits} if options.edits and name in SEEDED else {}
            for row in (
                module.measure_clones(options.clones, options.work.resolve(), **size)
                if name in ON_CLONES
                else module.measure(Path(scratch), **size)
            ):
                print(row, flush=True)
                missed |= not row.met
    raise SystemExit(missed)


if __name__ == "__main__":
    main()
