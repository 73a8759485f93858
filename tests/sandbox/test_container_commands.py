"""What the container back end asks of an engine. The other files here meet a real one, where there is one."""

import json
import os
import shutil
import sys
from pathlib import Path

import pytest

from tests.support.sandboxes import PROJECT, Bench
from truegreen.errors import SetupError, UsageError
from truegreen.sandbox import Ending, Mount, open_sandbox

DOCKER = {"SecurityOptions": ["name=seccomp,profile=builtin"]}
ROOTLESS_DOCKER = {"SecurityOptions": ["name=rootless"]}
ROOTLESS_PODMAN = {"host": {"security": {"rootless": True}}}


@pytest.fixture
def engine(tmp_path, monkeypatch):
    """Puts the stand-in on an otherwise bare PATH, and gives a bench that uses it."""
    programs = tmp_path / "bin"
    programs.mkdir()
    (tmp_path / "work").mkdir()
    (programs / "bwrap").symlink_to(shutil.which("bwrap"))
    source = Path(__file__).with_name("stand_in_engine.py").read_text()
    (programs / "docker").write_text(f"#!{sys.executable} -S\n{source}")
    (programs / "docker").chmod(0o755)
    monkeypatch.setenv("PATH", str(programs))

    def opened(info=DOCKER):
        (programs / "info").write_text(json.dumps(info))
        return Bench(open_sandbox("container"), tmp_path, os.getuid())

    return opened


def last_call(bench, verb):
    calls = map(json.loads, (bench.folder / "bin/calls").read_text().splitlines())
    return [call for call in calls if call[0] == verb][-1]


def test_a_command_gets_every_wall_and_no_secret_on_the_command_line(engine):
    bench = engine()
    bench.write("work/.env", "planted")
    mounts = [Mount(bench.write("a,readonly=false/file", "shown").parent, PROJECT / "data")]
    fields = {"env": {"KEY": "given"}, "hidden": [PROJECT / ".env"], "limits": {"memory_mb": 99}}
    done = bench.shell('cat .env data/file; echo " $KEY"; [ ! -w data ]', mounts=mounts, **fields)
    assert (done.exit_code, done.output) == (0, "shown given\n")
    run = last_call(bench, "run")
    walls = {"--rm", "--network=none", "--cap-drop=ALL", "--security-opt=no-new-privileges", "--read-only"}
    assert walls | {"--memory=99m", "--memory-swap=99m", "--pids-limit=8192", "--env=HTTPS_PROXY="} <= {*run}
    assert "given" not in " ".join(run)


@pytest.mark.parametrize(
    ("info", "options"),
    [
        (DOCKER, {"--user=1234:99", "--userns=host"}),
        (ROOTLESS_DOCKER, {"--user=0:0"}),
        (ROOTLESS_PODMAN, {"--user=1234:99", "--userns=keep-id"}),
    ],
)
def test_the_container_runs_as_whoever_maps_to_the_user(engine, monkeypatch, info, options):
    bench = engine(info)
    monkeypatch.setattr(os, "getuid", lambda: 1234)
    monkeypatch.setattr(os, "getgid", lambda: 99)
    bench.run("true")
    assert options <= {*last_call(bench, "run")}


def test_a_container_that_runs_out_of_time_is_removed_by_name(engine, sleeper):
    bench = engine()
    assert bench.shell(sleeper.command, limits={"seconds": 0.1}).ending is Ending.TIME
    *removal, name = last_call(bench, "rm")
    assert removal == ["rm", "--force", "--volumes"] and f"--name={name}" in last_call(bench, "run")


def test_a_dockerfile_is_built_and_its_image_is_run(engine):
    bench = engine()
    bench.run("true", image=str(bench.write("docker/Dockerfile", "FROM scratch\n")))
    assert last_call(bench, "build")[-1] == str(bench.folder / "docker")
    assert "sha256:1234" in last_call(bench, "run")


def test_a_bad_image_is_named(engine):
    bench = engine()
    with pytest.raises(SetupError, match="Cannot pull missing: no such image"):
        bench.run("true", image="missing")
    with pytest.raises(UsageError, match="not the name of an image"):
        bench.run("true", image="--privileged")


def test_an_engine_that_is_not_running_is_named(engine):
    with pytest.raises(SetupError, match=r"(?s)Cannot connect.*Start Docker"):
        engine({"ServerErrors": ["Cannot connect to the Docker daemon"]})
