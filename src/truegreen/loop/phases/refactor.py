"""Give the coder one short turn to tidy the change. Keep the result only if it is still verified."""

from __future__ import annotations

from truegreen.agent import roles
from truegreen.loop.budget import BoundReachedError
from truegreen.loop.context import Context
from truegreen.loop.evidence import ask_judge
from truegreen.loop.progress_score import measure
from truegreen.record.events import Phase
from truegreen.record.receipt import Verdict

MAX_STEPS = 8


def step(context: Context) -> Phase:
    state = context.state
    if context.options.refactor:
        return Phase.DELIVER
    brief = context.brief(the_change=context.diff(state.frozen, state.tree))
    try:
        with context.tool_loop(roles.TIDIER, brief, state.frozen, state.tree) as tool_loop:
            tool_loop.max_steps = min(tool_loop.max_steps, MAX_STEPS)
            tool_loop.after_edit = lambda tree: measure(context, tree).report
            tool_loop.work()
            tree = tool_loop.working_copy.tree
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
