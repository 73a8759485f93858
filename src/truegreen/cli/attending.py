"""Watching a run from the terminal: its story, its questions, and how to go on if it is cut short."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NoReturn

from truegreen.cli.progress import working
from truegreen.cli.questions import terminal_user
from truegreen.cli.receipts import Output
from truegreen.cli.story import Story
from truegreen.errors import TruegreenError
from truegreen.integrations.digest import short_run_id
from truegreen.record.events import Event
from truegreen.record.receipt import Receipt, Verdict


def attend(
    start: Callable[..., Receipt], options: dict[str, Any], earlier: list[Event] | None = None
) -> NoReturn:
    """Calls `start` with `user`, `on_event` and the options that are not about output, then exits."""
    output = Output.chosen(options)
    with working() as progress:
        story = Story(progress.screen, progress.set_status)
        if earlier:
            story.recall(earlier)
        try:
            receipt = start(user=terminal_user(progress), on_event=story.tell, **options)
        except (KeyboardInterrupt, TruegreenError) as error:
            if story.run_id and (story.has_replies or isinstance(error, KeyboardInterrupt)):
                error.add_note(f"Go on with `truegreen resume {short_run_id(story.run_id)}`.")
            raise
    progress.screen.say()
    output.finish(receipt, applied=options.get("apply", False) and receipt.verdict is Verdict.VERIFIED)
