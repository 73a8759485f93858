"""Put the work before the judge, and act on what it finds."""

from __future__ import annotations

from truegreen.agent.feedback import describe_findings
from truegreen.loop.context import Context
from truegreen.loop.evidence import ask_judge, second_solutions, seconds_passing
from truegreen.loop.phases import settle, strengthen
from truegreen.loop.progress import Standing
from truegreen.loop.state import Dispute
from truegreen.record.events import Phase
from truegreen.record.receipt import Finding, Receipt, StopReason, Verdict
from truegreen.text import plural

HELD_OUT_CODES = ("held-out-fails", "held-out-unvouched")


def step(context: Context) -> Phase:
    state = context.state
    state.receipt = receipt = ask_judge(context, state.tree)
    codes = {finding.code for finding in receipt.objections}
    if "held-out-unvouched" in codes and state.seconds is None and second_solutions(context):
        return Phase.JUDGE
    if state.seconds and (test := _failed_by_every_second(context, receipt)):
        reason = "No solution written from the request alone passes it."
        state.dispute = Dispute(test=test, reason=reason, by_coder=False)
        return Phase.DISPUTE
    if receipt.verdict is Verdict.VERIFIED:
        return Phase.DELIVER if context.quick else Phase.STRENGTHEN
    if codes & {"difference", "held-out-fails"} and settle.can_settle(context):
        return Phase.SETTLE
    if codes == {"below-floor"} and strengthen.has_rounds_left(context):
        return Phase.STRENGTHEN
    if mendable := [finding for finding in receipt.objections if _coder_can_mend(finding)]:
        return refuse(context, mendable)
    if _approve_test_edits(context, receipt):
        return Phase.JUDGE
    return state.stop(StopReason.NEEDS_REVIEW, receipt.reason)


def refuse(context: Context, findings: list[Finding]) -> Phase:
    """The attempt has failed after all. Of held-out tests, the coder learns only how many failed."""
    state = context.state
    visible = [finding for finding in findings if finding.code not in HELD_OUT_CODES]
    state.feedback = f"The judge refused the change.\n{describe_findings(visible)}"
    if hidden := len(findings) - len(visible):
        state.feedback += (
            f"\nIt fails {plural(hidden, 'held-out test')} that another solution passes. "
            "Read the request again, and look for the cases that your code misses."
        )
    standing = Standing(
        tree=state.tree,
        failures={finding.test: finding.message for finding in visible if finding.test},
        objections=tuple(sorted(finding.code for finding in findings)),
    )
    state.standings[state.tree] = state.attempts[-1].standing = standing
    state.attempts[-1].account += f" The judge: {findings[0].message}"
    context.say(f"Attempt {len(state.attempts)}: the judge refused it. {findings[0].message}")
    return Phase.GREEN


def _coder_can_mend(finding: Finding) -> bool:
    return not finding.needs_person and finding.code not in (
        "difference",
        "below-floor",
        "held-out-unvouched",
    )


def _failed_by_every_second(context: Context, receipt: Receipt) -> str | None:
    """A target that only the first solution passes may be wrong, with the source bent to it."""
    state = context.state
    passed = [test for test in receipt.tests.targets if test not in receipt.tests.failing]
    failed = [test for test in passed if not seconds_passing(context, test)]
    # Second solutions that fail every target missed the interface, and show nothing.
    if len(failed) == len(passed) > 1:
        return None
    return next((test for test in failed if test not in state.disputed), None)


def _approve_test_edits(context: Context, receipt: Receipt) -> bool:
    """Whether the user approved each change to their own tests. `--yes` does not."""
    state = context.state
    edits = [finding for finding in receipt.objections if finding.code == "old-test-changed"]
    pending = [finding for finding in edits if finding.test not in state.accepted]
    for finding in pending:
        test, reason, diff = finding.test or "", finding.message, finding.evidence
        if not context.ask(lambda user: user.approve_test_edit(test, reason, diff)):  # noqa: B023
            return False
        state.accepted.append(test)
    return bool(pending)
