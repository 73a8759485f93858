from __future__ import annotations

import sys
from pathlib import Path
from typing import Any

import click

from truegreen.cli import options


def _seconds(context: click.Context, option: click.Parameter, text: str) -> float:
    from truegreen.settings.durations import parse_seconds

    try:
        return click.FloatRange(0, 86400, min_open=True).convert(parse_seconds(text), option, context)
    except ValueError as error:
        raise click.BadParameter(str(error)) from None


judging = options.together(
    click.option(
        "--max-blocks",
        default=3,
        show_default=True,
        type=click.IntRange(min=0),
        metavar="N",
        help="Refusals before the work is handed over to you.",
    ),
    click.option(
        "--time-limit",
        default="20m",
        show_default=True,
        metavar="T",
        callback=_seconds,
        help="Time for one verdict.",
    ),
    options.toolchain,
)
local = click.option("--local", is_flag=True, help="Use settings.local.json, which is yours alone.")


@click.group(invoke_without_command=True)
@judging
@click.pass_context
def command(context: click.Context, /, max_blocks: int, time_limit: float, **flags: Any) -> None:
    """Keep Claude Code working until its change is verified. Set it up with `truegreen hook install`.

    With no subcommand, this is the hook itself: it reads an event on stdin, and answers on stdout.
    """
    if context.invoked_subcommand:
        if early := options.as_flags(context):
            raise click.UsageError(f"Put {early[0]} after `{context.invoked_subcommand}`.")
        return
    if sys.stdin.isatty():
        raise click.UsageError("Claude Code runs this command. Set it up with `truegreen hook install`.")

    import json
    from contextlib import redirect_stdout

    from truegreen.integrations.hook.respond import Event, respond

    with redirect_stdout(sys.stderr):
        answer = respond(Event.parse(sys.stdin.buffer.read()), flags, max_blocks, time_limit)
    click.echo(json.dumps(answer))


@command.command()
@local
@options.repo
@judging
@click.pass_context
def install(context: click.Context, /, local: bool, repo: str, time_limit: float, **given: Any) -> None:
    """Add the hook to .claude/settings.json, keeping all that is there."""
    from truegreen.cli.screen import Screen
    from truegreen.integrations.hook.install import install

    path = _settings_file(repo, local)
    if install(path, options.as_flags(context, without=("local", "repo")), time_limit):
        Screen().say(f"Added the hook to {path}. It judges the sessions that start from now on.")
    else:
        Screen().say(f"The hook is in {path} already.")


@command.command()
@local
@options.repo
def uninstall(local: bool, repo: str) -> None:
    """Take the hook out again."""
    from truegreen.cli.screen import Screen
    from truegreen.integrations.hook.install import uninstall

    path = _settings_file(repo, local)
    Screen().say(f"Removed the hook from {path}." if uninstall(path) else f"The hook is not in {path}.")


def _settings_file(repo: str, local: bool) -> Path:
    from truegreen.integrations.hook.install import LOCAL, SHARED
    from truegreen.workspace import Repository

    repository = Repository.discover(Path(repo))
    return repository.root / repository.folder / (LOCAL if local else SHARED)
