"""Decide whether an answer is derived from its input, so that another input should give another answer."""

from __future__ import annotations

import itertools
import math
import operator
import re
import statistics
from collections import Counter
from typing import Any

from truegreen.analysis.source.values import is_boundary, is_data, is_respelling, letters, plain
from truegreen.in_sandbox.calls.values import CONTAINERS, is_number, kind_of, leaves

MAX_NUMBERS = 16
_UNITS = (1, 60, 3600, 86400, 1000, 1024)


def is_made_from(answer: Any, inputs: Any) -> bool:
    if is_boundary(answer) or plain(answer) in map(plain, inputs[1:]):
        return False
    if is_number(answer):
        return answer in _arithmetic(inputs)
    if (
        kind_of(answer) in CONTAINERS
        and len(set(leaves(answer))) > 1
        and set(leaves(answer)) <= set(leaves(inputs))
    ):
        return True
    is_most_of_it = 2 * len(letters(answer)) > len(letters(inputs)) > 5 and could_give(inputs, answer)
    if is_most_of_it and is_data(answer):
        return True
    return any(is_respelling(answer, part) for part in (inputs, *inputs[1:]))


def could_give(inputs: Any, answer: Any) -> bool:
    """Whether these inputs hold the characters of this answer, or numbers that compute it."""
    if is_number(answer):
        return answer in _arithmetic(inputs) or answer in leaves(inputs)
    return Counter(letters(answer)) <= Counter(letters(inputs))


def _arithmetic(inputs: Any) -> set[Any]:
    """Return the results of common arithmetic on the inputs. Pair only a few numbers, or any would fit."""
    numbers = [leaf for leaf in leaves(inputs) if is_number(leaf) and abs(leaf) < 1e15][:MAX_NUMBERS]
    found = {total for leaf in leaves(inputs) if isinstance(leaf, str) for total in _quantities(leaf)}
    if len(numbers) > 1:
        found |= {sum(numbers), math.prod(numbers), statistics.mean(numbers), statistics.median(numbers)}
    if len(numbers) > 2:
        found |= {max(numbers), min(numbers)}
    for a, b in itertools.permutations(numbers, 2) if len(numbers) < 4 else ():
        found |= {a + b, a - b, a * b, a / (b or 1)}
    return found


def _quantities(text: str) -> set[int]:
    """Return the totals that a text with units, such as "1h30m" or "2 kB", could stand for."""
    numbers = [int(digits) for digits in re.findall(r"[0-9]{1,9}", text)]
    if not 0 < len(numbers) < 4 or numbers == [1]:
        return set()
    weighted = (
        sum(map(operator.mul, numbers, units)) for units in itertools.product(_UNITS, repeat=len(numbers))
    )
    return set(weighted) - set(numbers)
