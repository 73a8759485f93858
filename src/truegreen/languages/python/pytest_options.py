"""Sorts the arguments that a recipe gives pytest into those that decide what runs, and all others."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence

# These only report, measure or spread a run. Their plugins are often in the recipe's own environment alone.
_REPORTING_FLAG = re.compile(
    r"-[vqsxl]+|-r\w+|-n\w+|--(verbose|quiet|exitfirst|showlocals|no-header|no-cov|cov-(append|branch|reset)"
    r"|disable-(pytest-)?warnings|full-trace|cache-clear|lf|ff|random-order)"
)
_REPORTING_VALUE = re.compile(
    r"-[nr]|--(cov(-report|-config|-fail-under|-context)?|junit-?xml|junit-prefix|html|tb|color|capture|maxfail"
    r"|durations(-min)?|numprocesses|maxprocesses|dist|basetemp|timeout|reruns(-delay)?|randomly-seed)"
)
_DECIDING_FLAG = re.compile(r"-[kmcopW].+|--(doctest-modules|pyargs|strict(-\w+)?|no-?migrations|runxfail)")
_DECIDING_VALUE = re.compile(
    r"-[kmcopW]|--(doctest-glob|ignore(-glob)?|deselect|ds|dc|import-mode|rootdir|confcutdir|override-ini"
    r"|config-file|asyncio-mode|pythonwarnings)"
)
_NARROWING = re.compile(r"-[km]|--(ignore|deselect)")


def deciding_arguments(
    arguments: Sequence[str], is_path: Callable[[str], bool], is_wanted: Callable[[str], bool]
) -> list[str]:
    """Drop the reporting options, and each option that we do not know unless it `is_wanted`."""
    kept: list[str] = []
    for words in _with_values(arguments, is_path):
        option = words[0].partition("=")[0]
        if _REPORTING_FLAG.fullmatch(option) or _REPORTING_VALUE.fullmatch(option):
            continue
        deciding = _DECIDING_FLAG.fullmatch(option) or _DECIDING_VALUE.fullmatch(option)
        if deciding or not option.startswith("-") or is_wanted(option):
            kept += words
    return kept


def paths_in(arguments: Sequence[str], is_path: Callable[[str], bool]) -> list[str]:
    return [words[0] for words in _with_values(arguments, is_path) if not words[0].startswith("-")]


def united(calls: Sequence[Sequence[str]], is_path: Callable[[str], bool]) -> tuple[str, ...]:
    """Return arguments under which one run holds the tests of several calls.

    A call without paths runs the configured suite, and then the paths of the others are left out.
    """
    parts = [list(_with_values(arguments, is_path)) for arguments in calls]
    has_paths = all(paths_in(arguments, is_path) for arguments in calls)

    def is_kept(words: tuple[str, ...]) -> bool:
        if all(words in part for part in parts):
            return True
        if not words[0].startswith("-") or words[0].startswith("--doctest"):
            return has_paths
        return words in parts[0] and not _NARROWING.match(words[0])

    kept = dict.fromkeys(words for part in parts for words in part if is_kept(words))
    return tuple(word for words in kept for word in words)


def _with_values(arguments: Sequence[str], is_path: Callable[[str], bool]) -> Iterator[tuple[str, ...]]:
    """Yield each path alone, and each option with its value."""
    rest = list(arguments)
    while rest:
        word = rest.pop(0)
        valued = False
        if word.startswith("-") and "=" not in word and rest and not rest[0].startswith("-"):
            known = _REPORTING_VALUE.fullmatch(word) or _DECIDING_VALUE.fullmatch(word)
            flag = _REPORTING_FLAG.fullmatch(word) or _DECIDING_FLAG.fullmatch(word)
            valued = bool(known or not (flag or is_path(rest[0].partition("::")[0])))
        yield (word, rest.pop(0)) if valued else (word,)
