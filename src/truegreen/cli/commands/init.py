from __future__ import annotations

from pathlib import Path

import click

from truegreen.cli import options


@click.command()
@options.repo
def command(repo: str) -> None:
    """Write a truegreen.toml that says what was detected, with the usual project settings as comments."""
    from truegreen.cli.screen import Screen
    from truegreen.integrations.starter import write_starter

    path = write_starter(Path(repo))
    Screen().say(f"Wrote {path}. Edit and commit it, then check the set-up with `truegreen doctor`.")
