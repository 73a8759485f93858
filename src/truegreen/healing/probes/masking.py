"""Masks a service's secrets by their shape, since truegreen is never told their values."""

from __future__ import annotations

import re
from dataclasses import fields, is_dataclass, replace
from typing import Any, TypeVar

from truegreen.settings import Settings, mask_secrets

T = TypeVar("T")

MASK = "[masked]"

_LABEL = (
    r"(?:pass(?:word|wd|phrase)|secret|token|credential|signature|authorization|cookie|session[_-]?id"
    r"|(?:api|access|private|secret|signing|encryption|master|app)[_-]?key(?:_base)?|[_;](?:pass|pwd))"
)
_SECRET_HEADER = re.compile(rf"{_LABEL}$", re.I)
# What the group `keep` matches stays. Bounds on repeats keep the time linear in a hostile text.
_SHAPES = [
    re.compile(pattern, re.I)
    for pattern in (
        r"(?s)(?P<keep>)-----BEGIN [A-Z ]{0,30}PRIVATE KEY-----.*?(?:-----END [A-Z ]{0,30}KEY-----|\Z)",
        r"(?-i:(?m:(?P<keep>)^(?=.{0,70}[a-z])(?=.{0,70}[A-Z])[A-Za-z0-9+/]{64,70}$))",  # a key's middle
        r"""(?P<keep>(?:authorization|cookie)[:=] {0,4})[^"'\n ][^"'\n]*""",
        r"(?P<keep>\bbearer\s)[\w.~+/=-]{8,}",
        r"(?P<keep>://[^/\s:@]{0,200}:)[^/\s]{1,200}(?=@)",
        rf"""(?P<keep>{_LABEL}\\?["']?\s{{0,4}}(?:=>|[:=])\s{{0,4}}\\?(?P<quote>["']))"""
        r"(?:(?!\\?(?P=quote))[^\n])+",
        rf"""(?P<keep>{_LABEL}[ \t]{{0,4}}[:=][ \t]{{0,4}})(?!\[masked|\\?["']|>)[^\s&;,<"']+""",
        r"(?-i:(?P<keep>)(?<![\w-])eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*)",
        r"(?-i:(?P<keep>)\b(?:(?:AKIA|ASIA)[A-Z0-9]{16}|AIza[\w-]{35}"
        r"|(?:gh[pousr]_|github_pat_|glpat-|xox[abprs]-|[sr]k_(?:live|test)_|sk-)[\w-]{16,}))",
    )
]


def mask(text: str, settings: Settings) -> str:
    text = mask_secrets(text, settings)
    for shape in _SHAPES:
        text = shape.sub(rf"\g<keep>{MASK}", text)
    return text


def masked(value: T, settings: Settings) -> T:
    """Return a copy of an observation with every string in it masked."""

    def visit(part: Any) -> Any:
        if isinstance(part, str):
            return mask(part, settings)
        if isinstance(part, dict):
            return {
                name: MASK if isinstance(item, str) and _SECRET_HEADER.search(str(name)) else visit(item)
                for name, item in part.items()
            }
        if isinstance(part, tuple):
            # As one text, because a key runs over several lines of a log.
            return (
                tuple(mask("\n".join(part), settings).split("\n"))
                if part and isinstance(part[0], str)
                else part
            )
        if is_dataclass(part) and not isinstance(part, type):
            return replace(part, **{field.name: visit(getattr(part, field.name)) for field in fields(part)})
        return part

    result: T = visit(value)
    return result
