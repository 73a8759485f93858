"""Defines the result of each probe."""

from __future__ import annotations

import re
from dataclasses import dataclass, field

_ERROR_LINE = re.compile(r"\b(error|crit|critical|alert|emerg|fatal|panic)\b|traceback|exception", re.I)


@dataclass(frozen=True, kw_only=True)
class Observation:
    subject: str
    error: str = ""  # why nothing could be seen. It fails the check, whatever the check asserts
    seconds: float = 0.0

    def __str__(self) -> str:
        """Return one line, which stays the same for as long as the service does."""
        return f"{type(self).__name__.lower()} {self.subject}: {self.error or self._summary()}"

    def _summary(self) -> str:
        raise NotImplementedError


@dataclass(frozen=True, kw_only=True)
class Dns(Observation):
    records: tuple[str, ...] = ()

    def _summary(self) -> str:
        return ", ".join(self.records) or "no records"


@dataclass(frozen=True, kw_only=True)
class Tcp(Observation):
    open: bool = False
    problem: str = ""

    def _summary(self) -> str:
        return "open" if self.open else self.problem


@dataclass(frozen=True, kw_only=True)
class Tls(Observation):
    valid: bool = False  # the chain is trusted, the name matches and the dates hold
    problem: str = ""
    name_matches: bool = False
    days_left: float = 0.0
    names: tuple[str, ...] = ()
    issuer: str = ""
    protocol: str = ""

    def _summary(self) -> str:
        return f"{self.problem or 'valid'}, {self.days_left:.0f} days left, for {', '.join(self.names)}"


@dataclass(frozen=True, kw_only=True)
class Http(Observation):
    status: int = 0
    url: str = ""  # the last that was asked for
    redirects: tuple[str, ...] = ()  # where each redirect led
    headers: dict[str, str] = field(default_factory=dict)  # by lower-case name
    body: str = ""

    def _summary(self) -> str:
        if self.redirects:
            return f"{self.status} at {self.url}"
        location = self.headers.get("location")
        return f"{self.status} to {location}" if location else str(self.status)


@dataclass(frozen=True, kw_only=True)
class Disk(Observation):
    percent_used: int = 0
    free_mb: int = 0

    def _summary(self) -> str:
        return f"{self.percent_used}% used"


@dataclass(frozen=True, kw_only=True)
class Memory(Observation):
    total_mb: int = 0
    available_mb: int = 0

    def _summary(self) -> str:
        return f"{self.available_mb:,} of {self.total_mb:,} MB available"


@dataclass(frozen=True, kw_only=True)
class Service(Observation):
    active: bool = False
    state: str = ""
    restarts: int = 0

    def _summary(self) -> str:
        return self.state


@dataclass(frozen=True, kw_only=True)
class Listening(Observation):
    ports: tuple[int, ...] = ()
    addresses: tuple[str, ...] = ()

    def _summary(self) -> str:
        return ", ".join(self.addresses) or "nothing listens"


@dataclass(frozen=True, kw_only=True)
class Firewall(Observation):
    tool: str = ""
    rules: tuple[str, ...] = ()

    def _summary(self) -> str:
        return f"{len(self.rules)} lines of rules from {self.tool}"


@dataclass(frozen=True)
class Container:
    image: str
    state: str
    health: str
    ports: dict[int, str]  # by the published port, the container's own, such as "80/tcp"


@dataclass(frozen=True, kw_only=True)
class Containers(Observation):
    named: dict[str, Container] = field(default_factory=dict)

    def _summary(self) -> str:
        return ", ".join(f"{name} {one.state}" for name, one in self.named.items()) or "none"


@dataclass(frozen=True, kw_only=True)
class Log(Observation):
    lines: tuple[str, ...] = ()

    @property
    def errors(self) -> tuple[str, ...]:
        return tuple(line for line in self.lines if _ERROR_LINE.search(line))

    def _summary(self) -> str:
        errors = self.errors
        return f"{len(errors)} with errors, the last: {errors[-1]}" if errors else "no errors"


@dataclass(frozen=True, kw_only=True)
class Output(Observation):
    exit_code: int = 0
    text: str = ""

    def _summary(self) -> str:
        return f"exit code {self.exit_code}"
