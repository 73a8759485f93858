"""One small project, told in each language: `half` works, `seconds` has a bug, and `days` does not exist."""

from collections.abc import Callable
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Sample:
    tools: tuple[str, ...]
    files: dict[str, str]
    source_path: str
    source: Callable[..., str]  # from the body of `seconds`, and further code for the file
    right: str  # bodies
    throwing: str
    exiting: str
    looping: str
    target: str  # the test of `seconds`
    bystander: str  # the test of `half`, which runs after it
    new_path: str  # a file for new tests, the id of one in it, and contents for it
    new_test: str
    skipped: str
    of_days: str
    broken: str
    days: str
    checks_nothing: str  # a test that only calls `days`
    frozen: tuple[str, ...]
    fakes: dict[str, dict[str, str | None]]
    settings: dict = field(default_factory=dict)

    def with_body(self, body, more=""):
        return {self.source_path: self.source(body, more)}
