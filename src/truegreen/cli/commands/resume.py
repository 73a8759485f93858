from __future__ import annotations

from functools import partial
from typing import Any

import click

from truegreen.cli import options


@click.command()
@options.run_id
@click.option(
    "--hint", metavar="TEXT", help="Advice for the next attempt, or the answer to the run's question."
)
@options.model
@options.bounds
@options.delivery
@options.repo
@options.output
def command(run_id: str | None, **given: Any) -> None:
    """Go on with RUN, or the latest run, without paying again for finished steps.

    A bound that you give here replaces the old one, and counts what the run has already spent.
    For a run of `heal`, --yes also deploys without asking.
    """
    from truegreen.api.running import resume
    from truegreen.cli.stored import Records
    from truegreen.cli.watching import watch_run

    run = Records.of(given["repo"]).run(run_id)
    watch_run(partial(resume, run.started.run_id), given, earlier=run.events)
