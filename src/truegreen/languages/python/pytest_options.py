"""Sorts the arguments that a recipe gives pytest into those that decide what runs, and all others."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence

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


def deciding_arguments(
    arguments: Sequence[str], is_path: Callable[[str], bool], is_wanted: Callable[[str], bool]
) -> list[str]:
    """Drop the reporting options, and each option that we do not know unless it `is_wanted`."""
    kept, rest = [], list(arguments)
    while rest:
        words = [rest.pop(0)]
        option, attached, _ = words[0].partition("=")
        if option.startswith("-") and not attached and rest and not rest[0].startswith("-"):
            valued = _REPORTING_VALUE.fullmatch(option) or _DECIDING_VALUE.fullmatch(option)
            flag = _REPORTING_FLAG.fullmatch(option) or _DECIDING_FLAG.fullmatch(option)
            words += [rest.pop(0)] if valued or not (flag or is_path(rest[0].partition("::")[0])) else []
        if _REPORTING_FLAG.fullmatch(option) or _REPORTING_VALUE.fullmatch(option):
            continue
        deciding = _DECIDING_FLAG.fullmatch(option) or _DECIDING_VALUE.fullmatch(option)
        if deciding or not option.startswith("-") or is_wanted(option):
            kept += words
    return kept
