from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

from truegreen.cli import options

if TYPE_CHECKING:
    from truegreen.api.doctor import Check
    from truegreen.cli.screen import Screen


@click.command()
@options.model
@options.project
@options.as_json
def command(as_json: bool, **given: Any) -> None:
    """Check git, the settings, the sandbox, the project, its tests and the model. It sends no model request.

    Exits with 2 if `verify` could not run here. A missing model is only a warning.
    """
    from dataclasses import asdict

    from truegreen.api.doctor import diagnose
    from truegreen.cli.app import COULD_NOT_RUN
    from truegreen.cli.progress import working
    from truegreen.cli.questions import confirmer
    from truegreen.cli.receipts import print_json
    from truegreen.cli.screen import Screen

    with working() as progress:
        checks = diagnose(confirm=confirmer(progress), on_progress=progress.set_status, **given)
    if as_json:
        print_json([asdict(check) for check in checks])
    else:
        _print(Screen(), checks)
    if any(check.health == "problem" for check in checks):
        raise click.exceptions.Exit(COULD_NOT_RUN)


def _print(screen: Screen, checks: list[Check]) -> None:
    from truegreen.cli.screen import mark

    width = max(len(check.name) for check in checks) + 2
    for check in checks:
        screen.say(check.detail, lead=[mark(check.health), (f"{check.name:{width}}", "bold")])
        if check.fix:
            screen.say(check.fix, lead=[("→ ", "cyan")], indent=width + 2)
