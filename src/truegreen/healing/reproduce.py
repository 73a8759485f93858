"""Runs the phases before any repair: preflight, writing a check that fails as predicted, and its freeze."""

from __future__ import annotations

from truegreen.agent.final_tools import GiveUp, Stalled
from truegreen.errors import UsageError
from truegreen.healing import recording, roles
from truegreen.healing.checks.documenting import documented
from truegreen.healing.checks.files import check_files, path_of, saved_in
from truegreen.healing.prediction import Prediction
from truegreen.healing.service import LiveService
from truegreen.healing.tools import as_data
from truegreen.loop.context import Context
from truegreen.loop.phases.red import send_back
from truegreen.record.checks import Report, Status
from truegreen.record.events import Phase
from truegreen.record.receipt import StopReason
from truegreen.text import plural


def preflight(service: LiveService, context: Context) -> Phase:
    settings, store = context.settings, context.store
    if store.ignored([path_of("check")]):
        raise UsageError("git ignores .truegreen/checks, so no check could be kept.", "Stop ignoring it.")
    context.say(
        f"Sandbox {context.suite.checkouts.sandbox.name}; probes may reach {', '.join(settings.targets)}."
    )
    context.say(f"Frozen as deploy scripts: {', '.join(service.scripts.files) or 'no files'}.")
    if str(store.repository.root) in (settings.deploy or ""):
        context.say(
            "The deploy command names your own folder, but changes are in the one it runs in.", warning=True
        )
    if not context.baseline.problem:
        context.journal_tests("the project's tests", context.baseline)
    return Phase.RED


def red(service: LiveService, context: Context) -> Phase:
    state = context.state
    tried = state.red_attempts[state.allowance_from :]
    if len(tried) >= context.settings.max_attempts:
        why = f"The symptom was not reproduced in {plural(len(tried), 'attempt')}. {tried[-1]}"
        return state.stop(StopReason.NO_RED, why)

    if not state.history and check_files(saved_in(context.store, state.base)):
        saved = service.check("saved checks", state.base)
        state.feedback += f"\n\nThe saved checks, run now:\n{as_data(saved.describe())}"
    ending = roles.take_turn(context, roles.checker(context, service), roles.brief(context), state.base)
    if isinstance(ending, GiveUp):
        return state.stop(StopReason.GAVE_UP, f"The tester gave up: {ending.reason}")
    if isinstance(ending, Stalled):
        return send_back(context, f"The attempt ended because {ending.reason}.")
    assert isinstance(ending, roles.FinishChecks)
    return _confirm(service, context, ending.fails)


def freeze(service: LiveService, context: Context) -> Phase:
    state, healing = context.state, context.state.healing
    tree = documented(context.store, state.tree, healing.red, context.settings)
    diff = context.store.diff(state.base, tree)
    answer = (
        None if context.yes else context.ask(lambda user: user.review_tests(diff, healing.red.describe()))
    )
    if answer and not answer.approved:
        state.phase, state.allowance_from = Phase.RED, state.allowance_from + 1
        if answer.comment:
            return send_back(context, f"The user asks for a change: {answer.comment}")
        return state.stop(StopReason.DECLINED, "You did not approve the check.")
    state.frozen = state.tree = healing.good = tree
    healing.at_good = healing.red
    state.history, state.feedback, state.allowance_from = [], "", 0
    context.say(f"Frozen: {', '.join(state.targets)}.")
    return Phase.GREEN


def _confirm(service: LiveService, context: Context, fails: list[str]) -> Phase:
    state = context.state
    written = saved_in(context.store, state.tree).keys() - saved_in(context.store, state.base).keys()
    with service.checker(state.tree) as checker:
        # Blocked checks run too, this once: a bug in one would otherwise be frozen unseen.
        rehearsal = checker.run(unblocked=True)
        report = checker.run()
        prediction = Prediction(report, fails, written)
        failed = (name for name in report.having(Status.FAILED) if name in prediction.targets)
        seen = {name: checker.exchanges[name] for name in failed}
        varying = recording.unrepeatable(checker, seen)
    service.journal("the checks", state.tree, report)
    if problem := prediction.problem(rehearsal):
        return send_back(context, f"{problem}\n\n{as_data(_with_errors(report, rehearsal).describe())}")
    if varying:
        return send_back(
            context,
            f"Given the same answers, these must make the same probes and fail again: {', '.join(varying)}. "
            "Use neither the clock nor chance.",
        )
    state.targets, state.healing.red = prediction.targets, report
    recording.keep(context, seen)
    context.say("The symptom is reproduced, as predicted.")
    return Phase.FREEZE


def _with_errors(report: Report, rehearsal: Report) -> Report:
    errors = {name: rehearsal.named[name] for name in rehearsal.having(Status.ERROR)}
    return Report(results=tuple((report.named | errors).values()))
