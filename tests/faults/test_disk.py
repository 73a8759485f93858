"""A disk that is full, a line that is torn, and a state directory that must not grow without end."""

import json
import random
import subprocess
import sys

import pytest

import truegreen
from tests.support import durations
from tests.support.pages import ROOT
from tests.support.project import call
from truegreen.errors import UsageError
from truegreen.record.escalations import read_escalations
from truegreen.record.runs import list_runs

QUICK = {"rigor": "quick", "mutation_time": 0}
OTHER_PHASES = [
    pytest.param(name, marks=pytest.mark.slow) for name in ["preflight", "red", "freeze", "green", "deliver"]
]


@pytest.mark.parametrize("phase", ["judge", *OTHER_PHASES])
def test_a_full_disk_is_named_harms_nothing_and_is_resumed(project, tmp_path, phase):
    small = tmp_path / "small"
    small.mkdir()
    own_mounts = ["bwrap", "--dev-bind", "/", "/", "--size", str(32 << 20), "--tmpfs", small]
    argv = [*own_mounts, sys.executable, "-m", "tests.faults.full_disk", small, phase]
    done = subprocess.run(argv, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    report = json.loads(done.stdout)
    assert "space" in report.pop("first")
    assert report == {"untouched": True, "resumed": "verified", "source": durations.RIGHT.strip()}


@pytest.mark.slow
def test_a_journal_whose_last_line_is_torn_resumes_to_the_same_branch(project, home):
    project.commit(durations.FILES)
    whole = truegreen.run(durations.TASK, repo=project.root, model=project.replay(*durations.SOLVED), **QUICK)
    (run,) = list_runs(home)
    run.journal.write_bytes(run.journal.read_bytes()[:-100])
    assert list_runs(home)[0].status == "interrupted"
    resumed = truegreen.resume(repo=project.root)
    assert (resumed.verdict, resumed.head, resumed.usage) == ("verified", whole.head, whole.usage)
    assert list_runs(home)[0].status == "verified"


@pytest.mark.slow
def test_a_crash_just_after_an_escalation_does_not_repeat_it(project, home):
    project.commit(durations.FILES)
    model = project.replay(call("tester", "give_up", reason="Too hard."))
    truegreen.run(durations.TASK, repo=project.root, model=model, **QUICK)
    (run,) = list_runs(home)
    run.journal.write_bytes(run.journal.read_bytes()[:-100])
    assert truegreen.resume(repo=project.root).stop_reason == "gave_up"
    assert len(read_escalations(home)) == 1


@pytest.mark.slow
def test_old_workspaces_are_pruned_and_only_small_records_add_up(project, home):
    project.commit(durations.FILES)
    model = project.replay(call("tester", "give_up", reason="Too hard."))
    sizes, receipts = [], []
    for number in range(4):
        project.write({"data.bin": random.Random(number).randbytes(1 << 20)})
        receipts.append(truegreen.run("x", repo=project.root, model=model, keep_workspaces=2, **QUICK))
        sizes.append(sum(path.lstat().st_size for path in home.rglob("*")))
    assert sizes[1] - sizes[0] > 1 << 20 and sizes[3] - sizes[1] < 200_000
    assert [run.store.exists() for run in list_runs(home)] == [True, True, False, False]
    with pytest.raises(UsageError, match="keep_workspaces"):
        truegreen.resume(receipts[0].run_id, repo=project.root)
