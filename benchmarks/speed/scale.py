"""Whether the main process's time and memory in one `verify` grow faster than the files or the tests."""

from __future__ import annotations

import json
import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks.speed.measuring import Row, execute, plain_python
from benchmarks.workspace import make_project

SIZES = {"files": (5_000, 50_000), "tests": (1_000, 10_000)}
TESTS_PER_FILE = 50
MAX_MB = 300
# In a process of its own, so that its peak is that of one verdict.
JUDGE = """
import json, resource, sys, truegreen
receipt = truegreen.verify(".", python=sys.argv[1], home=sys.argv[2], mutation_time=0)
assert receipt.verdict == "verified", receipt.reason
used = resource.getrusage(resource.RUSAGE_SELF)
peak = next(line.split()[1] for line in open("/proc/self/status") if line.startswith("VmHWM"))
print(json.dumps([used.ru_utime + used.ru_stime, int(peak) / 1024]))
"""


def measure(scratch: Path) -> Iterator[Row]:
    for what, (small, large) in SIZES.items():
        (few_seconds, few_mb), (seconds, mb) = (
            _used(scratch / f"{what}-{n}", **{what: n}) for n in (small, large)
        )
        growth = large / small
        yield Row(
            f"`verify` at {large:,} {what}: CPU time and peak memory of the main process",
            f"{seconds:.1f} s, {mb:.0f} MB",
            f"at {small:,}: {few_seconds:.1f} s, {few_mb:.0f} MB",
            f"{seconds / few_seconds:.1f} and {mb / few_mb:.1f} times",
            f"at most {growth:g} times, and {MAX_MB} MB",
            max(seconds / few_seconds, mb / few_mb) <= growth and mb < MAX_MB,
        )


def _used(folder: Path, files: int = 1, tests: int = TESTS_PER_FILE) -> list[float]:
    root = folder / "project"
    (root / "tests").mkdir(parents=True)
    (root / "pytest.ini").write_text("[pytest]\ntestpaths = tests\n")
    (root / "calc.py").write_text("def size(number):\n    return number\n")
    cases = "".join(f"def test_{n}():\n    assert size({n}) == {n}\n" for n in range(TESTS_PER_FILE))
    for number in range(tests // TESTS_PER_FILE):
        (root / "tests" / f"test_{number}.py").write_text(f"from calc import size\n{cases}")
    make_project(root, files)
    (root / "calc.py").write_text("def size(number):\n    return abs(number)\n")
    (root / "tests" / "test_new.py").write_text(
        "from calc import size\ndef test_new():\n    assert size(-2) == 2\n"
    )
    return json.loads(execute(sys.executable, "-c", JUDGE, plain_python(), folder / "home", cwd=root))
