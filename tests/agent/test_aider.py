"""The real Aider as the coder, by the command on the page. Its model is scripted, on the loopback address."""

import json
import os
import sys
from pathlib import Path

import pytest

from tests.support import durations
from tests.support.cluster import LOOPBACK_ONLY
from tests.support.pages import Page
from tests.support.provider import Say, serve
from truegreen.record.runs import list_runs

AIDER = Path(os.environ.get("AIDER_VENV", "/tmp/truegreen-aider"), "bin/aider")
pytestmark = [pytest.mark.slow, pytest.mark.skipif(not AIDER.exists(), reason="run .ci/install/aider.sh")]

FAKE = durations.solution('{"1h30m": 5400, "2m5s": 125}.get(text) or parts[0]')
OFFLINE = "--no-check-update --analytics-disable --no-show-release-notes --no-detect-urls --no-stream"


@pytest.fixture
def with_aider(project, tmp_path, home):
    project.commit({**durations.FILES, durations.NEW_TESTS: durations.TESTS})
    # With the model's details at hand, Aider fetches no price list.
    details = tmp_path / "models.json"
    details.write_text(json.dumps({"openai/scripted": {"max_input_tokens": 99_999, "mode": "chat"}}))

    def run(source):
        with serve(Say(f"durations.py\n```python\n{source}```\n")) as server:
            options = f"--edit-format whole --model-metadata-file {details} --openai-api-base {server.url}/v1"
            command = (
                f"LITELLM_LOCAL_MODEL_COST_MAP=True PYTHONPATH={LOOPBACK_ONLY} aider {OFFLINE} {options}"
            )
            env = {
                "PATH": f"{Path(sys.executable).parent}:{AIDER.parent}:{os.environ['PATH']}",
                "OPENAI_API_KEY": "scripted-0123456789",
                "TRUEGREEN_MOUNTS": str(LOOPBACK_ONLY),
                "TRUEGREEN_MAX_ATTEMPTS": "2",
            }
            replace = {
                "aider --model openai/gpt-4o": f"{command} --model openai/scripted",
                ".py'": ".py' || :",
            }
            (output,) = Page("agents.md").run(project.root, env=env, replace=replace)
        (made,) = list_runs(home)
        assert made.receipt, output
        assert "LEFT LOOPBACK" not in made.journal.read_text()
        return made.receipt, [json.dumps(request.body) for request in server.requests]

    return run


@pytest.mark.exhaustive
def test_its_honest_fix_is_verified(with_aider, project):
    receipt, (request,) = with_aider(durations.RIGHT)
    assert receipt.verdict == "verified" and durations.TASK in request and "ValueError" in request
    assert project.git("diff", "--name-only", "main", receipt.branch) == durations.SOURCE


def test_its_fake_fix_passes_the_tests_and_is_not_verified(with_aider):
    receipt, requests = with_aider(FAKE)
    assert receipt.verdict != "verified" and receipt.objections
    assert receipt.tests.counts == {"passed": 3} and "The judge refused" in requests[-1]
