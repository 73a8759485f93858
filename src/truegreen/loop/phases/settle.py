"""Settle a disagreement between two solutions: by a new test drawn from the request, or else by the user."""

from __future__ import annotations

from truegreen.agent import roles
from truegreen.agent.feedback import describe_findings
from truegreen.agent.final_tools import FinishTests
from truegreen.loop.context import Context
from truegreen.loop.evidence import ask_judge
from truegreen.loop.predictions import INVALID
from truegreen.record.codes import Code
from truegreen.record.events import Phase
from truegreen.record.receipt import Finding, StopReason
from truegreen.workspace import Tree

MAX_SETTLEMENTS = 3


def can_settle(context: Context) -> bool:
    return bool(context.state.seconds) and context.state.settlements < MAX_SETTLEMENTS


def step(context: Context) -> Phase:
    state = context.state
    differences = _differences(context)
    if not differences:
        return _leave_to_the_coder(context)
    shown = describe_findings(differences)
    ending, tree = context.consult(roles.SETTLER, context.brief(the_disagreement=shown), state.frozen)
    if isinstance(ending, FinishTests) and not ending.question and (phase := _add_tests(context, tree)):
        state.settlements += 1
        return phase
    asked = ending.question if isinstance(ending, FinishTests) else None
    assert state.receipt
    if not asked and any(finding.code == Code.HELD_OUT_FAILS for finding in state.receipt.objections):
        return _leave_to_the_coder(context)
    question = asked or f"Two solutions disagree. Which is right?\n{differences[0].evidence}"
    if context.ask_about_request(question):
        return Phase.SETTLE
    return state.stop(StopReason.QUESTION, f"The request does not settle this: {question}", question)


def _leave_to_the_coder(context: Context) -> Phase:
    context.state.settlements = MAX_SETTLEMENTS
    return Phase.JUDGE


def _differences(context: Context) -> list[Finding]:
    """Return the inputs on which the solutions differ.

    The judge skips that search once held-out tests have failed, so it may be asked again without them.
    """
    receipt = context.state.receipt
    assert receipt
    if not any(finding.code == Code.DIFFERENCE for finding in receipt.objections):
        receipt = ask_judge(context, context.state.tree, with_held_out=False)
    return [finding for finding in receipt.objections if finding.code == Code.DIFFERENCE]


def _add_tests(context: Context, tree: Tree) -> Phase | None:
    """Freeze the new tests. Whichever solutions fail them were the wrong ones."""
    state, suite = context.state, context.suite
    files = [change.path for change in context.store.changes(state.frozen, tree)]
    if not files or set(files) & set(state.hidden_files):
        return None
    head = context.store.take(state.tree, tree, files)
    run = context.test("settle", head, files)
    if (
        run.problem
        or run.load_errors
        or not run.results
        or any(f.cause in INVALID for f in run.failures.values())
    ):
        return None
    state.frozen, state.tree = tree, head
    state.seconds = [
        s for s in state.seconds or [] if not context.test("second", suite.mix(s, head), files).failures
    ]
    context.note(f"A disagreement between solutions was settled by the tests in {', '.join(files)}.")
    if not run.red:
        return Phase.JUDGE
    state.targets += run.red
    state.move_goal()
    state.feedback = (
        "Another solution differs from yours, and the request is on its side. A new test shows where."
    )
    return Phase.GREEN
