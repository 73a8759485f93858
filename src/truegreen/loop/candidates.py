"""Runs several coders side by side, one step at a time, on one budget, and picks the best."""

from __future__ import annotations

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from truegreen.agent.final_tools import Ending
from truegreen.agent.tool_loop import ToolLoop
from truegreen.analysis.choosing import probes_for
from truegreen.loop.context import Context
from truegreen.loop.progress_score import measure
from truegreen.loop.selection import Evidence, select

# A candidate is dropped after this many edits in a row that leave it behind the leader. Two, so that a change
# in two files can be completed.
MAX_EDITS_BEHIND = 2


@dataclass
class Candidate:
    number: int
    tool_loop: ToolLoop
    ending: Ending | None = None
    behind: int = 0


def race(context: Context, tool_loops: list[ToolLoop]) -> tuple[ToolLoop, Ending]:
    """Run the candidates, and return the winner's tool loop and how its turn ended."""
    if len(tool_loops) == 1:
        return tool_loops[0], tool_loops[0].work()
    candidates = [Candidate(number, tool_loop) for number, tool_loop in enumerate(tool_loops, 1)]
    # A script's replies are given out in order, so its candidates take turns.
    with ThreadPoolExecutor(1 if context.model_client.scripted else len(candidates)) as pool:
        while running := [candidate for candidate in candidates if candidate.ending is None]:
            before = [candidate.tool_loop.working_copy.tree for candidate in running]
            for candidate, ending in zip(
                running, list(pool.map(lambda c: c.tool_loop.step(), running)), strict=True
            ):
                candidate.ending = ending
            edited = [
                c for c, tree in zip(running, before, strict=True) if c.tool_loop.working_copy.tree != tree
            ]
            candidates = _without_trailing(context, candidates, edited)
    winner = _winner(context, candidates)
    context.say(f"Candidate {winner.number} of {len(tool_loops)} was chosen.")
    assert winner.ending
    return winner.tool_loop, winner.ending


def _distance(context: Context, candidate: Candidate) -> tuple[int, ...]:
    tree = candidate.tool_loop.working_copy.tree
    return (context.state.standings.get(tree) or measure(context, tree).standing).distance


def _without_trailing(
    context: Context, candidates: list[Candidate], edited: list[Candidate]
) -> list[Candidate]:
    lead = min(_distance(context, candidate) for candidate in candidates)
    for candidate in edited:
        candidate.behind = candidate.behind + 1 if _distance(context, candidate) > lead else 0
    dropped = [c for c in edited if c.behind >= MAX_EDITS_BEHIND and c.ending is None]
    for candidate in dropped:
        context.say(f"Candidate {candidate.number} fell behind, and was dropped.")
    return [candidate for candidate in candidates if all(candidate is not other for other in dropped)]


def _winner(context: Context, candidates: list[Candidate]) -> Candidate:
    """Pick among the candidates nearest to green. Agreement only breaks ties: it never outvotes a test."""
    state = context.state
    lead = min(_distance(context, candidate) for candidate in candidates)
    leaders = [candidate for candidate in candidates if _distance(context, candidate) == lead]
    trees = [candidate.tool_loop.working_copy.tree for candidate in leaders]
    if len(set(trees)) == 1:
        return leaders[0]
    language = context.suite.language_for(state.targets[0] if state.targets else "")
    probes = probes_for(language)
    answers = probes.behaviours(state.frozen, trees, state.targets) if probes else []
    passed = [frozenset(context.test("candidate", tree, state.targets).green) for tree in trees]
    return leaders[select([Evidence(tests, answers[n] if answers else ()) for n, tests in enumerate(passed)])]
