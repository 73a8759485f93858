from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import click

from truegreen.cli import options
from truegreen.errors import UsageError

if TYPE_CHECKING:
    from truegreen.settings.trust import Purpose


@click.command()
@click.argument("purpose", type=click.Choice(["verify", "run", "check", "heal"]), default="run")
@click.option("--base", metavar="REF", help="Read the settings from this commit, as `verify` does.")
@click.option("-y", "--yes", is_flag=True, help="Print each request, and approve it without asking.")
@options.repo
def command(purpose: Purpose, base: str | None, yes: bool, repo: str) -> None:
    """Approve what the repository's settings ask a command to run on your machine or with the network.

    An approval holds for this repository and this exact text. At a terminal, commands ask by themselves.
    """
    from contextlib import closing
    from functools import partial
    from tempfile import TemporaryDirectory

    from truegreen.cli.progress import working
    from truegreen.cli.questions import confirmer
    from truegreen.cli.screen import Screen
    from truegreen.settings import load_settings
    from truegreen.workspace import Repository, Store

    def confirm(action: str, detail: str) -> bool:
        if not yes and (ask := confirmer(progress)):
            return ask(action, detail)
        progress.screen.say(action)
        progress.screen.quote(detail, indent=2)
        if not yes:
            raise UsageError("There is no terminal to ask at.", "Read the request above, then add --yes.")
        return True

    repository = Repository.discover(Path(repo))
    # `verify` reads the settings of its base, and other commands those of the working tree.
    commit = base or (repository.default_base() if purpose == "verify" else None)
    load = partial(load_settings, repository.root, repository.folder, {}, confirm=confirm, purpose=purpose)
    with working() as progress:
        if commit:
            with TemporaryDirectory() as scratch, closing(Store(Path(scratch), repository)) as store:
                load(read=partial(store.read, store.tree_of(commit)))
        if not base:
            load()
    Screen().say(f"All that `truegreen {purpose}` needs is approved.")
