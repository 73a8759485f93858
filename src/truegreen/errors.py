"""Reasons why truegreen could not run, sorted by who can act. Each ends a command with exit code 2."""

from __future__ import annotations


class TruegreenError(Exception):
    """Says what went wrong and what to do about it."""

    def __init__(self, message: str, fix: str = "") -> None:
        super().__init__(message, fix)
        self.message = message
        self.fix = fix

    def __str__(self) -> str:
        return f"{self.message}\n{self.fix}" if self.fix else self.message


class UsageError(TruegreenError):
    """An argument, a setting or an input file is wrong."""


class SetupError(TruegreenError):
    """The machine or the project lacks something: git, a sandbox, a runner, disk space."""


class ProviderError(TruegreenError):
    """The model's provider refused or failed, and retrying now will not help."""
