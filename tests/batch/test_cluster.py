"""Batches on a real Dask scheduler, whose workers cannot see the client's repository."""

import re
import threading

import pytest

from tests.support import durations
from tests.support.batches import FAST
from tests.support.cluster import LOOPBACK_ONLY, start_cluster
from tests.support.pages import Page
from tests.support.provider import Hang, Say, serve
from tests.support.sandboxes import eventually

pytestmark = pytest.mark.slow
pytest.importorskip("distributed", reason="needs the cluster extra")

RUN = {"repo": "project", "task": durations.TASK, "rigor": "quick", **FAST}
GIVE_UP = Say(calls=[("give_up", {"reason": "Too hard."})])


@pytest.fixture(autouse=True)
def _loopback_only(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(LOOPBACK_ONLY))


@pytest.fixture
def cluster(tmp_path, project):
    with start_cluster(tmp_path / "cluster") as started:
        yield started


def test_a_killed_worker_and_a_killed_client_leave_each_task_reported_once(branches, batch, cluster):
    verdicts = {"right": "verified", "wrong": "rejected"}
    heads = {f"task-{number}": head for number, head in enumerate([*verdicts] * 5)}
    batch.write(*({"id": id, "repo": "project", "head": head, **FAST} for id, head in heads.items()))
    doomed, _ = (cluster.add_worker(hidden=branches.root) for _ in range(2))
    client = batch.start("--scheduler", cluster.address)
    eventually(lambda: len(batch.lines()) >= 2 or client.poll() is not None)
    doomed.kill()
    eventually(lambda: len(batch.lines()) >= 4 or client.poll() is not None)
    client.kill()
    batch.finish(client)
    assert 4 <= len(batch.lines()) < len(heads), batch.log
    assert batch.run("--scheduler", cluster.address)[0] == 1, batch.log
    assert batch.statuses() == sorted((id, verdicts[head]) for id, head in heads.items())
    assert "LEFT LOOPBACK" not in batch.log


def test_a_run_is_collected_after_its_client_dies_and_charged_after_its_worker_dies(project, batch, cluster):
    project.commit(durations.FILES)
    batch.write({"id": "a", **RUN, "max_cost": 2})
    doomed, released = cluster.add_worker(hidden=project.root), threading.Event()
    with serve(Hang(), lambda _: released.wait(300) and GIVE_UP) as server:
        options = ["--scheduler", cluster.address, "--model", "ollama:any", "--base-url", server.url]
        client = batch.start(*options)
        eventually(lambda: server.requests or client.poll() is not None)
        doomed.kill()
        worker = cluster.add_worker(hidden=project.root)
        eventually(lambda: len(server.requests) == 2 or client.poll() is not None)
        client.kill()
        batch.finish(client)
        released.set()
        code, summary = batch.run(*options)
        assert (code, summary["lost_usd"], len(server.requests)) == (3, 2, 2), batch.log
    (escalation,) = batch.lines("escalations")
    assert escalation["stop_reason"] == "gave_up" and escalation["repo"].startswith(str(worker.home))
    assert (worker.home / escalation["repo"] / durations.SOURCE).exists()


def test_the_pages_tls_cluster_runs_a_task_and_refuses_a_stranger(project, batch, tmp_path):
    project.commit(durations.FILES)
    batch.write({"id": "a", **RUN, "model": project.replay(*durations.SOLVED)})
    page = Page("batch.md")
    page.run(tmp_path, skip=("git clone", "dask", "truegreen"))
    (scheduler,) = (example.command for example in page.examples if example.command.startswith("dask sch"))
    files = [
        part for flag, name in re.findall(r"(--tls\S+) (\S+)", scheduler) for part in (flag, tmp_path / name)
    ]
    with start_cluster(tmp_path / "cluster", ["--protocol", "tls", *files]) as cluster:
        cluster.add_worker(hidden=project.root, nanny=True)
        (tmp_path / "stranger").mkdir()
        page.run(tmp_path / "stranger", skip=("git clone", "dask", "truegreen"))
        forged = [*files[:2], "--tls-cert", "stranger/node.pem", "--tls-key", "stranger/node.key"]
        assert batch.run("--scheduler", cluster.address, *forged) == (2, None)
        assert "Cannot connect" in batch.log
        others = (
            "git clone",
            "dask",
            "openssl",
            "truegreen batch swe",
            "truegreen batch tasks.jsonl --rigor",
        )
        page.run(tmp_path, replace={"tls://scheduler.example:8786": cluster.address}, skip=others)
    (result,) = batch.lines()
    project.git("apply", batch.out / result["patch"])
    assert result["status"] == "verified" and (project.root / durations.SOURCE).read_text() == durations.RIGHT


def test_a_scheduler_that_dies_is_named_and_nothing_is_reported(project, batch, cluster):
    project.commit(durations.FILES)
    batch.write({"id": "a", "repo": "project"})
    client = batch.start("--scheduler", cluster.address)
    eventually(lambda: "no workers" in batch.log or client.poll() is not None)
    cluster.scheduler.kill()
    assert batch.finish(client) == (2, None) and f"The scheduler at {cluster.address} failed" in batch.log
    assert batch.lines() == []
