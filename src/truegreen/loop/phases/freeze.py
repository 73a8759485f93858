"""Have the critic and the user review the tests, then freeze them."""

from __future__ import annotations

from truegreen.agent import roles
from truegreen.agent.feedback import describe_failures
from truegreen.agent.final_tools import FinishReview
from truegreen.loop.context import Context
from truegreen.loop.phases.red import send_back
from truegreen.record.events import Phase
from truegreen.record.receipt import StopReason
from truegreen.text import plural


def step(context: Context) -> Phase:
    state = context.state
    if problems := _review(context):
        state.allowance_from += 1  # the tests were red; a review is not a failed attempt
        return send_back(
            context, "The critic found problems:\n" + "\n".join(f"- {problem}" for problem in problems)
        )
    failures = context.suite.run(state.tree).failures
    shown = describe_failures({test: failures[test] for test in state.targets if test in failures})
    diff = context.store.diff(state.base, state.tree)
    answer = None if context.yes else context.ask(lambda user: user.review_tests(diff, shown))
    if answer and not answer.approved:
        if not answer.comment:
            state.phase = Phase.RED
            return state.stop(StopReason.DECLINED, "You did not approve the tests.")
        state.answers.append(answer.comment)
        state.allowance_from += 1
        return send_back(context, f"The user asks for a change: {answer.comment}")
    state.frozen, state.history, state.feedback, state.allowance_from = state.tree, [], "", 0
    files = [change.path for change in context.store.changes(state.base, state.frozen)]
    context.say(f"Frozen: {plural(len(state.targets), 'target')} in {', '.join(files)}.")
    return Phase.GREEN


def _review(context: Context) -> list[str]:
    """Get the critic's objections, once only, so that it cannot hold up the run for ever."""
    state = context.state
    if context.quick or state.reviewed:
        return []
    review, _ = context.consult(
        roles.REVIEWER, context.brief(tests=context.diff(state.base, state.tree)), state.tree
    )
    state.reviewed = True
    return review.problems if isinstance(review, FinishReview) else []
