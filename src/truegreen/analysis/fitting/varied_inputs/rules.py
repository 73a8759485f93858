"""Apply the rules that judge a function by what it does with inputs near the tests' own."""

from __future__ import annotations

from truegreen.analysis.behaviour.replay import ProbedFunction
from truegreen.analysis.fitting.varied_inputs import hidden_inputs, lookups, narrow, ranges
from truegreen.analysis.source.origins import Origins
from truegreen.languages.results import Suspicion

RULES = (
    hidden_inputs.by_call_order,
    hidden_inputs.only_once,
    lookups.copied_keys,
    lookups.checksummed_inputs,
    lookups.indexed_answers,
    ranges.frozen_answers,
    ranges.constant_answers,
    ranges.isolated_answers,
    narrow.exclusive_branches,
    narrow.exclusive_changes,
    narrow.quoted_inputs,
    narrow.measured_inputs,
)


def fitted(subject: ProbedFunction, origins: Origins) -> list[Suspicion]:
    """Return a function's first suspicion, which the others repeat, naming each rule that agrees."""
    found = {rule.__name__: first for rule in RULES if (first := next(rule(subject, origins), None))}
    return [first.model_copy(update={"rules": tuple(found)}) for first in list(found.values())[:1]]
