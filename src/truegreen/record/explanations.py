"""Look up what a finding code means. The entries are in explanations.toml."""

from __future__ import annotations

import difflib
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache
from importlib.resources import files

from truegreen.errors import UsageError
from truegreen.record.codes import ACCEPTED, Code


@dataclass(frozen=True)
class Explanation:
    code: Code
    topic: str
    meaning: str
    example: str
    action: str

    @property
    def summary(self) -> str:
        """Return the first sentence of the meaning."""
        return self.meaning.partition(". ")[0].removesuffix(".") + "."

    @property
    def labelled_advice(self) -> list[tuple[str, str]]:
        return [("Example", self.example), ("What to do", self.action)]


@cache
def explanations() -> Mapping[str, Explanation]:
    """Return every entry by its code, grouped by topic."""
    topics = tomllib.loads(files("truegreen.record").joinpath("explanations.toml").read_text("utf-8"))
    found: dict[str, Explanation] = {}
    for topic, entries in topics.items():
        for code, fields in entries.items():
            found[code] = entry = Explanation(Code(code), topic, **fields)
            if code + ACCEPTED in list(Code):
                found[entry.code.accepted] = _accepted(entry)
    return found


def explain(typed: str) -> Explanation:
    """Return a code's entry. Ignore case, underscores for hyphens, and the brackets that a receipt prints."""
    code = typed.strip().strip("[]").lower().replace("_", "-")
    if entry := explanations().get(code):
        return entry
    nearest = difflib.get_close_matches(code, explanations(), 1)
    nearest = nearest or [known for known in explanations() if code in known.split("-")]
    guess = f"Did you mean `{nearest[0]}`? " if nearest else ""
    raise UsageError(
        f"truegreen has no finding code {typed!r}.",
        f"{guess}`truegreen explain` lists the codes. For a plug-in's code, see the plug-in's documentation.",
    )


def _accepted(objection: Explanation) -> Explanation:
    return replace(
        objection,
        code=objection.code.accepted,
        meaning=f"A person approved a finding of the kind `{objection.code}`, so it is now a note.",
        example=f"{objection.example} You passed the `--accept` flag that the finding gave.",
        action="Nothing. A reviewer should know that the verdict rests on this approval.",
    )
