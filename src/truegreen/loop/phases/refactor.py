"""One short turn to tidy the change. It is kept only if the change is still verified."""

from __future__ import annotations

from truegreen.agent import roles
from truegreen.loop.budget import BoundReachedError
from truegreen.loop.context import Context
from truegreen.loop.evidence import ask_judge
from truegreen.loop.measuring import measure
from truegreen.record.events import Phase
from truegreen.record.receipt import Verdict

MAX_STEPS = 8


def step(context: Context) -> Phase:
    state = context.state
    if context.options.refactor:
        return Phase.DELIVER
    brief = context.brief(the_change=context.diff(state.frozen, state.tree))
    try:
        with context.worker(roles.TIDIER, brief, state.frozen, state.tree) as worker:
            worker.max_steps = min(worker.max_steps, MAX_STEPS)
            worker.after_edit = lambda tree: measure(context, tree).report
            worker.work()
            tree = worker.desk.tree
    except BoundReachedError as bound:
        context.note(f"The change was not tidied. {bound}")
        return Phase.DELIVER
    if tree != state.tree:
        receipt = ask_judge(context, tree)
        if receipt.verdict is Verdict.VERIFIED:
            state.tree, state.receipt = tree, receipt
            context.say("The change was tidied, and is still verified.")
        else:
            context.note(f"A refactoring was dropped. {receipt.reason}")
    return Phase.DELIVER
