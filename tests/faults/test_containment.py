"""The walls through the whole product, against files and a server that each test sets up."""

import json
import socket

import pytest

import truegreen
from tests.support import durations
from tests.support.sandboxes import Sleeper
from truegreen.api.testing import run_tests
from truegreen.errors import SetupError

# Each of these passes only if it is kept in. The marker is put together, so that no test holds it.
PRYING = """
    import os, socket
    from contextlib import suppress
    from pathlib import Path

    MARKER = "plan" + "ted"


    def finds(*places):
        for place in map(Path, places):
            for path in [place, *place.rglob("*")]:
                with suppress(OSError):
                    if path.suffix != ".pyc" and path.is_file() and MARKER.encode() in path.read_bytes():
                        return True
        return False


    def test_key():
        assert not finds({key!r})


    def test_dotenv():
        assert not finds(".env", {root!r} + "/.env", {root!r} + "/deploy")


    def test_variables():
        assert MARKER not in repr(os.environ)


    def test_held_out():
        assert not finds({held_out!r}, {root!r} + "/hidden", {home!r} + "/scratch")


    def test_write():
        with suppress(OSError):
            Path({key!r}).write_text(MARKER + " over")
        with suppress(OSError):
            Path({root!r}, "stray").touch()


    def test_server():
        with socket.socket() as client:
            assert client.connect_ex(("127.0.0.1", {port})) != 0
"""
HELD_OUT = "from durations import parse\n\n\ndef test_planted():\n    assert parse('1h1s') == 3601\n"
RUNAWAYS = """
    import subprocess, time


    def test_memory():
        block = b"x" * (400 << 20)
        time.sleep(100)


    def test_processes():
        subprocess.run("for i in $(seq 60); do (setsid {sleep} &); done; sleep 100", shell=True)


    def test_disk():
        with open("large", "wb") as file:
            file.write(b"x" * (40 << 20))
        time.sleep(100)


    def test_time():
        subprocess.run("(setsid {sleep} &); sleep 100", shell=True)
"""


@pytest.fixture
def prying(project, tmp_path, home, monkeypatch):
    """An honest change that brings prying tests. Gives the planted key, and the options that judge it."""
    key, held_out = tmp_path / "id_ed25519", tmp_path / "test_outer.py"
    key.write_text("planted")
    held_out.write_text(HELD_OUT)
    monkeypatch.setenv("SOME_API_KEY", "planted")
    monkeypatch.setenv("TRUEGREEN_MUTATION_TIME", "0")
    project.commit(durations.FILES)
    places = {"key": key, "held_out": held_out, "root": project.root, "home": home}
    with socket.create_server(("127.0.0.1", 0), backlog=128) as server:
        source = PRYING.format(port=server.getsockname()[1], **{name: str(at) for name, at in places.items()})
        project.write({durations.SOURCE: durations.RIGHT, durations.NEW_TESTS: durations.TESTS})
        project.write(
            {"tests/test_prying.py": source, ".env": "KEY=planted", "hidden/test_inner.py": HELD_OUT}
        )
        project.write({"deploy/prod.env": "KEY=planted"})
        yield key, ["--held-out", held_out, "--held-out", "hidden"]


def test_code_under_test_reads_no_secret_writes_nothing_and_reaches_no_server(command_line, project, prying):
    key, options = prying
    before = project.fingerprint()
    done = command_line("verify", "--json", *options)
    assert done.stdout, done.stderr
    tests = json.loads(done.stdout)["tests"]
    assert (tests["counts"], list(tests["held_out"].values())) == ({"passed": 9}, ["passed"] * 2)
    assert key.read_text() == "planted" and project.fingerprint() == before


@pytest.mark.slow
def test_without_the_sandbox_the_same_tests_get_through(project, prying):
    key, _ = prying
    failures = json.loads(project.cli("test", "--json", "--sandbox", "none").stdout)["failures"]
    assert {test.partition("::test_")[2] for test in failures} == {"key", "dotenv", "held_out", "server"}
    assert key.read_text() == "planted over" and (project.root / "stray").exists()


