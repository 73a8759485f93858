"""Supports any runner that a command can start, through JUnit XML, TAP or just its exit code."""

from truegreen.languages.other.command import run_command, steers_command
from truegreen.languages.other.language import Other

__all__ = ["Other", "run_command", "steers_command"]
