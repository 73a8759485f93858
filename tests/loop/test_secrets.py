"""A secret of the user's reaches no record and no prompt, wherever it stands."""

from tests.support.durations import SOLVED, TASK
from tests.support.project import call
from truegreen.models.replay import ReplayModel
from truegreen.workspace import Repository


def test_a_secret_that_json_escapes_is_masked_in_the_receipt_and_its_note(loop, project, monkeypatch):
    monkeypatch.setenv("DB_PASSWORD", 'q"uo\\ted-4711')

    receipt = loop.run(*SOLVED, task=f'{TASK}. Log in with q"uo\\ted-4711.')

    assert receipt.task == f"{TASK}. Log in with [masked DB_PASSWORD]."
    assert "ted-4711" not in Repository.discover(project.root).read_note(receipt.branch)


def test_a_secret_in_the_test_command_is_masked_in_the_instructions(bare_loop, project, monkeypatch):
    monkeypatch.setenv("DB_PASSWORD", "dev-pass-123")
    project.commit({"check.sh": "exit 0\n"})
    sent = []
    complete = ReplayModel.complete
    monkeypatch.setattr(ReplayModel, "complete", lambda *given: sent.append(given[1]) or complete(*given))

    bare_loop.run(call("tester", "give_up", reason="No."), test_cmd="sh check.sh dev-pass-123")

    assert "sh check.sh [masked DB_PASSWORD]" in sent[0].system
