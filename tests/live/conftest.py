import os
from contextlib import ExitStack

import pytest

from examples.heal.certificates import Authority
from tests.support.project import Project
from tests.support.servers import Site, serving
from truegreen.healing.probes.broker import Broker
from truegreen.live import Probes
from truegreen.settings import Settings


@pytest.fixture
def start():
    """Starts a server for the length of the test."""
    with ExitStack() as stack:
        yield lambda server: stack.enter_context(serving(server))


@pytest.fixture
def site(start):
    return start(Site())


@pytest.fixture
def authority(tmp_path):
    return Authority(tmp_path)


@pytest.fixture
def probes(tmp_path):
    """Gives the probes for these targets and settings."""
    return lambda *targets, **given: Probes(Broker(Settings(targets=list(targets), **given), tmp_path).ask)


@pytest.fixture
def service(tmp_path):
    """An empty folder for a service's repository. It needs no interpreter."""
    (tmp_path / "service").mkdir()
    return Project(tmp_path / "service")


@pytest.fixture
def stand_in(tmp_path, monkeypatch):
    """Puts a shell script on PATH in the place of a system's program."""
    folder = tmp_path / "bin"
    folder.mkdir()
    monkeypatch.setenv("PATH", f"{folder}:{os.environ['PATH']}")

    def install(name, script):
        (folder / name).write_text(f"#!/bin/sh\n{script}\n")
        (folder / name).chmod(0o755)

    return install
