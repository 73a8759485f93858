"""Find the lines of code that ask the machine for a program, a file or the user's identity.

Code often swallows the error of such a lookup, so the failure that follows shows no sign of it.
"""

from __future__ import annotations

import os
import re

SOUGHT = re.compile(r"""\b(?:which(?:\.sync)?|find_executable|LookPath)\(\s*["']([\w.+-]+)["']""")
IDENTITY = re.compile(r"\b(gethostname|getfqdn|platform\.node|os\.[hH]ostname|getpwuid|getlogin|userInfo)\(")

_STARTED = re.compile(
    r"\b(?:run|call|check_output|check_call|[Pp]open|system|(?:spawn|exec|execFile)(?:Sync)?|Command(?:::new)?)"
    r"""\(\s*\[?\s*["']([\w.+-]+)["' ]"""
)
_HOME = re.compile(r"""\b(?:home|homedir|home_dir|UserHomeDir)\(\)|["'](?:HOME|~)["']|\benv\.HOME\b""")
_IN_EVERY_HOME = ("~", "~/.cache", "~/.config", "~/.local", "~/.local/share")
_TEXT = re.compile(r"""["'`]([\w./~+-]+)["'`]""")
ANY = re.compile(
    "|".join([SOUGHT.pattern, IDENTITY.pattern, _STARTED.pattern, _HOME.pattern, r"""["'`]~?/"""])
)


def looked_up(line: str) -> list[str]:
    """Return the programs that a line names, its absolute paths of files, and its paths below `~`."""
    texts = _TEXT.findall(line)
    # A route such as "/media" is no path, although the machine may have such a folder.
    paths = [text for text in texts if text.startswith("/") and os.path.isfile(text)]
    in_home = [text for text in texts if text.startswith("~/")]
    if (home := _HOME.search(line)) and (parts := _TEXT.findall(line, home.end())):
        in_home.append("/".join(["~", *parts]))
    in_home = [path for path in in_home if path.rstrip("/") not in _IN_EVERY_HOME]
    return [*SOUGHT.findall(line), *_STARTED.findall(line), *paths, *in_home]
