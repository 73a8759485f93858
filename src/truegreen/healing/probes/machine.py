"""Probes the service's machine with fixed, read-only commands, sent through the user's `ssh`."""

from __future__ import annotations

import json
import posixpath
import re
import shlex
from pathlib import Path

from truegreen.errors import UsageError
from truegreen.healing.probes.programs import run_program
from truegreen.live.observations import Container, Containers, Disk, Firewall, Listening, Log, Memory, Service
from truegreen.live.probes import ProbeRefusedError
from truegreen.settings import Settings

THIS_MACHINE = "local"

_SSH_OPTIONS = "BatchMode=yes ForwardAgent=no ForwardX11=no ClearAllForwardings=yes RemoteCommand=none"
_PREAMBLE = 'export LC_ALL=C PATH="$PATH:/usr/sbin:/sbin"'
_NAME = re.compile(r"\w[\w@:.-]*", re.ASCII)
_PUBLISHED = re.compile(r":(\d+)(?:-(\d+))?->(\d+)(?:-\d+)?/(\w+)")
_FIREWALL = """
for tool in 'ufw status verbose' 'nft list ruleset' 'iptables -S'; do
    command -v "${tool%% *}" >/dev/null || continue
    rules=$($tool 2>/dev/null || sudo -n $tool 2>/dev/null) || continue
    found=$(printf '%s\\n%s' "${tool%% *}" "$rules")
    case $rules in '' | 'Status: inactive') ;; *) break ;; esac
done
[ -n "$found" ] || { echo 'none of ufw, nft and iptables can be run, even by sudo -n' >&2; exit 1; }
printf '%s\\n' "$found"
"""
# Links are followed first: a link in a log folder may lead anywhere.
_LOG_FILE = """
file=$(readlink -f -- {path}) || {{ echo 'no such file' >&2; exit 1; }}
for allowed in {allowed}; do
    allowed=$(readlink -f -- "$allowed") || continue
    case $file in "$allowed" | "$allowed"/*) exec tail -n {lines} -- "$file" ;; esac
done
echo 'it is a link that leads out of the log folders' >&2; exit 1
"""


