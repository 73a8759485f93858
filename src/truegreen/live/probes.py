"""Defines the probes as a check or a program calls them. The broker on the host makes them."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Literal, TypeVar

from truegreen.live.observations import (
    Containers,
    Disk,
    Dns,
    Firewall,
    Http,
    Listening,
    Log,
    Memory,
    Observation,
    Output,
    Service,
    Tcp,
    Tls,
)

Seen = TypeVar("Seen", bound=Observation)
Ask = Callable[[str, dict[str, Any]], Observation]
RecordKind = Literal["A", "AAAA", "CAA", "CNAME", "MX", "NS", "TXT"]
LogSource = Literal["file", "unit", "container"]


class ProbeRefusedError(ValueError):
    """The probe was not made: it asks for something that the user has not named, or makes no sense."""


class Probes:
    """Read-only probes of a service. With no address, a probe takes the first target."""

    def __init__(self, ask: Ask) -> None:
        self._ask = ask

    def dns(self, name: str = "", kind: RecordKind = "A", *, timeout: float = 10) -> Dns:
        """The records of a target's host name."""
        return self._see(Dns, "dns", timeout, name=name, kind=kind)

    def tcp(self, address: str = "", *, timeout: float = 10) -> Tcp:
        """Whether a URL's port, or host:port, takes a connection."""
        return self._see(Tcp, "tcp", timeout, address=address)

    def tls(self, address: str = "", *, timeout: float = 10) -> Tls:
        """The certificate there, valid or not. With no address, that of the first https target."""
        return self._see(Tls, "tls", timeout, address=address)

    def http(self, url: str = "", *, follow: bool = True, timeout: float = 10) -> Http:
        """A GET of a URL, or of a path on the first target. Redirects are followed among the targets."""
        return self._see(Http, "http", timeout, url=url, follow=follow)

    def disk(self, path: str = "/", *, timeout: float = 10) -> Disk:
        """The SSH host's file system that holds a path."""
        return self._see(Disk, "disk", timeout, path=path)

    def memory(self, *, timeout: float = 10) -> Memory:
        """The SSH host's memory."""
        return self._see(Memory, "memory", timeout)

    def service(self, unit: str, *, timeout: float = 10) -> Service:
        """A systemd unit on the SSH host."""
        return self._see(Service, "service", timeout, unit=unit)

    def listening(self, *, timeout: float = 10) -> Listening:
        """The TCP ports that are listened on at the SSH host."""
        return self._see(Listening, "listening", timeout)

    def firewall(self, *, timeout: float = 10) -> Firewall:
        """The SSH host's rules, from ufw, nft or iptables."""
        return self._see(Firewall, "firewall", timeout)

    def containers(self, *, timeout: float = 10) -> Containers:
        """The SSH host's Docker containers, by name: each has image, state, health and published ports."""
        return self._see(Containers, "containers", timeout)

    def log(self, name: str, source: LogSource = "file", *, lines: int = 200, timeout: float = 10) -> Log:
        """The last lines of a log on the SSH host. `errors` holds those that look like one."""
        return self._see(Log, "log", timeout, name=name, source=source, lines=lines)

    def command(self, name: str, *, timeout: float = 10) -> Output:
        """One of the commands that the user has declared."""
        return self._see(Output, "command", timeout, name=name)

    def _see(self, expected: type[Seen], probe: str, timeout: float, /, **arguments: Any) -> Seen:
        seen = self._ask(probe, {**arguments, "timeout": timeout})
        assert isinstance(seen, expected)
        return seen


PROBES = tuple(name for name in vars(Probes) if not name.startswith("_"))
