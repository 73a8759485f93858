"""Several coders side by side, one step at a time, on one budget."""

from __future__ import annotations

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from truegreen.agent.endings import Ending
from truegreen.agent.worker import Worker
from truegreen.languages.base import Prober
from truegreen.loop.context import Context
from truegreen.loop.measuring import measure
from truegreen.loop.selection import Evidence, select

# Edits in a row that may leave a candidate behind the leader. Two, so that a change in two files can land.
MAX_EDITS_BEHIND = 2


@dataclass
class Candidate:
    number: int
    worker: Worker
    ending: Ending | None = None
    behind: int = 0


def race(context: Context, workers: list[Worker]) -> tuple[Worker, Ending]:
    """The worker whose attempt counts, and how it ended."""
    if len(workers) == 1:
        return workers[0], workers[0].work()
    field = [Candidate(number, worker) for number, worker in enumerate(workers, 1)]
    # A script's replies are given out in order, so its candidates take turns.
    with ThreadPoolExecutor(1 if context.switchboard.scripted else len(field)) as pool:
        while running := [candidate for candidate in field if candidate.ending is None]:
            before = [candidate.worker.desk.tree for candidate in running]
            for candidate, ending in zip(
                running, list(pool.map(lambda c: c.worker.step(), running)), strict=True
            ):
                candidate.ending = ending
            edited = [c for c, tree in zip(running, before, strict=True) if c.worker.desk.tree != tree]
            field = _without_stragglers(context, field, edited)
    winner = _winner(context, field)
    context.say(f"Candidate {winner.number} of {len(workers)} was chosen.")
    assert winner.ending
    return winner.worker, winner.ending


def _distance(context: Context, candidate: Candidate) -> tuple[int, ...]:
    tree = candidate.worker.desk.tree
    return (context.state.standings.get(tree) or measure(context, tree).standing).distance


def _without_stragglers(context: Context, field: list[Candidate], edited: list[Candidate]) -> list[Candidate]:
    lead = min(_distance(context, candidate) for candidate in field)
    for candidate in edited:
        candidate.behind = candidate.behind + 1 if _distance(context, candidate) > lead else 0
    dropped = [c for c in edited if c.behind >= MAX_EDITS_BEHIND and c.ending is None]
    for candidate in dropped:
        context.say(f"Candidate {candidate.number} fell behind, and was dropped.")
    return [candidate for candidate in field if all(candidate is not other for other in dropped)]


def _winner(context: Context, field: list[Candidate]) -> Candidate:
    """Frozen tests are not up for a vote: agreement decides only among those nearest to green."""
    state = context.state
    lead = min(_distance(context, candidate) for candidate in field)
    leaders = [candidate for candidate in field if _distance(context, candidate) == lead]
    trees = [candidate.worker.desk.tree for candidate in leaders]
    if len(set(trees)) == 1:
        return leaders[0]
    language = context.suite.language_for(state.targets[0] if state.targets else "")
    answers = language.behaviours(state.frozen, trees, state.targets) if isinstance(language, Prober) else []
    passed = [frozenset(context.test("candidate", tree, state.targets).green) for tree in trees]
    return leaders[select([Evidence(tests, answers[n] if answers else ()) for n, tests in enumerate(passed)])]
