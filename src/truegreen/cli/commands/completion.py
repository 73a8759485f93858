from __future__ import annotations

import click


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def command(context: click.Context, shell: str) -> None:
    """Print the script that completes commands and options. Load it from your shell's start-up file:

    \b
      bash, zsh:  eval "$(truegreen completion bash)"
      fish:       truegreen completion fish | source
    """
    from click.shell_completion import shell_complete

    shell_complete(context.find_root().command, {}, "truegreen", "_TRUEGREEN_COMPLETE", f"{shell}_source")
