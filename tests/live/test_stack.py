"""Real nginx with TLS, an application and sshd, started here on loopback. The model is scripted."""

import dataclasses
import json
import re
import subprocess
import sys
from typing import get_type_hints

import pytest

from examples.heal import script
from examples.heal.stack import broken_shop, missing_programs
from tests.support.pages import ROOT, Page
from tests.support.project import Project
from truegreen.api.healing import heal, probes
from truegreen.live import Observation, Probes
from truegreen.live.probes import PROBES
from truegreen.record.runs import list_runs


def on_real_servers(test):
    missing = missing_programs()
    return pytest.mark.slow(pytest.mark.skipif(bool(missing), reason=f"needs {', '.join(missing)}")(test))


@pytest.fixture
def shop(tmp_path, monkeypatch):
    with broken_shop(tmp_path) as stack:
        for name, value in stack.environment.items():
            monkeypatch.setenv(name, value)
        yield stack


def scripted(shop, replies):
    return Project(shop.repo).replay(*json.loads(shop.fill(json.dumps(replies))))


@on_real_servers
def test_the_manual_heals_three_stacked_faults_and_the_saved_check_catches_a_new_break(shop, home):
    page = Page("heal.md")
    http, https = shop.targets
    places = {"http://shop.example.com": http, "https://shop.example.com": https, "--apply": "--apply --yes"}
    checks = ("truegreen check",)
    model = {"TRUEGREEN_MODEL": scripted(shop, script.REPLIES)}
    page.run(
        shop.repo, env=model, replace=places, skip=("python", "truegreen resume", "truegreen esc", *checks)
    )

    (run,) = list_runs(home)
    as_a_visitor = [
        json.loads(event.output.split("\n")[2])["error"]
        for event in run.events
        if event.event == "tool" and (event.name, event.subject) == ("probe", "http")
    ]
    faults = ["connection refused", "redirect loop", "certificate has expired"]
    assert all(seen.startswith(fault) for seen, fault in zip(as_a_visitor, faults, strict=True))
    assert [event.exit_code for event in run.events if event.event == "deployed" and event.ended] == [0, 0, 0]
    assert (run.receipt.verdict, run.receipt.scripted) == ("verified", True)
    assert (shop.server / "site.conf").read_text() == (shop.repo / "site.conf").read_text()

    (speed,) = page.blocks("python")
    log = str(shop.server / "error.log")
    Project(shop.repo).write({".truegreen/checks/speed.py": speed.replace("/var/log/nginx/error.log", log)})
    page.run(shop.repo, skip=("python", "truegreen heal", "truegreen resume", "truegreen esc"))
    for command in ("show", "report"):
        assert Project(shop.repo).cli(command).returncode == 0


@on_real_servers
def test_a_deploy_that_takes_the_site_down_is_rolled_back(shop):
    first_fix = script.REPLIES[:6]
    harm = [script.edit("listen 127.0.0.1:@HTTP_PORT@", "listen 127.0.0.1:@OLD_PORT@ backlog=9")]
    nonsense = [script.edit("backlog=9", "nonsense")]
    finish, give_up = script.reply("coder", "finish"), script.reply("coder", "give_up", reason="Stuck.")
    model = scripted(shop, [*first_fix, *harm, finish, *nonsense, finish, give_up])
    events = []
    service = {"targets": shop.targets, "ssh": "shop", "deploy": "./deploy.sh"}
    receipt = heal("Refused.", repo=shop.repo, model=model, yes=True, on_event=events.append, **service)
    deploys = [
        (event.rollback, event.exit_code) for event in events if event.event == "deployed" and event.ended
    ]
    assert deploys == [(False, 0), (False, 0), (True, 0), (False, 1), (True, 0)]
    assert receipt.verdict == "unproven"
    assert probes(repo=shop.repo, targets=shop.targets).tcp().open
    kept = Project(shop.repo).git("show", f"{receipt.branch}:site.conf")
    assert (shop.server / "site.conf").read_text().strip() == kept


@on_real_servers
def test_probes_over_ssh(shop):
    probe = probes(repo=shop.repo, ssh="shop", logs=[str(shop.server)])
    assert shop.ports["OLD_PORT"] in probe.listening().ports
    name = shop.server / "it's $(touch mark).log"
    name.write_text("[error] token=hunter22\n")
    assert probe.log(str(name)).errors == ("[error] token=[masked]",)
    assert probe.disk(str(name)).free_mb > 0
    (shop.server / "key.pub").write_text("")
    assert "Permission denied" in probe.memory().error


@on_real_servers
@pytest.mark.exhaustive
def test_the_example_runs_with_one_command():
    command = [sys.executable, "-m", "examples.heal"]
    done = subprocess.run(command, cwd=ROOT, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "VERIFIED" in done.stdout and "scripted" in done.stdout
    assert "shop.certificate: passed → failed" in done.stdout


@pytest.mark.parametrize("name", PROBES)
def test_the_manual_lists_each_probe_with_its_fields(name):
    (row,) = re.findall(rf"^\| `{name}\(.*", Page("heal.md").text, re.M)
    seen = get_type_hints(getattr(Probes, name))["return"]
    own = {field.name for field in dataclasses.fields(seen)} - {
        f.name for f in dataclasses.fields(Observation)
    }
    assert all(f"`{field}`" in row for field in own)
