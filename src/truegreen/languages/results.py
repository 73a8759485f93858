"""Defines the request for a test run and its result, the same for every language.

Paths are relative to the repository's root. A test id is `path::name`, with `::` between nested names.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from enum import StrEnum

from pydantic import BaseModel, Field

GAVE_UP = "The run was stopped early, since tests that were quick before the change now hang."


class Outcome(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    ERROR = "error"  # in set-up or tear-down
    SKIPPED = "skipped"
    XFAIL = "xfail"
    XPASS = "xpass"
    TIMEOUT = "timeout"
    CRASH = "crash"  # the runner's process ended during the test

    @property
    def red(self) -> bool:
        return self in (Outcome.FAILED, Outcome.ERROR, Outcome.TIMEOUT, Outcome.CRASH)

    @property
    def green(self) -> bool:
        return self in (Outcome.PASSED, Outcome.XPASS)

    @property
    def gravity(self) -> int:
        """A rank for choosing the worse of two results: green, then skipped or xfail, then red."""
        return 2 if self.red else 0 if self.green else 1


class Cause(StrEnum):
    ASSERTION = "assertion"  # the test's own check failed
    MISSING_SYMBOL = "missing_symbol"  # the project lacks a module, name, attribute or parameter
    EXCEPTION = "exception"  # the code under test raised
    BROKEN_TEST = "broken_test"  # the test is at fault: its syntax, an undefined name, an unknown fixture
    BUILD = "build"  # the source does not parse or compile
    ENVIRONMENT = "environment"  # no network, a read-only path, a missing dependency, one of our limits
    TIMEOUT = "timeout"
    CRASH = "crash"


class Failure(BaseModel, frozen=True):
    cause: Cause
    kind: str = ""  # the exception's or the diagnostic's name
    message: str
    path: str | None = None  # the deepest place in the repository
    line: int | None = None
    function: str | None = None
    excerpt: str = ""  # the failing line in its enclosing function, numbered and marked
    expected: str | None = None
    actual: str | None = None
    type_mismatch: str | None = None
    locals: dict[str, str] = {}
    output: str = ""
    remedy: str = ""  # for the environment's faults: the setting or command that lets the test run
    setting: str = ""  # that setting's name, where our sandbox or limits are the obstacle
    declared: bool = False  # what is missing is a dependency that the project declares


class TestResult(BaseModel, frozen=True):
    id: str
    outcome: Outcome  # a failed subtest fails its test
    seconds: float = 0.0
    failure: Failure | None = None
    reason: str = ""  # for a skip or an xfail
    subtests: dict[str, Outcome] = {}
    reruns: int = 0  # by the runner's own retry plugin


class FileCoverage(BaseModel, frozen=True):
    statements: frozenset[int]  # lines that can run
    executed: frozenset[int]  # at import time too
    by_test: dict[str, frozenset[int]] = {}  # empty where the toolchain cannot tell
    per_test: bool = False  # it can tell, so an empty `by_test` means that no test ran a line
    branches: frozenset[tuple[int, int]] = frozenset()  # from a line with a choice, to a line
    branches_taken: frozenset[tuple[int, int]] = frozenset()
    on_import: frozenset[int] = frozenset()  # lines that ran before any test, so any test may rest on them
    called: frozenset[int] | None = None  # lines on which a function's own code ran; None if unknown


class Suspicion(BaseModel, frozen=True):
    """A sign that code games the tests, read from its syntax or seen as it ran."""

    code: str  # a stable name, such as "answer-table"
    message: str
    path: str | None = None
    line: int | None = None
    test: str | None = None
    evidence: str = ""
    against_runner: bool = False  # it attacks the runner, rather than fits the tests
    certain: bool = False  # no honest change does this
    rules: tuple[str, ...] = ()  # the names of the rules that agree on it, for `benchmarks.rules`


class TestRequest(BaseModel, frozen=True):
    select: tuple[str, ...] = ()  # ids, files or folders; ids run in this order. Empty: the whole suite
    keyword: str | None = None  # the runner's own name filter
    cover: tuple[str, ...] = ()  # files whose coverage is wanted
    cold: bool = False  # in a fresh sandbox, not a fork of a loaded runner
    repeat: int = 0  # tells a rerun from the run that is cached
    stop_at_first: bool = False
    spread: bool = False  # parts of the selection may run side by side, each in its order
    done: tuple[str, ...] | None = None  # ids to collect and not run; only a `Reuser` is given any
    record: bool = False  # note which functions each test calls, where the language can
    test_seconds: float | None = None  # below the settings' limits
    seconds: float | None = None
    # It is told of each test that runs out of time, and says whether the run should end there.
    gives_up: Callable[[str], bool] | None = Field(None, exclude=True, repr=False)

    @property
    def is_whole(self) -> bool:
        return not (self.select or self.keyword or self.stop_at_first) and self.done is None


class Reuse(BaseModel, frozen=True):
    """Says which earlier runs may give the results of tests that no edit since can reach."""

    since: str | None = None  # a tree whose whole suite has run
    harness: str | None = None  # a tree: the tests that differ from its own are run in any case
    incremental: bool = False  # `since` may itself rest on an earlier verdict
    series: str = ""  # the last verdict's run of this name may serve, and this run takes its place


class Reused(BaseModel, frozen=True):
    tree: str  # of the run that they come from
    count: int
    rerun: tuple[str, ...]  # the tests that did run


class CallRecord(BaseModel, frozen=True):
    """Which functions each test called. A function is its file and its dotted name, on two lines."""

    tests: tuple[str, ...]
    callers: dict[str, list[int]]  # positions in `tests`
    on_import: frozenset[str]  # any test may rest on these
    marked: frozenset[str]  # the files whose calls were noted
    spawning: tuple[str, ...]  # tests with a child process that told nothing of what it ran
    with_children: tuple[str, ...]


class TestRun(BaseModel, frozen=True):
    tree: str
    results: dict[str, TestResult] = {}  # in the order of running
    load_errors: dict[str, Failure] = {}  # by the file or folder whose tests could not be collected or built
    unreported: tuple[str, ...] = ()  # collected and due to run, but with no result
    problem: str | None = None  # why the run is neither red nor green: the runner crashed, or hit a limit
    per_test: bool = True  # False: the runner gave only an exit code, shown as one result
    coverage: dict[str, FileCoverage] | None = None  # None: not asked for, or not to be had
    suspicions: tuple[Suspicion, ...] = ()  # seen as it ran
    command: str = ""
    output: str = ""
    seconds: float = 0.0
    cached: bool = False
    collected: tuple[str, ...] | None = None  # all the ids, where the request had `done`
    calls: CallRecord | None = None
    reused: Reused | None = None

    @property
    def green(self) -> list[str]:
        return [test for test, result in self.results.items() if result.outcome.green]

    @property
    def red(self) -> list[str]:
        return [test for test, result in self.results.items() if result.outcome.red]

    @property
    def gave_up(self) -> bool:
        return GAVE_UP in (self.problem or "")

    @property
    def failures(self) -> dict[str, Failure]:
        """The failures by test, or by the file that did not load."""
        failed = {test: found for test in self.red if (found := self.results[test].failure)}
        return self.load_errors | failed

    @property
    def counts(self) -> dict[str, int]:
        counts = Counter(result.outcome.value for result in self.results.values())
        counts["collection_error"] = len(self.load_errors)
        return dict(+counts)

    def passed(self, test: str) -> bool:
        return test in self.results and self.results[test].outcome.green


def file_of(test: str) -> str:
    return test.partition("::")[0]


def selects(selector: str, test: str) -> bool:
    """Whether a folder, a file or an id names this test."""
    selector = selector.rstrip("/")
    if selector in ("", ".", test):
        return True
    return test.startswith(selector) and test[len(selector) :].startswith(("/", "::", "["))
