from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import click

from truegreen.cli import options
from truegreen.errors import UsageError

if TYPE_CHECKING:
    from truegreen.settings.approvals import Purpose


@click.command()
@click.argument("purpose", type=click.Choice(["verify", "run", "check", "heal"]), default="run")
@click.option("--base", metavar="REF", help="Read the settings from this commit, as `verify` does.")
@click.option("--head", metavar="REF", help="The change that `verify` will judge. Default: the working tree.")
@click.option("-y", "--yes", is_flag=True, help="Print each request, and approve it without asking.")
@options.repo
def command(purpose: Purpose, base: str | None, head: str | None, yes: bool, repo: str) -> None:
    """Approve installing the project's dependencies, and what its settings ask to run outside the sandbox.

    An approval holds for this repository and this exact text. At a terminal, commands ask by themselves.
    """
    from truegreen.api.approving import approve
    from truegreen.cli.progress import working
    from truegreen.cli.questions import confirmer
    from truegreen.cli.screen import Screen

    def confirm(action: str, detail: str) -> bool:
        if not yes and (ask := confirmer(progress)):
            return ask(action, detail)
        progress.screen.say(action)
        progress.screen.quote(detail, indent=2)
        if not yes:
            raise UsageError("There is no terminal to ask at.", "Read the request above, then add --yes.")
        return True

    with working() as progress:
        approve(Path(repo), purpose, base, head, confirm)
    Screen().say(f"All that `truegreen {purpose}` needs is approved.")
