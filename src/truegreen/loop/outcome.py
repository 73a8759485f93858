"""Ends a run by writing its branch, its receipt and the journal's last event."""

from __future__ import annotations

import re
import textwrap
import unicodedata

from truegreen.judge import recheck_command
from truegreen.loop.context import Context
from truegreen.record.events import Finished
from truegreen.record.receipt import Receipt, StopReason
from truegreen.settings import mask_secrets
from truegreen.workspace import Commit, Tree, attach_note, deliver

SUBJECT_CHARS = 72
SLUG_WORDS = 6


def conclude(context: Context, receipt: Receipt, reason: StopReason, *, branch: bool) -> Receipt:
    """Add the run's facts to the judge's receipt and, if `branch` is set, commit the change to a branch."""
    state, model_client = context.state, context.model_client
    facts = {
        "base": state.parent or state.base,
        "run_id": context.run.id,
        "task": context.options.request,
        "stop_reason": reason,
        "model": model_client.spec,
        "scripted": model_client.scripted,
        "attempts": len(state.attempts),
        "usage": model_client.budget.total,
        "usage_by_role": model_client.budget.by_role,
        "amendments": tuple(state.amendments),
        "notes": (*receipt.notes, *state.notes),
    }
    receipt = receipt.model_copy(update=facts)
    return _with_branch(context, receipt) if branch else receipt


def finish(context: Context, receipt: Receipt) -> Receipt:
    text = _as_json(context, receipt)
    (context.run.folder / "receipt.json").write_text(text, encoding="utf-8")
    diff = context.store.diff(context.state.start, Tree(receipt.head_tree))
    context.journal.write(Finished(receipt=receipt, diff=diff))
    return Receipt.model_validate_json(text)


def slug(task: str) -> str:
    plain = unicodedata.normalize("NFKD", task).encode("ascii", "ignore").decode().lower()
    return "-".join(re.findall(r"[a-z0-9]+", plain)[:SLUG_WORDS])[:48].strip("-") or "change"


def _with_branch(context: Context, receipt: Receipt) -> Receipt:
    state = context.state
    task = mask_secrets(receipt.task or "", context.settings)
    delivery = deliver(context.store, state.start, state.parent, slug(task), _commits(context, receipt, task))
    update: dict[str, object] = {"branch": delivery.branch, "notes": (*receipt.notes, *delivery.notes)}
    if not delivery.commits:
        return receipt.model_copy(update=update)
    update["head"] = head = delivery.commits[-1]
    if context.options.kind == "run":
        update["recheck"] = recheck_command(state.parent, head, receipt.options)
    receipt = receipt.model_copy(update=update)
    attach_note(context.store.repository, head, _as_json(context, receipt))
    return receipt


def _commits(context: Context, receipt: Receipt, task: str) -> list[Commit]:
    state, tree = context.state, Tree(receipt.head_tree)
    tests = context.suite.mix(state.base, tree)
    first_line = " ".join(task.strip().partition("\n")[0].split())
    author = f"{receipt.model} (scripted replies)" if receipt.scripted else receipt.model
    trailers = (
        f"Truegreen-Verdict: {receipt.verdict}\nTruegreen-Run: {receipt.run_id}\nTruegreen-Model: {author}"
    )

    def message(subject: str) -> str:
        short = textwrap.shorten(subject, SUBJECT_CHARS, placeholder="...")
        return "\n\n".join([short, *[task] * (not short.endswith(task)), trailers]).replace("\0", "")

    commits = [Commit(tests, message(f"Test: {first_line}"))] * (tests != state.start)
    return commits + [Commit(tree, message(first_line))] * (tree != tests)


def _as_json(context: Context, receipt: Receipt) -> str:
    """Serialise the receipt. Secrets are masked first, because JSON escapes would change their spelling."""
    return Receipt.model_validate(context.journal.masked(receipt)).model_dump_json(indent=2) + "\n"
