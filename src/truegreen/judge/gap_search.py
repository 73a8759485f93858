"""Find which differences between the sandbox and the user's checkout a failure or a skip points at."""

from __future__ import annotations

import os
import re
import shlex
import shutil
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence

from truegreen.concurrency import shared
from truegreen.judge import lookups
from truegreen.judge.changed_coverage import ran
from truegreen.languages.base import FileKind
from truegreen.languages.gaps import Gap
from truegreen.languages.registry import entry_for
from truegreen.languages.results import (
    Cause,
    Failure,
    FileCoverage,
    TestRequest,
    TestResult,
    TestRun,
    file_of,
)
from truegreen.suite.suite import Suite
from truegreen.workspace import Tree

SKIP_CONTEXT = 3  # lines above a skip's reason, in which its condition stands

_SYSTEM_ERROR = re.compile(
    r"\[Errno \d+\]|\bE(NOENT|ACCES|PERM|ROFS)\b|os error \d+|[Pp]ermission denied"
    r"|[Nn]o such file or directory|(command|executable file|:) not found"
    r"|non-zero exit status|Command failed|exit status \d"
)
_MISSING = re.compile(
    r"No such file or directory(?::|, \w+) '([^']+)'|spawn(?:Sync)? (\S+) ENOENT"
    r"|([\w.+-]+): (?:command )?not found"
    r'|exec: "([^"]+)": executable file not found'
)
_OFFLINE = re.compile(
    r"\bno (internet|network)|(internet|network)( \w+)? (is )?(not available|unavailable|down)|unreachable"
    r"|not reachable|\boffline|connection refused|(cannot|can't|could not|unable to) (connect|reach)",
    re.IGNORECASE,
)
_NOT_INSTALLED = re.compile(r"could not import|No module named|not installed")
_MOUNT = "Add what the test needs to `mounts` in your own configuration, or compare with `--sandbox none`."
_NO_HOME = "Have the test bring its own copy, or point it at one in `mounts` by a variable in `pass_env`."
SYSTEM = Gap("The sandbox shows only some of this machine's files and programs.", _MOUNT)
IDENTITY = Gap(
    "The sandbox has a user name, a host name and a home folder of its own.", "Compare with `--sandbox none`."
)
NETWORK = Gap(
    "The sandbox has no network.", "If the test needs one, set `network = true` in your own configuration."
)


