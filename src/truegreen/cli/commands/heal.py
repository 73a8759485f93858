from __future__ import annotations

from functools import partial
from typing import Any

import click

from truegreen.cli import options
from truegreen.cli.commands.check import service


@click.command()
@click.argument("symptom")
@service
@click.option("--deploy", metavar="CMD", help="The shell command that deploys the folder it runs in.")
@options.model
@options.bounds
@click.option("--apply", is_flag=True, help="If healed, merge the change into the working tree too.")
@click.option("-y", "--yes", is_flag=True, help="Freeze the check and deploy each change without asking.")
@options.project
@options.output
def command(symptom: str, **given: Any) -> None:
    """Write a check that shows SYMPTOM, then fix and deploy the service until the check passes.

    A deploy that breaks a healthy check is rolled back. The check and the fix are delivered as a branch.
    """
    from truegreen.api.healing import heal
    from truegreen.cli.watching import watch_run

    watch_run(partial(heal, symptom), given)
