"""Parses a simple test command as a shell would, without running it."""

from __future__ import annotations

import re
import shlex
from dataclasses import dataclass

_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)=(.*)", re.DOTALL)
_QUOTED = re.compile(r"""'[^']*'|"[^"$`]*"|\\.""")


@dataclass(frozen=True)
class SimpleCommand:
    env: dict[str, str]
    words: list[str]


def simple_command(text: str) -> SimpleCommand | None:
    """Parse a command, or return None if it needs a shell: for a pipe, list, redirection or variable."""
    if re.search(r"[|&;<>$`\n()]", _QUOTED.sub("", text.strip())):
        return None
    try:
        words = shlex.split(text)
    except ValueError:
        return None
    env: dict[str, str] = {}
    while words and ((assigned := _ASSIGNMENT.fullmatch(words[0])) or words[0] in ("env", "cross-env")):
        env |= {assigned[1]: assigned[2]} if assigned else {}
        del words[0]
    return SimpleCommand(env, words) if words else None
