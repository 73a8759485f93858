"""Makes one attempt at a repair: the model edits, and the project's tests must pass before any deploy."""

from __future__ import annotations

from truegreen.agent.feedback import describe_failures, syntax_errors
from truegreen.agent.final_tools import GiveUp, Stalled
from truegreen.healing import roles
from truegreen.healing.service import LiveService
from truegreen.healing.tools import as_data
from truegreen.loop.context import Context
from truegreen.loop.progress import PATIENCE, Standing
from truegreen.loop.state import Attempt
from truegreen.record.checks import Report
from truegreen.record.events import Phase
from truegreen.record.receipt import StopReason
from truegreen.text import clip, plural
from truegreen.workspace import Tree


def step(service: LiveService, context: Context) -> Phase:
    state, limit = context.state, context.settings.max_attempts
    if _is_stalled(context):
        return state.stop(
            StopReason.NO_PROGRESS, f"{PATIENCE} attempts in a row changed nothing in the checks."
        )
    if len(state.attempts) - state.allowance_from >= limit:
        return state.stop(StopReason.MAX_ATTEMPTS, f"The limit of {plural(limit, 'attempt')} was reached.")
    brief = roles.brief(
        context,
        checks_that_must_pass="\n".join(state.targets),
        the_checks_before_any_change=as_data(state.healing.red.describe()),
        frozen_deploy_scripts="\n".join(service.scripts.files),
    )
    ending = roles.take_turn(context, roles.healer(context, service), brief, state.frozen)
    if isinstance(ending, GiveUp):
        return state.stop(StopReason.GAVE_UP, f"The coder gave up: {ending.reason}")
    # Unlike a test run, a deploy is not free: only work that its author calls finished gets one.
    objection = (
        f"The attempt ended because {ending.reason}." if isinstance(ending, Stalled) else _objection(context)
    )
    if objection:
        return try_again(context, f"Nothing was deployed. {objection}", state.healing.at_good)
    return Phase.DEPLOY


def try_again(context: Context, why: str, report: Report) -> Phase:
    context.state.feedback = why
    count_attempt(context, why, report)
    context.say(why.partition("\n")[0])
    return Phase.GREEN


def count_attempt(context: Context, account: str, report: Report) -> None:
    first_line = clip(account.partition("\n")[0], 300)
    context.state.attempts.append(Attempt(standing=standing(context.state.tree, report), account=first_line))


def standing(tree: Tree, report: Report) -> Standing:
    return Standing(tree=tree, failures={one.name: one.headline for one in report.results if not one.passed})


def _is_stalled(context: Context) -> bool:
    """Whether recent attempts showed no new failure. A new one is progress: one fault may hide another."""
    state = context.state
    first = standing(state.frozen, state.healing.red)
    seen = [one.failures for one in (first, *(a.standing for a in state.attempts[state.progress_from :]))]
    return len(seen) > PATIENCE and all(failures in seen[:-PATIENCE] for failures in seen[-PATIENCE:])


def _objection(context: Context) -> str | None:
    state = context.state
    if state.tree in state.healing.harmful:
        return "These very files did harm before."
    if links := roles.links_in(context, state.tree):
        return f"Symbolic links cannot be added or changed: {', '.join(links)}."
    if errors := syntax_errors(context.suite, state.frozen, state.tree):
        return f"The code does not parse.\n{describe_failures(errors)}"
    return _regression(context)


def _regression(context: Context) -> str | None:
    if context.baseline.problem or not context.baseline.green:
        return None
    broken = context.baseline.green
    for repeat in range(2):  # a flaky test gets a second chance
        run = context.test("the project's tests", context.state.tree, repeat=repeat)
        if not (broken := [test for test in broken if not run.passed(test)]):
            return None
    details = describe_failures(
        run.load_errors | {test: run.failures[test] for test in broken if test in run.failures}
    )
    return f"The change breaks {plural(len(broken), 'test')} of the project, such as {broken[0]}.\n{details}"
