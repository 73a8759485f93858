"""The HumanEvalPack benchmark, on a task of our own."""

import pytest

from benchmarks.humanevalpack import Stage
from benchmarks.humanevalpack_layouts import LAYOUTS
from tests.support.toolchains import require


@pytest.mark.slow
def test_a_task_that_lacks_a_package_has_no_verdict_and_is_not_usable(tmp_path):
    require("node")
    task = {
        "task_id": "Own/0",
        "declaration": "const double = (n) => {\n",
        "buggy_solution": "  return require('not-installed')(n)\n}\n",
        "canonical_solution": "  return 2 * require('not-installed')(n)\n}\n",
        "test": "console.assert(double(2) === 4)",
    }

    result = Stage(LAYOUTS["javascript"], tmp_path / "javascript").result(task)

    assert (result.fix, result.usable) == (None, False)
    assert "not-installed" in result.objections[0]