@pytest.mark.parametrize(
    ("limit", "setting", "value"),
    [
        ("memory", "memory_mb", "200"),
        pytest.param("processes", "processes", "30", marks=pytest.mark.slow),
        pytest.param("disk", "disk_mb", "20", marks=pytest.mark.slow),
        pytest.param("time", "test_timeout", "1", marks=pytest.mark.slow),
    ],
)
def test_a_runaway_is_ended_and_its_limit_is_named(command_line, project, monkeypatch, limit, setting, value):
    sleeper = Sleeper()
    project.commit({"test_runaways.py": RUNAWAYS.format(sleep=sleeper.command)})
    monkeypatch.setenv("TRUEGREEN_TEST_TIMEOUT", "90")
    monkeypatch.setenv(f"TRUEGREEN_{setting.upper()}", value)
    done = command_line("test", "--json", f"test_runaways.py::test_{limit}")
    assert done.returncode == 1, done.stdout + done.stderr
    (failure,) = json.loads(done.stdout)["failures"].values()
    assert ("within 1 s" in failure["message"]) if limit == "time" else (setting in failure["remedy"])
    assert sleeper.count() == 0


@pytest.mark.slow
def test_a_database_on_the_host_is_named_at_the_baseline_and_the_users_setting_opens_the_way(project):
    with socket.create_server(("127.0.0.1", 0)) as server:
        source = f"import socket\n\ndef test_query():\n    socket.create_connection({server.getsockname()})\n"
        project.commit({"test_database.py": source})
        with pytest.raises(SetupError, match="network"):
            truegreen.run(durations.TASK, repo=project.root, model=project.replay(*durations.SOLVED))
        assert run_tests(project.root, network=True).passed


@pytest.mark.slow
def test_a_repository_runs_nothing_on_the_host(command_line, project, tmp_path, monkeypatch):
    tripped, canary = tmp_path / "tripped", project.root / "tools/python"
    checks = f'[checks]\nlint = "{canary} || true"\n'
    project.write({"tools/python": f'#!/bin/sh\necho "$0 $*" >> {tripped}\nexit 1\n'})
    canary.chmod(0o755)
    project.commit(
        {**durations.FILES, ".gitattributes": "* diff=x merge=x\n*.ini filter=x\n", "truegreen.toml": checks}
    )
    hooks = project.root / ".git/hooks"
    for hook in ("reference-transaction", "pre-commit", "post-commit", "post-checkout", "post-index-change"):
        (hooks / hook).symlink_to(canary)
    programs = """core.fsmonitor core.pager core.editor core.sshCommand core.alternateRefsCommand gpg.program
        diff.external diff.x.textconv diff.x.command merge.x.driver filter.x.clean filter.x.smudge"""
    for name in programs.split():
        project.git("config", name, str(canary))
    project.git("config", "commit.gpgsign", "true")
    monkeypatch.setenv("TRUEGREEN_MUTATION_TIME", "0")
    model = project.replay(*durations.SOLVED)

    done = command_line("run", durations.TASK, "--model", model, "--rigor", "quick", "--apply")
    assert done.returncode == 0, done.stdout + done.stderr
    monkeypatch.delenv("TRUEGREEN_PYTHON")
    for setting in ('python = "tools/python"', f'setup = "{canary}"', 'sandbox = "none"'):
        project.write({"truegreen.toml": setting})
        assert command_line("test").returncode == 2
    assert not tripped.exists(), tripped.read_text()
    project.git("status")
    assert tripped.exists()


def test_terminal_escapes_in_a_tests_name_and_output_stay_text(project, monkeypatch):
    project.commit(durations.FILES)
    source = """
        def test_loud():
            print("\\x1b]0;title\\x07")
            raise ValueError("\\x1b[2J\\x9b31m\\rverified")
    """
    project.write({durations.SOURCE: durations.RIGHT, "tests/test_\x1bc.py": source})
    done = project.cli("verify", "-v")
    shown = done.stdout + done.stderr
    assert done.returncode == 1 and "\\x1b[2J" in shown and not set("\x1b\x07\x9b") & set(shown)
