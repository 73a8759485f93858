"""Hand over the verified change as a branch, with the held-out tests that it passed."""

from __future__ import annotations

from collections.abc import Iterable

from truegreen.judge.gates.held_out import NONE_GIVEN
from truegreen.languages.results import file_of
from truegreen.loop.context import Context
from truegreen.loop.evidence import ask_judge
from truegreen.loop.outcome import conclude, finish
from truegreen.record.receipt import Receipt, StopReason, Verdict
from truegreen.workspace import EditError, Tree, replace_text


def step(context: Context) -> Receipt:
    receipt = context.state.receipt
    assert receipt and receipt.verdict is Verdict.VERIFIED
    return finish(
        context, conclude(context, with_held_out(context, receipt), StopReason.VERIFIED, branch=True)
    )


def with_held_out(context: Context, receipt: Receipt) -> Receipt:
    """Add the held-out tests that passed, and judge again, because a receipt is valid for one tree only."""
    if "passed" not in receipt.tests.held_out.values():
        return receipt
    state, store = context.state, context.store
    tree = state.tree
    for held in state.held_out:
        tree = store.take(tree, held, store.files(held))
    results = receipt.tests.held_out
    tree = _without(context, tree, (test for test, result in results.items() if result != "passed"))
    final = ask_judge(context, tree, with_held_out=False)
    if not _objections(final) <= _objections(receipt):
        context.note(f"The held-out tests were left out of the branch. {final.reason}")
        return receipt
    earlier = {gate.name: gate for gate in receipt.gates}
    gates = tuple(earlier[gate.name] if gate.name == "held_out" else gate for gate in final.gates)
    tests = final.tests.model_copy(update={"held_out": results})
    kept = (
        {"verdict": receipt.verdict, "reason": receipt.reason}
        if receipt.verdict is not Verdict.VERIFIED
        else {}
    )
    not_checked = tuple(line for line in final.not_checked if line != NONE_GIVEN)
    return final.model_copy(update={"gates": gates, "tests": tests, "not_checked": not_checked, **kept})


def _objections(receipt: Receipt) -> set[tuple[str, str, tuple[str, ...]]]:
    return {(finding.code, finding.accept, finding.tests) for finding in receipt.objections}


def _without(context: Context, tree: Tree, dropped: Iterable[str]) -> Tree:
    """Cut each dropped test out of its file, or else leave the file out."""
    store = context.store
    for test in dict.fromkeys(test.partition("[")[0] for test in dropped):
        path, language = file_of(test), context.suite.language_for(test)
        content = store.read(tree, path)
        if content is None:
            continue
        excerpt = language.test_source(tree, test)
        try:
            cut = replace_text(content, excerpt.text, "") if excerpt else None
        except EditError:
            cut = None
        tree = store.overlay(tree, {path: None if cut is None or language.syntax_error(path, cut) else cut})
    return tree
