import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from truegreen.integrations.hook.install import SHARED

THEIRS = {
    "permissions": {"allow": ["Bash(make café)"]},
    "hooks": {
        "Stop": [{"hooks": [{"type": "command", "command": "notify-send 'truegreen hooks are fun'"}]}],
        "PreToolUse": [{"matcher": "Bash", "hooks": [{"type": "command", "command": "./guard"}]}],
    },
}


def handlers(project, event):
    groups = json.loads((project.root / SHARED).read_text())["hooks"][event]
    return [handler for group in groups for handler in group["hooks"]]


@pytest.mark.parametrize(("indent", "ending"), [("  ", "\n"), ("\t", "\r\n")])
def test_install_keeps_what_is_there_and_uninstall_restores_it(invoke, project, indent, ending):
    saved = (json.dumps(THEIRS, indent=indent, ensure_ascii=False) + "\n").replace("\n", ending).encode()
    project.write({SHARED: saved})
    assert invoke("hook", "install").exit_code == 0
    assert handlers(project, "Stop")[0] == THEIRS["hooks"]["Stop"][0]["hooks"][0]
    assert [len(handlers(project, event)) for event in ("Stop", "SessionStart", "PreToolUse")] == [2, 1, 1]
    assert "already" in invoke("hook", "install").stdout
    invoke("hook", "uninstall")
    assert (project.root / SHARED).read_bytes() == saved


def test_installing_again_replaces_the_options(invoke, project):
    invoke("hook", "install", "--max-blocks", 5)
    invoke("hook", "install", "--time-limit", "1h", "--test-cmd", "pytest -k 'a b'")
    [handler] = handlers(project, "Stop")
    assert "--max-blocks" not in handler["command"]
    assert "--test-cmd=pytest -k" in handler["command"]
    assert handler["timeout"] > 3600


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ('{\n"a": 1,\n}', "line 3: this is not valid JSON"),
        ("[]", "form"),
        ('{"hooks": {"Stop": {}}}', "form"),
    ],
)
def test_a_file_that_is_not_understood_is_left_alone(invoke, project, text, complaint):
    project.write({SHARED: text})
    refused = invoke("hook", "install")
    assert (refused.exit_code, complaint in refused.stderr) == (2, True)
    assert (project.root / SHARED).read_text() == text


def test_a_link_does_not_lead_out_of_the_project(invoke, project, tmp_path):
    (tmp_path / "outside").mkdir()
    (project.root / ".claude").symlink_to(tmp_path / "outside")
    assert "outside the project" in invoke("hook", "install").stderr
    assert not list((tmp_path / "outside").iterdir())


def test_the_bare_name_is_used_where_it_is_on_the_path_for_good(invoke, project, tmp_path, monkeypatch):
    script = Path(sys.executable).with_name("truegreen")
    monkeypatch.setenv("PATH", f"{script.parent}:{os.defpath}")
    invoke("hook", "install")
    assert handlers(project, "SessionStart")[0]["command"] == f"{script} hook"
    (tmp_path / "truegreen").symlink_to(script)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.defpath}")
    invoke("hook", "install")
    assert handlers(project, "SessionStart")[0]["command"] == "truegreen hook"

    (tmp_path / "truegreen").unlink()
    gone = subprocess.run(handlers(project, "Stop")[0]["command"], shell=True, capture_output=True)
    assert "NOT verified" in json.loads(gone.stdout)["stopReason"]
