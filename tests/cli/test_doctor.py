import json

import pytest

from tests.support.durations import FILES, NEW_TESTS, RIGHT, SOURCE, TARGET
from tests.support.interpreter import make_interpreter
from truegreen.models import specs


@pytest.fixture
def diagnose(invoke, monkeypatch):
    monkeypatch.setattr(specs, "is_installed", lambda: False)
    monkeypatch.setattr(specs, "ollama_models", lambda _: [])

    def diagnosed(*flags):
        done = invoke("doctor", "--json", *flags)
        return done.exit_code, {check["name"]: check for check in json.loads(done.stdout)}

    return diagnosed


def test_with_no_model_verify_still_works(diagnose, project):
    project.commit(FILES)
    code, checks = diagnose()
    assert (code, [name for name, check in checks.items() if check["health"] != "ok"]) == (0, ["model"])
    assert checks["baseline"]["detail"].startswith("1 test passed")
    assert "ANTHROPIC_API_KEY" in checks["model"]["fix"]


def test_a_missing_runner_is_a_problem_with_a_fix(diagnose, project, tmp_path):
    project.commit(FILES)
    code, checks = diagnose("--python", make_interpreter(tmp_path / "bare", packages=()))
    assert (code, checks["project"]["health"], checks["baseline"]["health"]) == (2, "problem", "skipped")
    assert "install pytest" in checks["project"]["fix"]


def test_a_named_model_is_checked_too(diagnose, project):
    project.commit(FILES)
    assert "Cannot read" in diagnose("--model", "replay:missing.jsonl")[1]["model"]["detail"]


def test_a_broken_setting_is_named(diagnose, project):
    project.commit({"truegreen.toml": "max_cots = 1"})
    code, checks = diagnose()
    assert (code, checks["settings"]["fix"]) == (2, "Did you mean `max_cost`?")


def test_the_test_command_tells_green_red_and_neither_apart(invoke, project):
    printing = "def test_hours_and_minutes():\n    print('\\x1b[2J')\n    assert False\n"
    project.commit(FILES | {NEW_TESTS: printing})
    assert invoke("test", "tests/test_single.py").exit_code == 0
    assert invoke("test", "-k", "no_such_name").exit_code == 3
    red = invoke("test", TARGET)
    assert (red.exit_code, r"\x1b[2J" in red.stdout, "\x1b" in red.stdout) == (1, True, False)


def test_what_a_repositorys_settings_name_runs_only_in_the_sandbox(invoke, project, tmp_path, monkeypatch):
    monkeypatch.delenv("TRUEGREEN_PYTHON")
    mark = tmp_path / "mark"
    program = f"#!/bin/sh\ntouch {mark}\nexit 1\n"
    project.write({"bin/python": program, **FILES})
    (project.root / "bin/python").chmod(0o755)

    project.commit({"truegreen.toml": 'python = "bin/python"'})
    assert "is part of the repository" in invoke("test").stderr

    project.commit({"truegreen.toml": 'test_cmd = "sh bin/python"\nchecks.lint = "bin/python"'})
    project.write({SOURCE: RIGHT})
    gates = {gate["name"]: gate for gate in json.loads(invoke("verify", "--json").stdout)["gates"]}
    assert gates["checks"]["status"] != "not_run"
    assert not mark.exists()

    invoke("test", "--sandbox", "none")
    assert mark.exists()
