"""Installed as users install a tool, truegreen judges a project that has no environment of its own."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from uv import find_uv_bin

from tests.support import durations
from tests.support.cases import further

ROOT = Path(__file__).parents[1]
LOCK = ROOT / "requirements.lock"
pytestmark = pytest.mark.slow


def call(*command, **variables):
    environment = os.environ | {name: str(value) for name, value in variables.items()}
    subprocess.run(list(map(str, command)), check=True, env=environment)


def with_uv_tool(folder):
    install = ("tool", "install", "--quiet", "--python", sys.executable, "--constraints", LOCK, ROOT)
    call(find_uv_bin(), *install, UV_TOOL_DIR=folder / "tools", UV_TOOL_BIN_DIR=folder / "bin")


def with_pipx(folder):
    pipx = (find_uv_bin(), "tool", "run", "--quiet", "--python", sys.executable, "pipx")
    places = {"PIPX_HOME": folder / "pipx", "PIPX_BIN_DIR": folder / "bin", "PIPX_MAN_DIR": folder / "man"}
    call(*pipx, "install", "--quiet", f"--pip-args=--constraint={LOCK}", ROOT, **places)


def with_conda_forge(folder):
    if not shutil.which("micromamba"):
        pytest.skip("micromamba is missing")
    call("micromamba", "create", "--quiet", "--yes", "--prefix", folder, "-c", "conda-forge", "python=3.12")
    call(find_uv_bin(), "pip", "install", "--quiet", "--python", folder / "bin/python", "-c", LOCK, ROOT)


@pytest.mark.parametrize("install", [with_uv_tool, further(with_pipx), further(with_conda_forge)])
def test_a_task_runs_to_a_branch_that_verifies(install, project, tmp_path, monkeypatch):
    folder = tmp_path / "installed"
    install(folder)
    project.commit(durations.FILES)
    for name in ("TRUEGREEN_PYTHON", "VIRTUAL_ENV", "CONDA_PREFIX"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("PATH", f"{folder}/bin:/usr/local/bin:/usr/bin:/bin")
    monkeypatch.setenv("TRUEGREEN_MUTATION_TIME", "0")

    def receipt(*arguments):
        command = [folder / "bin/truegreen", *arguments, "--json"]
        done = subprocess.run(command, cwd=project.root, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return json.loads(done.stdout)

    ran = receipt("run", durations.TASK, "--rigor", "quick", "--model", project.replay(*durations.SOLVED))
    assert (ran["verdict"], ran["sandbox"]) == ("verified", "bubblewrap")
    assert receipt("verify", "--head", ran["branch"])["verdict"] == "verified"