class Machine:
    """Probes one machine. Each method raises OSError if it can observe nothing."""

    def __init__(self, settings: Settings) -> None:
        if settings.ssh and not re.fullmatch(r"[^\s-]\S*", settings.ssh):
            raise UsageError(
                f"`ssh` cannot be {settings.ssh!r}.",
                "Give HOST, USER@HOST or ssh://USER@HOST:PORT. Options go in your SSH configuration.",
            )
        self.name = settings.ssh or ""
        self._config = settings.ssh_config
        self._logs = settings.logs

    def disk(self, path: str, timeout: float) -> Disk:
        report = self._run(f"df -Pk -- {shlex.quote(_absolute(path))}", timeout)
        free, percent = _parsed(r"(\d+)\s+(\d+)%", report)
        return Disk(subject=path, percent_used=int(percent), free_mb=int(free) >> 10)

    def memory(self, timeout: float) -> Memory:
        report = self._run("cat /proc/meminfo", timeout)
        total, available = _parsed(r"(?s)MemTotal:\s*(\d+).*MemAvailable:\s*(\d+)", report)
        return Memory(subject=self.name, total_mb=int(total) >> 10, available_mb=int(available) >> 10)

    def service(self, unit: str, timeout: float) -> Service:
        command = f"systemctl show --property=LoadState,ActiveState,SubState,NRestarts -- {_named(unit)}"
        facts = dict(line.partition("=")[::2] for line in self._run(command, timeout).splitlines())
        if facts.get("LoadState", "not-found") == "not-found":
            raise OSError("there is no such unit")
        return Service(
            subject=unit,
            active=facts.get("ActiveState") == "active",
            state=f"{facts.get('ActiveState')} ({facts.get('SubState')})",
            restarts=int(facts.get("NRestarts") or 0),
        )

    def listening(self, timeout: float) -> Listening:
        # Both print the local address as the fourth column.
        rows = (line.split() for line in self._run("ss -ltn || netstat -ltn", timeout).splitlines())
        addresses = sorted({row[3] for row in rows if "LISTEN" in row})
        ports = sorted({int(address.rpartition(":")[2]) for address in addresses})
        return Listening(subject=self.name, ports=tuple(ports), addresses=tuple(addresses))

    def firewall(self, timeout: float) -> Firewall:
        tool, *rules = filter(None, map(str.strip, self._run(_FIREWALL, timeout).splitlines()))
        return Firewall(subject=self.name, tool=tool, rules=tuple(rules))

    def containers(self, timeout: float) -> Containers:
        listing = self._run("docker ps --all --format '{{json .}}'", timeout)
        rows = [json.loads(line) for line in listing.splitlines() if line.startswith("{")]
        return Containers(subject=self.name, named={row["Names"]: _container(row) for row in rows})

    def log(self, name: str, source: str, lines: int, timeout: float) -> Log:
        if source == "file":
            command = self._tail(_absolute(name), lines)
        elif source == "unit":
            command = f"journalctl --no-pager --quiet --lines={lines} --unit={_named(name)}"
        else:
            command = f"docker logs --tail {lines} -- {_named(name)} 2>&1"
        found = self._run(command, timeout).splitlines()
        if source == "unit" and not found:
            # journalctl says nothing of a misspelt unit, or of a journal that this user may not read.
            raise OSError("the journal shows nothing of this unit")
        return Log(subject=name, lines=tuple(found))

    def _tail(self, path: str, lines: int) -> str:
        if not any(Path(path).is_relative_to(allowed) for allowed in self._logs):
            raise ProbeRefusedError(
                f"{path} is not among the logs ({', '.join(self._logs)}). The user can add it to `logs`."
            )
        return _LOG_FILE.format(path=shlex.quote(path), allowed=shlex.join(self._logs), lines=lines)

    def _run(self, script: str, timeout: float) -> str:
        if not self.name:
            raise ProbeRefusedError(
                "This probe needs the service's machine. The user can name it with --ssh."
            )
        argv = ["sh", "-c", f"{_PREAMBLE}\n{script}"]
        if self.name != THIS_MACHINE:
            options = [f"-o{option}" for option in _SSH_OPTIONS.split()]
            options += ["-F", str(self._config)] if self._config else []
            argv = ["ssh", "-T", *options, "--", self.name, shlex.join(argv)]
        try:
            ran = run_program(argv, Path("/"), timeout, merged=False)
        except FileNotFoundError:
            raise OSError(f"{argv[0]} is not installed here") from None
        if ran.exit_code is None:
            raise TimeoutError
        if ran.exit_code:
            said = (ran.complaints or ran.output).strip().splitlines()
            raise OSError(said[-1] if said else f"exit code {ran.exit_code}")
        return ran.output


def _absolute(path: str) -> str:
    if not path.startswith("/") or not path.isprintable() or "\\" in path:
        raise ProbeRefusedError(f"{path!r} is not a plain absolute path.")
    return posixpath.normpath(path)


def _named(name: str) -> str:
    if not _NAME.fullmatch(name):
        raise ProbeRefusedError(f"{name!r} is not the name of a unit or a container.")
    return name


def _parsed(pattern: str, report: str) -> tuple[str, ...]:
    if match := re.search(pattern, report):
        return match.groups()
    raise OSError("the machine's answer has an unknown form")


def _container(row: dict[str, str]) -> Container:
    health = re.search(r"\((?:health: )?(healthy|unhealthy|starting)\)", row["Status"])
    ports = {
        port: f"{int(inner) + offset}/{protocol}"
        for first, last, inner, protocol in _PUBLISHED.findall(row["Ports"])
        for offset, port in enumerate(range(int(first), int(last or first) + 1))
    }
    return Container(row["Image"], row["State"], health[1] if health else "", ports)
