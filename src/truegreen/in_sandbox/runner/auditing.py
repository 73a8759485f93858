"""Installs audit hooks cheaply. Tests raise audit events by the thousand: one at every `id`, for example."""

from __future__ import annotations

import sys
from collections.abc import Callable
from functools import partial
from typing import Any


def listen(hook: Callable[[str, tuple[Any, ...]], None]) -> None:
    # At each event Python looks for an attribute of the hook. A bound method is slow to say that it has none.
    sys.addaudithook(partial(hook))
