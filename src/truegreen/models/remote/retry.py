"""Retries failed requests. No other layer does: the providers' own clients are told not to."""

from __future__ import annotations

import itertools
import math
import random
from collections.abc import Callable
from time import monotonic, sleep
from typing import TypeVar

from truegreen.models.base import OutOfTimeError
from truegreen.models.remote.endpoint import Endpoint
from truegreen.models.remote.failures import Cause, Failure

# A server that is not there is usually not running, and the user should hear so soon.
TRIES = {Cause.PASSING: 6, Cause.UNREACHABLE: 3}
FIRST_WAIT = 1.0
# Beyond this, stopping and resuming later serves the user better than waiting.
MAX_WAIT = 300.0

T = TypeVar("T")


def with_retries(
    send: Callable[[float], T], endpoint: Endpoint, seconds: float | None, notify: Callable[[str], None]
) -> T:
    """Call `send` with the time that is left, until it answers or trying again is of no use."""
    deadline = monotonic() + (math.inf if seconds is None else seconds)
    tries = itertools.count(1)
    while (left := deadline - monotonic()) > 0:
        try:
            return send(left)
        except Failure as failure:
            if failure.cause not in TRIES:
                raise failure.explain(endpoint) from None
            tried, allowed = next(tries), TRIES[failure.cause]
            wait = _backoff(tried) if failure.retry_after is None else failure.retry_after
            if wait > MAX_WAIT:
                raise failure.explain(endpoint, f", and asks for a wait of {wait:,.0f} s") from None
            if monotonic() + wait >= deadline:
                raise _out_of_time(endpoint, f" The last try gave: {failure.summary(endpoint)}") from None
            if tried >= allowed:
                raise failure.explain(endpoint, f" ({tried} tries)") from None
            notify(
                f"{endpoint}: {failure.summary(endpoint)} - trying again in {wait:.0f} s "
                f"({tried + 1} of {allowed})"
            )
        sleep(wait)
    raise _out_of_time(endpoint)


def _backoff(tried: int) -> float:
    # The jitter keeps candidates that run side by side from returning together.
    return FIRST_WAIT * 2.0 ** (tried - 1) * random.uniform(1, 1.25)


def _out_of_time(endpoint: Endpoint, remark: str = "") -> OutOfTimeError:
    return OutOfTimeError(f"The run has no time left to wait for {endpoint}.{remark}", "Raise --max-time.")
