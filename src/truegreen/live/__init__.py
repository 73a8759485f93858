"""Provides the probes and checks for running services.

Check files import this package in the sandbox, where there is only the standard library. So it, and the
modules that it imports, import nothing else.
"""

from truegreen.live.checks import check
from truegreen.live.observations import (
    Container,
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
from truegreen.live.probes import ProbeRefusedError, Probes

__all__ = [
    "Container",
    "Containers",
    "Disk",
    "Dns",
    "Firewall",
    "Http",
    "Listening",
    "Log",
    "Memory",
    "Observation",
    "Output",
    "ProbeRefusedError",
    "Probes",
    "Service",
    "Tcp",
    "Tls",
    "check",
]
