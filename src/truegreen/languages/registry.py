"""Lists the supported languages. Each is imported only when a repository shows a sign of it."""

from __future__ import annotations

import re
from dataclasses import dataclass
from importlib import import_module
from typing import TYPE_CHECKING, cast

from truegreen.errors import UsageError

if TYPE_CHECKING:
    from truegreen.languages.base import Language, Project
    from truegreen.languages.sandboxed_checkouts import SandboxedCheckouts
    from truegreen.workspace import Store, Tree


@dataclass(frozen=True)
class Entry:
    """A language's folder, and the patterns that can be tried without importing it."""

    name: str
    builder: str  # the class in its folder
    aliases: tuple[str, ...]
    suffixes: tuple[str, ...]
    manifest: str  # a file that declares a project
    tests: str  # a file that may hold tests
    runners: str  # a test command that it can drive itself
    mentions: str  # words by which a request asks for it

    def shows_in(self, path: str) -> bool:
        return path.endswith(self.suffixes) or self.declared_by(path)

    def declared_by(self, path: str) -> bool:
        return bool(re.fullmatch(self.manifest, path.rpartition("/")[2]))

    def detect(self, store: Store, tree: Tree) -> list[Project]:
        return cast("list[Project]", self._export("detect")(store, tree))  # type: ignore[operator]

    def build(self, checkouts: SandboxedCheckouts, project: Project) -> Language:
        return cast("Language", self._export(self.builder)(checkouts, project))  # type: ignore[operator]

    def _export(self, name: str) -> object:
        return getattr(import_module(f"truegreen.languages.{self.name}"), name)


LANGUAGES = (
    Entry(
        name="python",
        builder="Python",
        aliases=("py",),
        suffixes=(".py",),
        manifest=r"pyproject\.toml|setup\.(py|cfg)|pytest\.ini|tox\.ini|requirements.*\.txt",
        tests=r"(^|/)(test[^/]*|[^/]*_test|tests?/.*)\.py$",
        runners=r"\b(py\.?test|unittest)\b",
        mentions=r"(?i:\bpython3?\b|\bpytest\b)|\w\.py\b",
    ),
    Entry(
        name="javascript",
        builder="JavaScript",
        aliases=("js", "node", "typescript", "ts"),
        suffixes=(".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".cts", ".tsx"),
        manifest=r"package\.json",
        tests=r"(^|/)((tests?|__tests__)/.*|test(-[^/]*)?|[^/]*[._-](test|spec))\.[cm]?[jt]sx?$",
        runners=r"\b(vitest|jest|mocha|npm|pnpm|yarn|npx)\b|\b(node|tsx)\b.* --test\b",
        mentions=r"(?i:\b(javascript|typescript|node\.?js|vitest|jest|npm)\b)|\w\.[cm]?[jt]s\b",
    ),
    Entry(
        name="go",
        builder="Go",
        aliases=("golang",),
        suffixes=(".go",),
        manifest=r"go\.mod",
        tests=r"_test\.go$",
        runners=r"\bgo test\b",
        mentions=r"(?i:\bgolang\b)|\b([Ii]n|[Aa]|[Ww]ith|[Uu]sing) Go\b|\w\.go\b",
    ),
    Entry(
        name="rust",
        builder="Rust",
        aliases=("rs",),
        suffixes=(".rs",),
        manifest=r"Cargo\.toml",
        tests=r"\.rs$",
        runners=r"\bcargo\b",
        mentions=r"\bRust\b|\bin rust\b|\bcargo test\b|\w\.rs\b",
    ),
    Entry(
        name="java",
        builder="Java",
        aliases=("maven", "gradle", "kotlin"),
        suffixes=(".java", ".kt", ".groovy", ".scala"),
        manifest=r"pom\.xml|(build|settings)\.gradle(\.kts)?",
        tests=r"(^|/)(src/(test\w*|\w+Test)/.*|[^/]*Tests?)\.(java|kt|groovy|scala)$",
        runners=r"\b(mvn|gradle)w?\b",
        mentions=r"(?!)",  # an empty folder cannot be given a build without a download
    ),
)
OTHER = "other"  # the language of a project that is known by its test command alone
_ANY_OTHER = Entry(OTHER, "Other", aliases=(), suffixes=(), manifest="", tests="", runners="", mentions="")


def entry_named(name: str) -> Entry:
    for entry in (*LANGUAGES, _ANY_OTHER):
        if name.lower() in (entry.name, *entry.aliases):
            return entry
    known = ", ".join(entry.name for entry in LANGUAGES)
    raise UsageError(
        f"The language {name!r} is not known.", f"Use one of {known}, or name the runner with --test-cmd."
    )


def entry_for(path: str) -> Entry | None:
    return next((entry for entry in LANGUAGES if entry.shows_in(path)), None)


def guess_language(request: str) -> str | None:
    """The language that a request names first, if it names one."""
    named = [
        (match.start(), entry.name) for entry in LANGUAGES if (match := re.search(entry.mentions, request))
    ]
    return min(named)[1] if named else None
