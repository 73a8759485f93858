"""The questions that a run may put to the person at the terminal."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Protocol


@dataclass(frozen=True)
class Answer:
    approved: bool
    comment: str = ""  # with a refusal: what to change. None given ends the run


class User(Protocol):
    """A run with no user asks nothing, and hands over whatever needs a person."""

    def review_tests(self, diff: str, failures: str) -> Answer:
        """Before the freeze. Not asked with `--yes`."""
        ...

    def approve_test_edit(self, test: str, reason: str, diff: str) -> bool:
        """A change to one of the user's own tests. `--yes` never stands in for this."""
        ...

    def answer(self, question: str) -> str | None:
        """A question about the request. Not asked with `--yes`."""
        ...

    def confirm(self, action: str, detail: str) -> bool:
        """Something that acts outside the sandbox, such as a deploy or a repository's set-up step."""
        ...
