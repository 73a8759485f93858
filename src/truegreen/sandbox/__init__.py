"""Runs untrusted commands in isolation."""

from truegreen.sandbox.base import Command, Completed, Ending, Limits, Mount, Process, Sandbox
from truegreen.sandbox.choice import interrupt_on_ctrl_c, open_sandbox

__all__ = [
    "Command",
    "Completed",
    "Ending",
    "Limits",
    "Mount",
    "Process",
    "Sandbox",
    "interrupt_on_ctrl_c",
    "open_sandbox",
]
