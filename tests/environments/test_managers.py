"""Environments that the real tools keep outside the project are found without being activated."""

import os
import subprocess
import sys

import pytest
import uv

from tests.support.cases import further
from tests.support.interpreter import make_interpreter
from truegreen.api.testing import run_tests

PYPROJECT = """
    [project]
    name = "My.App"
    version = "1"
    requires-python = ">=3.11"

    [tool.hatch.envs.default]
    skip-install = true
"""
WHERE = """
    import sys, unittest


    class Where(unittest.TestCase):
        def test_it(self):
            assert %r in sys.prefix
"""


@pytest.mark.slow
@pytest.mark.parametrize(
    "command",
    [
        ["poetry", "env", "use", sys._base_executable],
        further(["pdm", "venv", "create", sys._base_executable]),
        ["hatch", "env", "create"],
        further(["pipenv", "--python", sys._base_executable]),
    ],
    ids=lambda command: command[0],
)
def test_a_managers_environment_is_found(clone, tmp_path, monkeypatch, command):
    cache = subprocess.check_output([uv.find_uv_bin(), "cache", "dir"], text=True).strip()
    for name in ("XDG_DATA_HOME", "XDG_CACHE_HOME", "XDG_STATE_HOME"):
        monkeypatch.setenv(name, str(tmp_path / "kept-elsewhere"))
    clone.commit({"pyproject.toml": PYPROJECT, "test_where.py": WHERE % "kept-elsewhere"})
    env = os.environ | {"UV_CACHE_DIR": cache, "PDM_VENV_IN_PROJECT": "0", "PDM_CHECK_UPDATE": "0"}
    subprocess.run([uv.find_uv_bin(), "tool", "run", *command], cwd=clone.root, env=env, check=True)
    assert list(run_tests(clone.root, outcomes=True).outcomes.values()) == ["passed"]


def test_the_conda_environment_that_the_project_names_is_found(clone, tmp_path, monkeypatch):
    make_interpreter(tmp_path / "conda" / "envs" / "the-app")
    monkeypatch.setenv("MAMBA_ROOT_PREFIX", str(tmp_path / "conda"))
    clone.commit({"environment.yml": "name: the-app\n", "test_where.py": WHERE % "the-app"})
    assert list(run_tests(clone.root, outcomes=True).outcomes.values()) == ["passed"]
