"""What each release stored keeps opening. The samples are runs with a scripted model; never edit one."""

import json
import shutil
from pathlib import Path

import pytest

from truegreen.loop.graph import restore
from truegreen.record.escalations import ESCALATION_VERSION, read_escalations
from truegreen.record.events import JOURNAL_VERSION
from truegreen.record.lines import read_lines
from truegreen.record.receipt import RECEIPT_VERSION, Receipt
from truegreen.record.runs import list_runs

SAMPLES = Path(__file__).with_name("samples")
VERSIONS = range(1, max(JOURNAL_VERSION, RECEIPT_VERSION, ESCALATION_VERSION) + 1)


@pytest.fixture(params=VERSIONS)
def stored(request, home):
    shutil.copytree(SAMPLES / str(request.param), home)
    (run,) = list_runs(home)
    return run


def holds(opened, record):
    """Whether every stored value is there. A later release may add fields."""
    if isinstance(record, dict):
        return all(key in opened and holds(opened[key], value) for key, value in record.items())
    if isinstance(record, list):
        return len(opened) == len(record) and all(map(holds, opened, record))
    return opened == record


def dumped(models):
    return [model.model_dump(mode="json") for model in models]


def test_nothing_stored_is_lost_on_reading(stored, home):
    lines = list(read_lines(stored.journal))
    receipt = (stored.folder / "receipt.json").read_text()
    last_state = [line["state"] for line in lines if line["event"] == "checkpoint"][-1]

    assert holds(dumped(stored.events), lines)
    assert holds(dumped([restore(stored.events)]), [last_state])
    assert holds(dumped([Receipt.model_validate_json(receipt)]), [json.loads(receipt)])
    assert holds(dumped(read_escalations(home)), list(read_lines(home / "escalations.jsonl")))
    assert stored.receipt.verdict == "verified" and read_escalations(home)[0].stop_reason == "max_attempts"


def test_the_commands_open_it(stored, project, tmp_path):
    assert "+    return sum(parts)" in project.cli("show", stored.id, "--diff").stdout
    assert project.cli("report", stored.id, "--output", tmp_path / "page.html").returncode == 0
    assert stored.started.task in (tmp_path / "page.html").read_text()
