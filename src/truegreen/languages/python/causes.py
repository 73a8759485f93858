"""Decides whether an exception is the fault of the test, the source or the environment."""

from __future__ import annotations

import errno
import re
from dataclasses import dataclass

from truegreen.languages.python.records import Raised
from truegreen.languages.results import Cause
from truegreen.settings import Settings

_CHECKS = ("AssertionError", "Failed", "DocTestFailure")
_WRONG_CALL = re.compile(
    r"got an unexpected keyword argument|takes (no|.* positional) arguments?|missing \d+ required .*argument"
)
_NO_CONNECTION = re.compile(
    r"Network is unreachable|Temporary failure in name resolution|Name or service not known"
    r"|Connection refused|could not (connect to server|translate host name)"
    r"|connection to server (at|on) .* failed|Can't connect to .*server",
    re.IGNORECASE,
)
_NETWORK_ERRNOS = {errno.ENETUNREACH, errno.EHOSTUNREACH, errno.ECONNREFUSED}
_REMEDIES = {
    "network": (
        "The sandbox has no network, and a loopback of its own. If the test needs a database or another "
        "service, on this machine or elsewhere, set `network = true` in your own configuration."
    ),
    "sandbox": (
        "Tests may write only to the repository, HOME and /tmp; installed dependencies are read-only. "
        "Have the test write there, or run with `--sandbox none`."
    ),
    "memory_mb": "If the test needs that much memory, raise `memory_mb` in your own configuration.",
    "processes": "If the test needs that many processes, raise `processes` in your own configuration.",
    "disk_mb": "If the test needs that much space, raise `disk_mb` in your own configuration.",
}


@dataclass(frozen=True)
class Place:
    """Where in the project an exception was raised."""

    in_test: bool
    statement: str
    star_import: bool  # the file takes names from a module without listing them


def cause_of(raised: Raised, place: Place) -> Cause:
    families = set(raised.families or [raised.kind])
    tests_own = Cause.BROKEN_TEST if place.in_test else Cause.EXCEPTION
    if "SyntaxError" in families and raised.frames and not raised.frames[-1].function:
        return Cause.BROKEN_TEST if place.in_test else Cause.BUILD
    if "FixtureLookupError" in families or _is_misuse(raised):
        return Cause.BROKEN_TEST
    if not families.isdisjoint(_CHECKS):
        return Cause.ASSERTION if place.in_test or "DocTestFailure" in families else Cause.EXCEPTION
    if "ImportError" in families and raised.module:
        if "partially initialized" in raised.message:
            return Cause.EXCEPTION
        return tests_own if raised.owned is False else Cause.MISSING_SYMBOL
    if not place.in_test:
        return Cause.EXCEPTION
    if "NameError" in families and raised.in_project:
        return Cause.MISSING_SYMBOL if place.star_import else Cause.BROKEN_TEST
    if "AttributeError" in families and raised.owned:
        return Cause.MISSING_SYMBOL
    if "AttributeError" in families and raised.in_project and raised.message.startswith("module "):
        return Cause.BROKEN_TEST
    if "TypeError" in families and raised.in_project and _WRONG_CALL.search(raised.message):
        return Cause.MISSING_SYMBOL
    return Cause.EXCEPTION


def obstacle(raised: Raised, place: Place, settings: Settings) -> tuple[str, str] | None:
    """The setting that stood in the test's way, and what to do about it."""
    # An error that the test or the code made up says nothing about the sandbox.
    made_up = raised.mocked or (
        raised.in_project and place.statement.startswith("raise") and len(raised.chain) < 2
    )
    if made_up or not {raised.kind, *raised.families}.isdisjoint(_CHECKS):
        return None
    if raised.variable and raised.variable not in settings.pass_env and settings.variable(raised.variable):
        return "pass_env", f"Tests do not see your variables. Add {raised.variable} to `pass_env`."
    setting = _setting(raised, settings)
    return (setting, _REMEDIES[setting]) if setting else None


def remedy_for(setting: str) -> str:
    return _REMEDIES[setting]


def _setting(raised: Raised, settings: Settings) -> str | None:
    confined = settings.sandbox != "none"
    offline = (
        "gaierror" in raised.chain
        or _NETWORK_ERRNOS & {*raised.errnos}
        or _NO_CONNECTION.search(raised.message)
    )
    if offline and confined and not settings.network:
        return "network"
    if errno.EROFS in raised.errnos and confined:
        return "sandbox"
    if errno.ENOSPC in raised.errnos:
        return "disk_mb"
    return "processes" if raised.message == "can't start new thread" else None


def _is_misuse(raised: Raised) -> bool:
    """Whether pytest failed the test because it cannot run it as it is written."""
    signs = (
        "async def functions are not natively supported",
        "called directly",
        "ScopeMismatch",
        "parametrize",
    )
    unplaced = raised.kind == "Failed" and not raised.frames
    return (
        unplaced and any(sign in raised.message for sign in signs)
    ) or "uses no argument" in raised.message
