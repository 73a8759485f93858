"""Keeps the `[masked NAME]` that a model sees in place of a secret from being written over the secret."""

from __future__ import annotations

from truegreen.settings import Settings, masker
from truegreen.settings.masking import MASK
from truegreen.workspace import decode


def restored(text: str, before: bytes | None, settings: Settings) -> str:
    """Put the secrets back into each line that the model copied unchanged from the file."""
    if not MASK.search(text):
        return text
    lines = (line.strip() for line in (decode(before or b"") or "").split("\n"))
    mask = masker(settings)
    for line in dict.fromkeys(lines):
        if (masked := mask(line)) != line:
            text = text.replace(masked, line)
    return text


def objection(path: str, before: bytes | None, after: bytes | None, settings: Settings) -> str | None:
    old, new = (MASK.findall(decode(content or b"") or "") for content in (before, after))
    for name in new:
        if name in settings.environment and new.count(name) > old.count(name):
            return (
                f"That would write [masked {name}] into {path}, where it only stands for a secret. "
                "Leave lines that hold one as they are."
            )
    return None
