"""Stop without a verified change: keep the best attempt, and tell a person what they need to go on."""

from __future__ import annotations

from truegreen.judge.gates import STAGES
from truegreen.loop.context import Context
from truegreen.loop.outcome import conclude, finish
from truegreen.loop.state import Halt
from truegreen.record.escalations import Escalation, append_escalation
from truegreen.record.receipt import GateResult, Receipt, Status, StopReason, Verdict
from truegreen.settings.durations import format_duration
from truegreen.text import clip
from truegreen.workspace import Tree

MAX_FAILURES = 20


def step(context: Context) -> Receipt:
    state = context.state
    halt = state.halt
    assert halt
    for_review = halt.reason is StopReason.NEEDS_REVIEW
    tree = state.best.tree if state.best and not for_review else state.tree
    receipt = state.receipt if state.receipt and state.receipt.head_tree == tree else _unjudged(context, tree)
    if not for_review:
        known = {
            "targets": tuple(state.targets),
            "failing": tuple(state.best.failures) if state.best else (),
            "counts": receipt.tests.counts or state.counts.get(tree, {}),
        }
        tests = receipt.tests.model_copy(update=known)
        receipt = receipt.model_copy(
            update={"verdict": Verdict.UNPROVEN, "reason": halt.message, "tests": tests}
        )
    receipt = conclude(context, receipt, halt.reason, branch=for_review)
    hand_over(context, halt, receipt.branch)
    return finish(context, receipt)


def hand_over(context: Context, halt: Halt, branch: str | None = None) -> None:
    state = context.state
    tried = [f"Tests, attempt {n}: {clip(why, 400)}" for n, why in enumerate(state.red_attempts, 1)]
    tried += [f"Attempt {n}: {attempt.account}" for n, attempt in enumerate(state.attempts, 1)]
    escalation = Escalation(
        run_id=context.run.id,
        repo=str(context.store.repository.root),
        task=context.options.request,
        stop_reason=halt.reason,
        reason=halt.message,
        question=halt.question,
        tried=tuple(tried),
        failures=dict(list(state.best.failures.items())[:MAX_FAILURES]) if state.best else {},
        branch=branch,
        resume=f"truegreen resume {context.run.id} {_way_on(context, halt.reason)}".strip(),
    )
    append_escalation(context.settings.home, Escalation.model_validate(context.journal.masked(escalation)))


def _unjudged(context: Context, tree: Tree) -> Receipt:
    why = "The run stopped before it had a change to judge."
    gates = (
        GateResult(name=gate.__name__, status=Status.NOT_RUN, reason=why)
        for stage in STAGES
        for gate in stage
    )
    return Receipt(
        verdict=Verdict.UNPROVEN,
        reason=why,
        base=context.state.base,
        head=tree,
        base_tree=context.state.base,
        head_tree=tree,
        gates=tuple(gates),
        sandbox=context.suite.checkouts.sandbox.name,
        environment=context.suite.environment,
        not_checked=("The best attempt was not judged: a person should read it before using any of it.",),
    )


def _way_on(context: Context, reason: StopReason) -> str:
    settings = context.settings
    raised = {
        StopReason.MAX_ATTEMPTS: f"--max-attempts {2 * settings.max_attempts}",
        StopReason.NO_RED: f"--max-attempts {2 * settings.max_attempts}",
        StopReason.MAX_COST: f"--max-cost {2 * settings.max_cost:g}",
        StopReason.MAX_TOKENS: f"--max-tokens {2 * settings.max_tokens}",
        StopReason.MAX_TIME: f"--max-time {format_duration(2 * settings.max_time)}",
        StopReason.CONTEXT: "--model MODEL",
        StopReason.NEEDS_REVIEW: "",
        StopReason.INTERRUPTED: "",
        StopReason.ERROR: "",
    }
    return raised.get(reason, "--hint 'YOUR ANSWER'")
