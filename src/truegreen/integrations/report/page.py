"""Fill in the page's template. The page has no script, and its own policy forbids it to load anything."""

from __future__ import annotations

from collections.abc import Sequence

from jinja2 import Environment, PackageLoader, StrictUndefined

from truegreen.integrations import digest
from truegreen.integrations.report import history
from truegreen.integrations.report.changes import changed_files
from truegreen.record.events import Event, Started
from truegreen.record.receipt import Receipt
from truegreen.record.usage import Usage
from truegreen.settings.durations import format_duration
from truegreen.text import clip, printable

MAX_TEXT = 20_000


def render_report(receipt: Receipt | None, diff: str = "", journal: Sequence[Event] = ()) -> str:
    """Render the page. A run with no verdict has no receipt, and a receipt of `verify` has no journal."""
    templates = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_as_text,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    roles = history.usage_by_role(journal)
    return templates.get_template("page.html").render(
        digest=digest,
        duration=format_duration,
        receipt=receipt,
        started=next((event for event in journal if isinstance(event, Started)), None),
        files=changed_files(diff, receipt),
        bars=history.bars(journal),
        roles=roles,
        total=sum(roles.values(), Usage()),
        sections=history.transcript(journal),
    )


def _as_text(value: object) -> object:
    """Make a string printable and bounded. Markup from a template is a subclass of str, and is left alone."""
    return printable(clip(value, MAX_TEXT)) if type(value) is str else value
