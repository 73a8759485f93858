"""From an edit to the result of all ten tests of a small project."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from pathlib import Path

from benchmarks.speed.measuring import Row, execute, faster, medians, opened, plain_python
from truegreen.workspace import Copy

ROUNDS = 30
SOURCE = "def add(a, b):\n    return a + b + {0} - {0}\n"
TESTS = "from calc import add\n" + "".join(
    f"def test_{n}():\n    assert add({n}, 1) == {n + 1}\n" for n in range(10)
)


def measure(scratch: Path) -> Iterator[Row]:
    root, python, edits = scratch / "project", plain_python(), itertools.count()
    (root / "tests").mkdir(parents=True)
    (root / "calc.py").write_text(SOURCE.format(0))
    (root / "tests" / "test_calc.py").write_text(TESTS)
    with opened(root, python, scratch) as (suite, tree):
        copy = Copy(suite.store, scratch / "copy")
        copy.reset(tree)
        suite.run(tree)

        def ours() -> None:
            copy.write("calc.py", SOURCE.format(next(edits) + 1).encode())
            run = suite.run(copy.snapshot())
            assert len(run.green) == 10 and not run.cached

        def theirs() -> None:
            (root / "calc.py").write_text(SOURCE.format(next(edits) + 1))
            execute(python, "-m", "pytest", "-q", cwd=root)

        warm, cold = medians(ROUNDS, ours, theirs)
    yield faster("Edit to result, ten tests, sandboxed", warm, "cold pytest, no sandbox", cold, 8)
