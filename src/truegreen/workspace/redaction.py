"""Recognises secrets in a file's contents, and replaces them with text of the same shape."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator

from truegreen.settings.masking import URL_PASSWORD, is_distinctive, is_secret_name

_ASSIGNMENT = re.compile(r"(?:export +)?(?P<name>[A-Za-z_][\w.]*) *= *(?P<value>[^=].*|)")
_SETTING = re.compile(r"""(?<![\w-])([\w-]{3,60}+)["']?[ \t]*[:=][ \t]*(["']?)([^\s"',;]+)""")
_PRIVATE_KEY = re.compile(r"PRIVATE KEY( BLOCK)?-----(\s|\\n)+[\w+/]{4}")
_LOCAL_URL = re.compile(r"[\w+]+://([^/@]*@)?(localhost|[\d.]+|[a-z_-]*)(:\d+)?(/[\w./:-]*)?")
# Words, numbers, host names, addresses and paths. A key mixes letters with digits, or the two cases.
_PLAIN_WORD = re.compile(r"[A-Z]?[a-z]{1,15}\d{0,2}|[A-Z]{1,15}\d{0,2}|\d{1,7}[a-z]{0,2}")
_REFERENCE = re.compile(r"\$\{?\w+\}?")


def holds_secret(content: bytes, *, is_code: bool) -> bool:
    """Tell whether text has a private key, a password in a URL, or a value under a secret's name."""
    text = content.decode(errors="replace")
    if _PRIVATE_KEY.search(text) or any(map(is_distinctive, URL_PASSWORD.findall(text))):
        return True
    return not is_code and any(
        is_secret_name(_with_underscores(name)) and is_distinctive(value) and name.lower() != "key"
        for name, _, value in _SETTING.findall(text)
    )


def redact(content: bytes, public: Callable[[set[str]], set[str]]) -> bytes:
    """Blank what may be secret in a file such as `.env`, except what `public` finds elsewhere."""
    if b"\0" in content:
        return b""
    lines = content.decode(errors="surrogateescape").split("\n")
    private = secrets_in(content, public)
    for number, line in enumerate(lines):
        for value in private.intersection(_suspects(line.strip())):
            before, _, after = lines[number].rpartition(value)
            lines[number] = before + _blanked(value) + after
    return "\n".join(lines).encode(errors="surrogateescape")


def secrets_in(content: bytes, public: Callable[[set[str]], set[str]]) -> set[str]:
    """Return the values and lines of a file such as `.env` that may be secret."""
    lines = content.decode(errors="surrogateescape").split("\n")
    suspects = {value for line in lines for value in _suspects(line.strip())}
    return suspects - public(suspects)


def _suspects(line: str) -> Iterator[str]:
    assignment = _ASSIGNMENT.fullmatch(line)
    # The last line of a key in base64 looks like an assignment of nothing.
    if not assignment or not (assignment["value"] or _is_plain(assignment["name"])):
        yield from [line] if line else []
        return
    value = assignment["value"].strip("\"'")
    if _LOCAL_URL.fullmatch(value) and not is_secret_name(assignment["name"]):
        yield from (f":{password}@" for password in URL_PASSWORD.findall(value))
    elif value and not _REFERENCE.fullmatch(value):
        is_switch = value.lower() in ("true", "false", "yes", "no", "on", "off", "0", "1")
        if not is_switch and (is_secret_name(assignment["name"]) or not _is_plain(value)):
            yield value


def _is_plain(value: str) -> bool:
    words = re.findall(r"[^\W_]+", value)
    return not URL_PASSWORD.search(value) and all(map(_PLAIN_WORD.fullmatch, words))


def _blanked(value: str) -> str:
    """Keep the length, the punctuation and a URL's scheme, so that the value still parses."""
    scheme = found[0] if (found := re.match(r"[a-z+]+://", value)) else ""
    return scheme + re.sub(r"\d", "0", re.sub(r"[^\W\d_]", "x", value.removeprefix(scheme)))


def _with_underscores(name: str) -> str:
    return re.sub(r"-|(?<=[a-z])(?=[A-Z])", "_", name)
