"""Installed away from the checkout, with no extras, truegreen does its main job."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import durations
from tests.support.cases import further

ROOT = Path(__file__).parents[1]
pytestmark = pytest.mark.slow


def pip(*arguments):
    subprocess.run([sys.executable, "-m", "pip", *map(str, arguments), "--quiet"], check=True)


def from_wheel(folder):
    pip("wheel", "--no-deps", "--wheel-dir", folder, ROOT)
    return next(folder.glob("*.whl"))


def from_git(folder):
    if not (ROOT / ".git").exists():
        pytest.skip("this is not a git checkout")
    return f"git+{ROOT.as_uri()}"


@pytest.mark.parametrize("source", [from_wheel, further(from_git)])
def test_an_installed_copy_runs_a_task_to_verified(source, project, tmp_path, monkeypatch):
    environment = tmp_path / "environment"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", environment], check=True)
    locked = ("--constraint", ROOT / "requirements.lock")
    pip("--python", environment / "bin/python", "install", "--no-compile", *locked, source(tmp_path))
    project.commit(durations.FILES)
    monkeypatch.delenv("TRUEGREEN_PYTHON")

    def truegreen(*arguments):
        command = [environment / "bin/truegreen", *arguments]
        return subprocess.run(command, cwd=project.root, check=True, stdout=subprocess.PIPE, text=True).stdout

    model = project.replay(*durations.SOLVED)
    receipt = json.loads(truegreen("run", durations.TASK, "--rigor", "quick", "--model", model, "--json"))
    truegreen("report", "--output", tmp_path / "report.html")

    assert receipt["verdict"] == "verified"
    assert project.git("show", f"{receipt['branch']}:{durations.SOURCE}") == durations.RIGHT.strip()
    assert receipt["run_id"] in (tmp_path / "report.html").read_text()
