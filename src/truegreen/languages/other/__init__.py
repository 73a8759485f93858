"""Any test runner that can be named by a command: JUnit XML, TAP, or no more than an exit code."""

from truegreen.languages.other.command import run_command, steers_command
from truegreen.languages.other.language import Other

__all__ = ["Other", "run_command", "steers_command"]
