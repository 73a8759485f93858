"""Eight runs at once on one repository."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support import durations
from tests.support.crashes import busy_project
from tests.support.project import call
from truegreen.record.escalations import read_escalations


@pytest.mark.slow
def test_each_gets_its_own_branch_and_receipt_or_its_own_escalation(project, home, monkeypatch):
    before = busy_project(project.root).fingerprint()
    monkeypatch.setenv("TRUEGREEN_MUTATION_TIME", "0")
    monkeypatch.setenv("TRUEGREEN_KEEP_WORKSPACES", "1")  # each start prunes, beside runs that go on
    sources = [f"{durations.RIGHT}# {number}\n" for number in range(4)]
    reasons = [f"Reason {number}." for number in range(4)]
    endings = [*map(durations.writes_code, sources), *([call("coder", "give_up", reason=r)] for r in reasons)]
    models = [project.replay(*durations.writes_tests(), *ending) for ending in endings]

    def run(model):
        return project.cli("run", durations.TASK, "--rigor", "quick", "--json", "--model", model)

    with ThreadPoolExecutor(8) as pool:
        finished = list(pool.map(run, models))
    assert [done.returncode for done in finished] == [0] * 4 + [3] * 4, [done.stderr for done in finished]
    receipts = [json.loads(done.stdout) for done in finished]
    for receipt, source in zip(receipts, sources, strict=False):
        assert project.git("show", f"{receipt['branch']}:{durations.SOURCE}") == source.strip()
        note = project.git("notes", "--ref=truegreen", "show", receipt["branch"])
        assert json.loads(note)["run_id"] == receipt["run_id"]
    escalated = [(found.run_id, found.reason[-9:]) for found in read_escalations(home)]
    assert sorted(escalated) == sorted(zip((r["run_id"] for r in receipts[4:]), reasons, strict=True))
    assert project.fingerprint() == before
    project.git("fsck", "--strict")
