"""The `truegreen` command."""

from truegreen.cli.app import main

__all__ = ["main"]
