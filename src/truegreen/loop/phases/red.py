"""Make one attempt at red: the tester writes tests, which must fail as it predicts."""

from __future__ import annotations

from functools import partial

from truegreen.agent import roles
from truegreen.agent.feedback import describe_run
from truegreen.agent.final_tools import FinishTests, GiveUp, Stalled
from truegreen.languages.base import FileKind
from truegreen.languages.results import Cause
from truegreen.loop.context import Context
from truegreen.loop.predictions import check_red
from truegreen.loop.progress import PATIENCE
from truegreen.record.events import Phase
from truegreen.record.receipt import StopReason
from truegreen.text import plural
from truegreen.workspace import Tree


def step(context: Context) -> Phase:
    state = context.state
    tried = state.red_attempts[state.allowance_from :]
    repeating = len(tried) >= PATIENCE and len(set(tried[-PATIENCE:])) == 1
    if repeating or len(tried) >= context.settings.max_attempts:
        why = f"After {plural(len(tried), 'attempt')}, the tests do not fail as they should. {tried[-1]}"
        return state.stop(StopReason.NO_PROGRESS if repeating else StopReason.NO_RED, why)
    with context.continued_tool_loop(roles.TESTER, context.brief(), state.base) as tool_loop:
        tool_loop.after_edit = partial(run_new_tests, context, state.base)
        ending = tool_loop.work()
    if isinstance(ending, GiveUp):
        return state.stop(StopReason.GAVE_UP, f"The tester gave up: {ending.reason}")
    if isinstance(ending, Stalled):
        return send_back(context, f"The attempt ended because {ending.reason}.")
    assert isinstance(ending, FinishTests)
    if not ending.question:
        return _check(context, ending)
    if context.ask_about_request(ending.question):
        return send_back(context, state.answers[-1])
    return state.stop(StopReason.QUESTION, f"The request is ambiguous: {ending.question}", ending.question)


def send_back(context: Context, problems: str) -> Phase:
    context.state.feedback = problems
    context.state.red_attempts.append(problems)
    context.say(f"Sent back to the tester: {problems}")
    return Phase.RED


def run_new_tests(context: Context, origin: Tree, tree: Tree) -> str:
    changed = [change.path for change in context.store.changes(origin, tree) if change.after]
    files = [path for path in changed if context.suite.kind(path) is FileKind.TEST]
    return describe_run(context.test("edit", tree, files)) if files else ""


def _check(context: Context, finish: FinishTests) -> Phase:
    state = context.state
    run = context.test("red", state.tree)
    changed = [change.path for change in context.store.changes(state.base, state.tree)]
    check = check_red(context.baseline, run, finish, changed)
    if check.problems:
        return send_back(context, "\n\n".join(check.problems))
    quick_to_fail = [
        test for test in check.targets if test in run.red and run.failures[test].cause is not Cause.TIMEOUT
    ]
    unsteady = context.test("rerun", state.tree, quick_to_fail, repeat=1).green if quick_to_fail else []
    context.flaky.update(test for test in unsteady if test in context.baseline.results)
    targets = [test for test in check.targets if test not in unsteady]
    if not targets or not context.flaky.issuperset(unsteady):
        return send_back(
            context, f"These tests failed once and then passed, which proves nothing: {', '.join(unsteady)}."
        )
    state.targets = targets
    unpredicted = len(check.targets) - check.predicted
    context.say(
        f"Red: {check.predicted} failing as predicted"
        + f", {unpredicted} with no prediction" * bool(unpredicted)
        + "."
    )
    return Phase.FREEZE
