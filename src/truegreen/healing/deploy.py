"""Confirm, deploy, wait, check, and roll back what does harm."""

from __future__ import annotations

from collections.abc import Collection

from truegreen.agent.prompting import fenced
from truegreen.healing.repair import count_attempt, try_again
from truegreen.healing.service import ALARM, LiveService, describe_ending
from truegreen.healing.tools import as_data
from truegreen.loop.context import Context
from truegreen.record.checks import Report, Status
from truegreen.record.events import Phase
from truegreen.record.receipt import StopReason
from truegreen.workspace.names import listed


def step(service: LiveService, context: Context) -> Phase:
    state, healing = context.state, context.state.healing
    if state.feedback:  # the user resumed the run with a hint
        return Phase.GREEN
    context.model_client.budget.check_time()
    if missed := service.deploy_folder.prepare():
        lack = f"The deploy command's folder lacks {listed(missed)}: too large to copy, or unreadable."
        context.note(lack)
        if context.yes:
            return state.stop(
                StopReason.NEEDS_REVIEW,
                f"{lack} A sync could delete that on the service. Resume at a terminal, without --yes.",
            )
    if newer := [change.path for change in context.store.changes(state.start, context.store.capture())]:
        context.note(f"Deploys lack what you have changed since the run began: {listed(newer)}.")
    if not _confirmed(service, context):
        return state.stop(StopReason.DECLINED, "You did not approve the deploy.")
    before = service.check("before the deploy", state.frozen)
    healthy = {*before.having(Status.PASSED), *healing.at_good.having(Status.PASSED)}
    wanted = {*healthy, *state.targets}
    if not before.not_passing(wanted):
        healing.good, healing.at_good = service.live, before
        return state.stop(
            StopReason.NEEDS_REVIEW,
            "The checks turned green between deploys, so nothing shows what healed the service. "
            "If a deploy is slow to take effect, raise `settle_time`.",
        )
    deployed = service.deploy(state.tree)
    if deployed.exit_code != 0:
        after = service.check("after the failed deploy", state.frozen)
        how, _, output = describe_ending(deployed).partition("\n")
        return _undo(
            service, context, f"The deploy command {how}", f"{output}\n{after.describe()}", after, healthy
        )
    after = service.check("after the deploy", state.frozen, passing=wanted)
    if harmed := after.not_passing(healthy):
        healing.harmful.append(state.tree)
        return _undo(
            service, context, f"The deploy broke {', '.join(harmed)}.", after.describe(), after, healthy
        )
    return _keep(context, after)


def _confirmed(service: LiveService, context: Context) -> bool:
    if context.yes:
        return True
    state, store = context.state, context.store
    detail = [
        f"Command: {context.settings.deploy}",
        f"In: {service.deploy_folder.path}",
        "That is a copy of your folder: a relative path, such as a Compose bind mount, leads into the copy.",
        "If it does harm, or the run stops, the last good state is deployed again without asking.",
        *state.notes,
    ]
    if not service.deploys:
        detail.append("So far that state is your working tree, as it was when the run began.")
        if uncommitted := store.changes(store.tree_of(state.parent), state.start):
            detail.append(f"Your uncommitted work goes out too: {listed([c.path for c in uncommitted])}.")
    detail += [
        "",
        store.diff(service.live, state.tree) or "No file changes: the same files are deployed again.",
    ]
    return bool(context.ask(lambda user: user.confirm("Deploy this change", "\n".join(detail))))


def _keep(context: Context, after: Report) -> Phase:
    state, healing = context.state, context.state.healing
    left = after.not_passing(state.targets)
    if not left or healing.at_good.not_passing(after.having(Status.PASSED)):
        healing.good, healing.at_good = state.tree, after
    if left:
        news = f"Deployed. Still not passing: {', '.join(left)}.\n{as_data(after.describe())}"
        return try_again(context, news, after)
    count_attempt(context, "Deployed, and the checks pass.", after)
    return Phase.DELIVER


def _undo(
    service: LiveService, context: Context, what: str, evidence: str, after: Report, healthy: Collection[str]
) -> Phase:
    state = context.state
    rollback = service.roll_back(what)
    restored = service.check("after the rollback", state.frozen, passing=healthy)
    assert state.healing.good
    undone = fenced(context.store.diff(state.healing.good, state.tree))
    news = f"{what} It was rolled back.\n{as_data(evidence)}\nYour files still have the change:\n{undone}"
    state.phase = try_again(context, news, after)
    if still := restored.not_passing(healthy):
        return state.stop(
            StopReason.ERROR,
            f"{ALARM} {what} After the rollback, {', '.join(still)} still did not pass. "
            f"The rollback {describe_ending(rollback)}",
        )
    return state.phase
