"""These run on this machine; test_stack.py sends the same commands through a real sshd.

systemd and the firewall tools are stand-in scripts, and the Docker engine is a mock behind the real client.
"""

import json
import shutil

import psutil
import pytest

from truegreen.errors import UsageError
from truegreen.live import Container, ProbeRefusedError


def test_disk_and_memory_agree_with_the_system(probes, tmp_path):
    probe = probes(ssh="local")
    assert probe.disk(str(tmp_path)).percent_used == pytest.approx(
        psutil.disk_usage(str(tmp_path)).percent, abs=2
    )
    assert "No such file" in probe.disk(str(tmp_path / "missing")).error
    memory = probe.memory()
    assert 0 < memory.available_mb <= memory.total_mb == psutil.virtual_memory().total >> 20


@pytest.mark.skipif(not (shutil.which("ss") or shutil.which("netstat")), reason="needs ss or netstat")
def test_listening_ports(probes, site):
    listening = probes(ssh="local").listening()
    assert site.port in listening.ports and f"127.0.0.1:{site.port}" in listening.addresses


def test_service_state(probes, stand_in):
    stand_in(
        "systemctl",
        """[ "$4" = shop ] || { echo LoadState=not-found; exit; }
        printf 'NRestarts=4\\nLoadState=loaded\\nActiveState=activating\\nSubState=auto-restart\\n'""",
    )
    unit = probes(ssh="local").service("shop")
    assert (unit.active, unit.state, unit.restarts) == (False, "activating (auto-restart)", 4)
    assert probes(ssh="local").service("shp").error == "there is no such unit"


def test_firewall_rules_come_from_the_tool_that_has_any(probes, stand_in):
    for name in ("ufw", "nft", "iptables", "sudo"):
        stand_in(name, "exit 1")
    assert "none of ufw" in probes(ssh="local").firewall().error
    stand_in("ufw", "echo 'Status: inactive'")
    stand_in("iptables", "printf -- '-P INPUT DROP\\n-A INPUT -p tcp --dport 22 -j ACCEPT\\n'")
    firewall = probes(ssh="local").firewall()
    assert (firewall.tool, firewall.rules[0], len(firewall.rules)) == ("iptables", "-P INPUT DROP", 2)


@pytest.mark.skipif(not shutil.which("docker"), reason="needs the docker client")
def test_containers_and_published_ports(probes, site, monkeypatch, tmp_path):
    published = [(8080, 80), (9000, 7000), (9001, 7001)]
    ports = [{"IP": "0.0.0.0", "PublicPort": a, "PrivatePort": b, "Type": "tcp"} for a, b in published]
    rows = [
        {
            "Names": ["/web"],
            "Image": "nginx:1",
            "State": "running",
            "Status": "Up (unhealthy)",
            "Ports": ports,
        },
        {"Names": ["/db"], "Image": "postgres", "State": "exited", "Status": "Exited (1) 2 hours ago"},
    ]
    site.pages["/v1.44/containers/json"] = (200, {"Content-Type": "application/json"}, json.dumps(rows))
    monkeypatch.setenv("DOCKER_HOST", f"tcp://127.0.0.1:{site.port}")
    monkeypatch.setenv("DOCKER_API_VERSION", "1.44")
    monkeypatch.setenv("DOCKER_CONFIG", str(tmp_path))
    for name in ("DOCKER_CONTEXT", "DOCKER_TLS_VERIFY"):
        monkeypatch.delenv(name, raising=False)
    assert probes(ssh="local").containers(timeout=60).named == {
        "web": Container(
            "nginx:1", "running", "unhealthy", {8080: "80/tcp", 9000: "7000/tcp", 9001: "7001/tcp"}
        ),
        "db": Container("postgres", "exited", "", {}),
    }


def test_logs_give_their_errors_with_secrets_masked(probes, tmp_path, stand_in):
    (tmp_path / "app.log").write_text("old error\nGET / 200\n[crit] login with password=hunter22 failed\n")
    probe = probes(ssh="local", logs=[str(tmp_path)])
    log = probe.log(str(tmp_path / "app.log"), lines=2)
    assert (len(log.lines), log.errors) == (2, ("[crit] login with password=[masked] failed",))
    stand_in("journalctl", '[ "$4" != --unit=shop ] || echo "$@"')
    stand_in("docker", 'echo "$@" >&2')
    assert probe.log("shop", "unit").lines == ("--no-pager --quiet --lines=200 --unit=shop",)
    assert probe.log("shp", "unit").error
    assert probe.log("web", "container", lines=5).lines == ("logs --tail 5 -- web",)


def test_only_the_named_logs_can_be_read(probes, tmp_path):
    logs = tmp_path / "logs"
    logs.mkdir()
    (tmp_path / "logs-private").write_text("private")
    (logs / "link").symlink_to(tmp_path / "logs-private")
    probe = probes(ssh="local", logs=[str(logs)])
    for path in (f"{tmp_path}/logs-private", f"{logs}/../logs-private", "logs/app.log"):
        with pytest.raises(ProbeRefusedError):
            probe.log(path)
    through = probe.log(str(logs / "link"))
    assert through.lines == () and "leads out" in through.error


def test_arguments_never_become_commands(probes, tmp_path):
    probe, mark = probes(ssh="local", logs=[str(tmp_path)]), tmp_path / "mark"
    for text in (f"x; touch {mark}", f"$(touch {mark})", f"'; touch {mark}; '", "--version"):
        assert probe.disk(f"{tmp_path}/{text}").error and probe.log(f"{tmp_path}/{text}").error
        with pytest.raises(ProbeRefusedError):
            probe.service(text)
        with pytest.raises(ProbeRefusedError):
            probe.log(text, "container")
    assert not mark.exists()


def test_no_machine_is_probed_unless_one_is_named(probes):
    with pytest.raises(ProbeRefusedError, match="--ssh"):
        probes().memory()
    with pytest.raises(UsageError, match="SSH configuration"):
        probes(ssh="-v")


def test_only_declared_commands_run_and_they_time_out(probes, tmp_path):
    probe = probes(probe_commands={"where": "pwd; exit 3", "slow": "sleep 600"})
    output = probe.command("where")
    assert (output.exit_code, output.text) == (3, f"{tmp_path}\n")
    assert probe.command("slow", timeout=0.1).error == "timed out"
    with pytest.raises(ProbeRefusedError, match="those are: where, slow"):
        probe.command("pwd")


def test_an_answer_of_an_unknown_form_is_the_probes_error_and_no_crash(probes, stand_in):
    stand_in("systemctl", "printf 'LoadState=loaded\\nNRestarts=[not set]\\n'")
    stand_in("docker", """echo '{"Names": ["shop"]}'""")
    probe = probes(ssh="local")
    assert "unknown form" in probe.service("shop").error and "unknown form" in probe.containers().error
