"""A provider that drops its connection in the middle of a reply, met by the real client in a whole run."""

import pytest

import truegreen
from tests.support import durations
from tests.support.crashes import busy_project
from tests.support.provider import DropMidReply, Say, serve
from truegreen.errors import ProviderError
from truegreen.models.remote import retry
from truegreen.record.escalations import read_escalations

REPLIES = [
    Say(calls=[(call["name"], call["arguments"]) for call in line["calls"]]) for line in durations.SOLVED
]


@pytest.mark.slow
def test_one_drop_is_retried_and_lasting_drops_stop_a_run_that_resumes(project, home, monkeypatch):
    monkeypatch.setattr(retry, "FIRST_WAIT", 0)
    before = busy_project(project.root).fingerprint()
    with serve(DropMidReply(), *REPLIES[:3], DropMidReply()) as server:
        settings = {
            "model": "openai:any",
            "base_url": f"{server.url}/v1",
            "rigor": "quick",
            "mutation_time": 0,
        }
        with pytest.raises(ProviderError):
            truegreen.run(durations.TASK, repo=project.root, **settings)
        (escalation,) = read_escalations(home)
        assert escalation.stop_reason == "error" and project.fingerprint() == before
        server.steps[:], asked = REPLIES[3:], len(server.requests)
        receipt = truegreen.resume(repo=project.root)
    assert (receipt.verdict, receipt.usage.requests, len(server.requests) - asked) == ("verified", 4, 1)
