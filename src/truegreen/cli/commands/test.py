from __future__ import annotations

from typing import Any

import click

from truegreen.cli import options


@click.command()
@click.argument("tests", metavar="[TEST]...", nargs=-1, type=click.Path(readable=False))
@click.option("-k", "--keyword", metavar="FILTER", help="The runner's own filter on test names.")
@options.project
@options.as_json
def command(as_json: bool, **given: Any) -> None:
    """Run the working tree's tests, or these tests, files and folders, in the sandbox. It gives no verdict.

    Exits with 0 if they pass, 1 if one fails, and 3 if none ran or the run broke off.
    """
    from truegreen.api.testing import run_tests
    from truegreen.cli.progress import working
    from truegreen.cli.questions import confirmer
    from truegreen.cli.receipts import print_json
    from truegreen.cli.screen import Screen, mark

    with working() as progress:
        report = run_tests(confirm=confirmer(progress), on_progress=progress.step, **given)
    if as_json:
        print_json(report.model_dump(mode="json"))
    else:
        status = "passed" if report.passed else "failed" if report.failures else "warning"
        Screen().say(report.summary, lead=[mark(status)], wrap=False)
    raise click.exceptions.Exit(report.exit_code)