class GapSearch:
    def __init__(
        self, suite: Suite, tree: Tree, run: Callable[[TestRequest], TestRun], *others: Tree
    ) -> None:
        """Search the gaps of `tree` and of the `others`. `run` runs tests of `tree`."""
        self._suite, self._tree, self._run = suite, tree, run
        self._trees = (tree, *others)
        self._lookups: dict[str, bool] = {}

    @property
    def general(self) -> list[Gap]:
        """Return the gaps that may cause any failure."""
        return [gap for gap in self._gaps if not gap.clues]

    def in_text(self, text: str) -> list[Gap]:
        """Return the gaps that have a clue in this text, as a whole word."""
        clues = self._pattern.findall(text) if self._by_clue else []
        return list(dict.fromkeys(gap for clue in clues for gap in self._by_clue[clue]))

    def in_error(self, failure: Failure) -> list[Gap]:
        """Return the gaps that the error names, and what it misses although this machine has it."""
        return [*self.in_text(failure.message), *self._hidden(_missing(failure))]

    def depends_on_system(self, failure: Failure) -> bool:
        """Whether a file, program or process failed the test, unless the user's checkout lacks it too."""
        if failure.cause is Cause.CRASH:
            return True
        if not _SYSTEM_ERROR.search(f"{failure.message}\n{failure.output}"):
            return False
        root, missing = self._suite.checkouts.root, _missing(failure)
        absent = ((root / name).is_relative_to(root) and not os.path.exists(root / name) for name in missing)
        return not (missing and all(absent))

    def in_test(self, test: str) -> list[Gap]:
        """Return the gaps that the test's own text names."""
        excerpt = self._suite.language_for(test).test_source(self._tree, test)
        lines = excerpt.text.splitlines() if excerpt else []
        return list(dict.fromkeys(gap for line in lines for gap in self._in_line(line)))

    def in_code_run_by(self, tests: Sequence[str]) -> dict[str, list[Gap]]:
        """Return, for each test, the gaps named on lines that it runs. This may take a run with coverage."""
        mentions = self._mentions if tests else {}
        if not mentions:
            return {}
        run = self._run(TestRequest(select=tuple(tests), cover=tuple(mentions)))
        coverage = run.coverage or {}
        test_files = {file_of(test) for test in [*tests, *run.results]}
        found = {}
        for test in tests:
            gaps = [
                gap
                for path, lines in mentions.items()
                if path == file_of(test) or path not in test_files
                for line, named in lines.items()
                if _may_have_run(coverage.get(path), line, test, run)
                for gap in named
            ]
            found[test] = list(dict.fromkeys(gaps))
        return found

    def in_skip(self, result: TestResult) -> list[Gap]:
        """Return the gaps that a skip's reason or condition names."""
        checkouts = self._suite.checkouts
        offline = (
            checkouts.sandbox.name != "none"
            and not checkouts.settings.network
            and _OFFLINE.search(result.reason)
        )
        text = f"{result.reason}\n{self._skip_condition(result)}"
        general = self.general if _NOT_INSTALLED.search(result.reason) else []
        return [
            *([NETWORK] if offline else []),
            *self.in_text(text),
            *self._hidden(name for line in text.splitlines() for name in lookups.looked_up(line)),
            *general,
        ]

    def _in_line(self, line: str) -> list[Gap]:
        """Return the gaps that a line of code names, and what it looks for that only the sandbox lacks."""
        identity = self._suite.checkouts.sandbox.name != "none" and lookups.IDENTITY.search(line)
        return [
            *self.in_text(line),
            *self._hidden(lookups.looked_up(line)),
            *([IDENTITY] if identity else []),
        ]

    def _hidden(self, names: Iterable[str]) -> list[Gap]:
        """Describe the programs, and the files outside the repository, that only the sandbox lacks."""
        gaps = []
        for name in names:
            if name.startswith("~/"):
                if os.path.exists(os.path.expanduser(name)):
                    gaps.append(
                        Gap(f"{name} is on this machine, but tests get an empty home folder.", _NO_HOME)
                    )
                continue
            outside = os.path.isabs(name) and not name.startswith(f"{self._suite.checkouts.root}/")
            on_host = os.path.exists(name) if outside else "/" not in name and shutil.which(name)
            if on_host and self._lacks(f"{'test -e' if outside else 'command -v'} {shlex.quote(name)}"):
                gaps.append(Gap(f"{name} is on this machine, but not in the sandbox.", _MOUNT))
        return gaps

    def _lacks(self, lookup: str) -> bool:
        if lookup not in self._lookups:
            with self._suite.checkouts.checkout(self._tree) as copy:
                self._lookups[lookup] = self._suite.execute(copy, lookup).exit_code != 0
        return self._lookups[lookup]

    def _skip_condition(self, result: TestResult) -> str:
        """Return the lines above the skip's reason, and the values assigned to the names in them."""
        reason = result.reason.removeprefix("Skipped: ").strip()
        own = file_of(result.id)
        paths = [own, *(path for path in self._code_files if self._suite.kind(path).harness and path != own)]
        for path in paths if reason else []:
            before, found, after = self._text(path).partition(reason)
            if found:
                near = "\n".join([*before.split("\n")[-SKIP_CONTEXT - 1 :], after.partition("\n")[0]])
                near = re.split(r"\n\s*\n", near)[-1]
                words = set(re.findall(r"\w+", near))
                assignments = re.findall(r"^\s*(?:\w+ )?(\w+) *:?= *(.*)", before, re.MULTILINE)
                return "\n".join([near, *(value for name, value in assignments if name in words)])
        excerpt = self._suite.language_for(own).test_source(self._tree, result.id)
        return "\n".join(excerpt.text.splitlines()[:SKIP_CONTEXT]) if excerpt else ""

    @shared
    def _gaps(self) -> list[Gap]:
        return list(dict.fromkeys(gap for tree in self._trees for gap in self._suite.checkouts.gaps(tree)))

    @shared
    def _by_clue(self) -> dict[str, list[Gap]]:
        found = defaultdict(list)
        for gap in self._gaps:
            for clue in filter(None, gap.clues):
                found[clue].append(gap)
        return found

    @shared
    def _pattern(self) -> re.Pattern[str]:
        clues = sorted(self._by_clue, key=len, reverse=True)
        return re.compile("|".join(map(_clue_pattern, clues)))

    @shared
    def _code_files(self) -> list[str]:
        files = self._suite.store.files(self._tree)
        return [path for path in files if entry_for(path) and self._suite.kind(path) is not FileKind.DOCS]

    @shared
    def _mentions(self) -> dict[str, dict[int, list[Gap]]]:
        """Find the lines of code that hold a clue, by file."""
        found = {}
        for path in self._code_files:
            text = self._text(path)
            if lookups.ANY.search(text) or (self._by_clue and self._pattern.search(text)):
                lines = _code_lines(text, self._suite.kind(path) is FileKind.TEST)
                found[path] = {number: gaps for number, line in lines if (gaps := self._in_line(line))}
        return {path: lines for path, lines in found.items() if lines}

    def _text(self, path: str) -> str:
        return (self._suite.store.read(self._tree, path) or b"").decode(errors="replace")


