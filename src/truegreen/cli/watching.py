"""Show a run in the terminal as it goes on, ask its questions, and say how to resume it if it stops."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NoReturn

from truegreen.cli.progress import working
from truegreen.cli.questions import terminal_user
from truegreen.cli.receipts import Output
from truegreen.cli.run_log import RunLog
from truegreen.errors import TruegreenError
from truegreen.integrations.digest import short_run_id
from truegreen.record.events import Event
from truegreen.record.receipt import Receipt, Verdict


def watch_run(
    start: Callable[..., Receipt], options: dict[str, Any], earlier: list[Event] | None = None
) -> NoReturn:
    """Call `start` with `user`, `on_event` and the options that are not about output, then exit."""
    output = Output.chosen(options)
    with working() as progress:
        log = RunLog(progress.screen, progress.set_status)
        if earlier:
            log.resume_from(earlier)
        try:
            receipt = start(user=terminal_user(progress), on_event=log.show, **options)
        except (KeyboardInterrupt, TruegreenError) as error:
            if log.run_id and (log.has_replies or isinstance(error, KeyboardInterrupt)):
                error.add_note(f"Go on with `truegreen resume {short_run_id(log.run_id)}`.")
            raise
    progress.screen.say()
    output.finish(receipt, applied=options.get("apply", False) and receipt.verdict is Verdict.VERIFIED)
