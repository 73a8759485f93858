"""Kills a whole run at a chosen point, resumes it, and holds the result against an undisturbed run."""

import json
import os
import signal
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import truegreen
from tests.support import durations
from tests.support.project import Project, call
from truegreen.record.escalations import read_escalations
from truegreen.record.events import Entered
from truegreen.record.runs import list_runs

SCRIPTS = {
    "verified": [
        *durations.writes_tests(),
        *durations.writes_code(durations.WRONG),
        *durations.writes_code(),
    ],
    "escalated": [
        *durations.writes_tests(),
        *durations.writes_code(durations.WRONG),
        call("coder", "give_up", reason="Too hard."),
    ],
}


def busy_project(root):
    """With staged, unstaged, untracked and ignored work of the user's."""
    root.mkdir(parents=True, exist_ok=True)
    project = Project(root)
    project.commit({**durations.FILES, ".gitignore": "*.log\n", "notes.md": "committed\n"})
    project.write({"notes.md": "staged\n"}).git("add", "notes.md")
    return project.write({"notes.md": "unstaged\n", "draft.md": "untracked\n", "debug.log": "ignored\n"})


def essence(project, home, receipt):
    """All that a fault must not change."""
    escalations = read_escalations(home)
    return {
        "verdict": (receipt.verdict, receipt.stop_reason, receipt.head_tree),
        "requests": receipt.usage.requests,
        "branches": project.git("for-each-ref", "--format=%(refname) %(tree)", "refs/heads"),
        "note": receipt.branch
        and json.loads(project.git("notes", "--ref=truegreen", "show", receipt.branch))["verdict"],
        "escalations": [(found.stop_reason, found.reason, found.tried) for found in escalations],
        "locks": list(project.root.glob(".git/**/*.lock")),
    }


@dataclass
class Crash:
    effects: int
    killed_in: str | None  # the phase
    essence: dict


def crash(folder, python, script, point):
    """Point 0 is the undisturbed run."""
    project, home = busy_project(folder / "project"), folder / "home"
    before = project.fingerprint()
    settings = {"home": home, "python": python, "rigor": "quick", "mutation_time": 0}
    settings["model"] = project.replay(*SCRIPTS[script])
    env = os.environ | {f"TRUEGREEN_{name.upper()}": str(value) for name, value in settings.items()}
    argv = [sys.executable, "-P", Path(__file__).with_name("kill_at.py"), str(point), "run", durations.TASK]
    done = subprocess.run(argv, cwd=project.root, env=env, input="", capture_output=True, text=True)
    report = json.loads(done.stdout)
    assert report["orphans"] == []
    assert report["code"] in (0, 3, -signal.SIGKILL), done.stderr
    assert project.fingerprint() == before
    runs = list_runs(home)
    phases = [event.phase.value for run in runs for event in run.events if isinstance(event, Entered)]
    if not runs:
        receipt = truegreen.run(durations.TASK, repo=project.root, **settings)
    else:
        receipt = runs[0].receipt or truegreen.resume(repo=project.root, **settings)
    assert project.fingerprint() == before
    project.git("fsck", "--strict")
    killed_in = ["start", *phases][-1] if report["code"] < 0 else None
    return Crash(report["effects"], killed_in, essence(project, home, receipt))
