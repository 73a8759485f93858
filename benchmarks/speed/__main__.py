"""Measure each row of docs/measurements.md beside its peer. It exits with 1 if a target is missed.

python -m benchmarks.speed [ROW]...
"""

from __future__ import annotations

import argparse
import os
import platform
import tempfile
from importlib import import_module
from pathlib import Path

# Each is a module here with `measure(scratch: Path) -> Iterator[Row]`.
ROWS = ("edit", "affected", "mutation", "run", "verify", "startup", "scale")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"{', '.join(ROWS)}; all by default")
    names = parser.parse_args().rows or ROWS
    if unknown := set(names) - set(ROWS):
        parser.error(f"no row is named {', '.join(sorted(unknown))}")
    load = os.getloadavg()[0]
    print(f"{os.cpu_count()} cores, Python {platform.python_version()}, load {load:.1f}\n")
    print("| Work | truegreen | Peer | Result | Target | Met |\n|---|---|---|---|---|---|", flush=True)
    missed = False
    for name in names:
        with tempfile.TemporaryDirectory(prefix="truegreen-speed-") as scratch:
            for row in import_module(f"benchmarks.speed.{name}").measure(Path(scratch)):
                print(row, flush=True)
                missed |= not row.met
    raise SystemExit(missed)


if __name__ == "__main__":
    main()