def gaps_closed(suite: Suite, before: Tree, after: Tree, failure: Failure | None) -> list[Gap]:
    """Return the gaps that only the earlier tree has, and that may have caused this failure on it."""
    still_open = suite.checkouts.gaps(after)
    error = failure.message if failure else ""
    lacks_package = failure is not None and not _lacks_own_code(suite, after, failure)
    replaced = suite.environments.replaced() if suite.environments and lacks_package else None
    return [
        gap
        for gap in [*suite.checkouts.gaps(before), *filter(None, [replaced])]
        if gap not in still_open
        and (not gap.clues or any(re.search(_clue_pattern(clue), error) for clue in gap.clues if clue))
    ]


def _lacks_own_code(suite: Suite, tree: Tree, failure: Failure) -> bool:
    """Tell whether a test failed for want of a name or a module that this tree brings."""
    if missing := re.search(r"No module named '(\w+)", failure.message):
        return any(missing[1] in re.split(r"[/.]", path) for path in suite.store.files(tree))
    return failure.cause is Cause.MISSING_SYMBOL


def advice(gaps: Iterable[Gap]) -> str:
    """Join the remedies, with each sentence once."""
    return sentences_once(gap.remedy for gap in gaps)


def sentences_once(texts: Iterable[str]) -> str:
    return " ".join(dict.fromkeys(part for text in texts for part in re.split(r"(?<=\.) ", text) if part))


def _code_lines(text: str, is_test: bool) -> Iterator[tuple[int, str]]:
    """Leave out comments, and the decorators of tests, which run on import but belong to one test."""
    in_decorator = False
    for number, line in enumerate(text.split("\n"), 1):
        if start := re.match(r"\s*(@|def |async |class )|\w", line):
            in_decorator = is_test and start[1] == "@"
        if not (in_decorator or line.lstrip().startswith(("#", "//"))):
            yield number, line


def _clue_pattern(clue: str) -> str:
    """Build a clue's regex. A word such as `build` matches only as a string, path part or imported name."""
    word = rf"(?<!\w){re.escape(clue)}(?!(?<=\w)\w)"
    if clue.isupper() or not clue.isidentifier():
        return word
    return rf"(?:(?<=['\"`/])|(?<=import )|(?<=from )|(?<=env\.)){word}|{word}(?=['\"`/]| import )"


def _missing(failure: Failure) -> list[str]:
    """Return the files and programs that an error reports as missing."""
    found = _MISSING.findall(f"{failure.message}\n{failure.output}")
    return list(dict.fromkeys("".join(groups) for groups in found))


def _may_have_run(coverage: FileCoverage | None, line: int, test: str, run: TestRun) -> bool:
    if coverage is None:
        # Where coverage works, it leaves out only files that never loaded. A failed load may report none.
        return run.coverage is None or test not in run.results
    if coverage.per_test and test in run.results:
        own = coverage.on_import | coverage.by_test.get(test, frozenset())
        coverage = coverage.model_copy(update={"executed": own})
    return ran(coverage, line) or (bool(coverage.executed) and line < min(coverage.statements, default=0))
