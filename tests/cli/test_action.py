import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from tests.support.durations import FILES, NEW_TESTS, RIGHT, SOURCE, TESTS, WRONG
from tests.support.pages import ROOT, Page

ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
STEPS = {step["name"]: step for step in ACTION["runs"]["steps"]}


class Runner:
    """Runs a step as GitHub's runner does: its script in bash, with its inputs in the environment."""

    def __init__(self, project):
        self.root, self.temp = project.root, project.root.parent / "runner temp"
        self.temp.mkdir()

    def run(self, name, **inputs):
        values = {
            f"inputs.{key}": inputs.get(key, about["default"]) for key, about in ACTION["inputs"].items()
        }
        values["runner.temp"] = str(self.temp)

        def expanded(text):
            return re.sub(r"\$\{\{ (\S+) \}\}", lambda match: values[match[1]], text)

        step = STEPS[name]
        assert "${{" not in step["run"], "An expression in a script would let its value run as code."
        env = {key: expanded(value) for key, value in step.get("env", {}).items()} | {
            "RUNNER_TEMP": str(self.temp),
            "GITHUB_ACTION_PATH": str(ROOT),
            "GITHUB_BASE_REF": "main",
            "GITHUB_OUTPUT": str(self.temp / "output"),
            "GITHUB_STEP_SUMMARY": str(self.temp / "summary"),
        }
        return subprocess.run(
            ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]],
            cwd=self.root / expanded(step["working-directory"]),
            env=os.environ | env,
            capture_output=True,
            text=True,
        )

    @property
    def outputs(self):
        return dict(line.split("=", 1) for line in (self.temp / "output").read_text().splitlines())


@pytest.fixture
def runner(project):
    base = project.commit(FILES | {"truegreen.toml": "mutation_time = 0"})
    project.git("update-ref", "refs/remotes/origin/main", base)
    project.git("checkout", "-q", "-b", "change")
    return Runner(project)


@pytest.fixture
def installed(runner):
    (runner.temp / "truegreen").symlink_to(Path(sys.executable).parents[1])
    return runner


def test_a_wrong_change_fails_the_step_with_a_summary_and_an_annotation(installed, project):
    project.commit({NEW_TESTS: TESTS, SOURCE: WRONG})
    done = installed.run("Verify", tests=f"{NEW_TESTS}\r\n\n", **{"allow-unproven": "true"})
    assert (done.returncode, installed.outputs["verdict"]) == (1, "rejected"), done.stdout
    log, _, commands = re.split(r"^::(\w+)::$", done.stdout, flags=re.MULTILINE)
    assert log.startswith("::stop-commands::")
    assert f"::error file={NEW_TESTS},line=5," in commands
    summary = (installed.temp / "summary").read_text()
    assert summary.startswith("## ❌ truegreen: rejected")
    assert Path(installed.outputs["markdown"]).read_text() == summary
    assert json.loads(Path(installed.outputs["receipt"]).read_text())["options"]["tests"] == [NEW_TESTS]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("inputs", "verdict", "code"),
    [({}, "unproven", 3), ({"allow-unproven": "true"}, "unproven", 0), ({"refactor": "true"}, "verified", 0)],
)
def test_only_a_verified_change_passes_unless_more_is_allowed(installed, project, inputs, verdict, code):
    project.commit({SOURCE: RIGHT})
    assert (installed.run("Verify", **inputs).returncode, installed.outputs["verdict"]) == (code, verdict)


def test_a_shallow_checkout_is_told_the_fix(installed, project):
    project.git("update-ref", "-d", "refs/remotes/origin/main")
    done = installed.run("Verify")
    assert (done.returncode, "fetch-depth: 0" in done.stdout) == (2, True)


def test_the_page_names_every_input_and_output():
    text = Page("action.md").text
    assert [name for name in (*ACTION["inputs"], *ACTION["outputs"]) if f"`{name}`" not in text] == []


def test_the_pages_commands(runner, project):
    project.commit({NEW_TESTS: TESTS, SOURCE: RIGHT})
    Page("action.md").run(project.root)


@pytest.mark.slow
def test_it_installs_itself_and_verifies(runner, project):
    project.commit({NEW_TESTS: TESTS, SOURCE: RIGHT})
    for step in ("Install truegreen", "Verify"):
        done = runner.run(step)
        assert done.returncode == 0, done.stdout + done.stderr
    assert runner.outputs["verdict"] == "verified"


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("actionlint"), reason="actionlint is not installed")
def test_actionlint_accepts_the_action_its_steps_and_the_pages_workflow(project):
    # actionlint reads an action's metadata, but only a workflow's steps.
    inputs = {name: {"type": "string"} for name in ACTION["inputs"]}
    job = {"runs-on": "ubuntu-latest", "steps": ACTION["runs"]["steps"]}
    steps = {"on": {"workflow_call": {"inputs": inputs}}, "jobs": {"steps": job}}
    [workflow] = Page("action.md").blocks("yaml")
    project.commit(
        {
            "action/action.yml": (ROOT / "action.yml").read_bytes(),
            ".github/workflows/page.yml": workflow.replace("OWNER/truegreen@REF", "./action"),
            ".github/workflows/steps.yml": yaml.dump(steps),
        }
    )
    done = subprocess.run(["actionlint"], cwd=project.root, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
