"""Lists the checks in the repository's notes for agents, and saves their targets in its settings."""

from __future__ import annotations

import json
import re
import shlex
from contextlib import suppress
from functools import partial

from truegreen.errors import UsageError
from truegreen.healing.checks.files import FOLDER
from truegreen.healing.probes.masking import mask
from truegreen.record.checks import Report
from truegreen.settings import Settings, load_settings
from truegreen.settings.files import PROJECT_FILE, project_entries
from truegreen.text import printable
from truegreen.workspace import Store, Tree, decode, rewrite

BEGIN, END = "<!-- truegreen checks -->", "<!-- end of truegreen checks -->"
MAX_ABOUT_CHARS = 120
_CURSOR_RULES = ".cursor/rules"
_CURSOR_HEADER = "---\ndescription: Checks of the live service\nalwaysApply: true\n---\n"


def documented(store: Store, tree: Tree, report: Report, settings: Settings) -> Tree:
    repository = store.repository
    entries = project_entries(repository.root, repository.folder, partial(store.read, tree))
    shipped = {entry.key: entry.value for entry in entries}
    given = {"targets": settings.targets, "ssh": settings.ssh}
    given = {key: value for key, value in given.items() if value and mask(str(value), settings) == str(value)}
    new = {key: value for key, value in given.items() if key not in shipped}
    if new and _can_hold(store, tree, PROJECT_FILE):
        lines = "".join(f"{key} = {json.dumps(value, ensure_ascii=False)}\n" for key, value in new.items())
        # At the top, because a key further down would belong to a table.
        tree = _rewritten(store, tree, PROJECT_FILE, lines + _text(store, tree, PROJECT_FILE))
        _approve(store, settings, lines)
        shipped |= new
    section = _section(report, {key: value for key, value in given.items() if shipped.get(key) != value})
    for path in _notes_files(store, tree):
        text = _text(store, tree, path) or _CURSOR_HEADER * path.endswith(".mdc")
        tree = _rewritten(store, tree, path, _with_section(text, section))
    return tree


def _approve(store: Store, settings: Settings, lines: str) -> None:
    """Store an approval of these settings: the user named them, and should not be asked again."""
    with suppress(UsageError):
        load_settings(
            store.repository.root,
            "",
            {"home": settings.home},
            read={PROJECT_FILE: lines.encode()}.get,
            confirm=lambda action, _: PROJECT_FILE in action,
            purpose="check",
        )


def _section(report: Report, flags: dict[str, object]) -> str:
    words = ["truegreen", "check"]
    for key, value in flags.items():
        for item in value if isinstance(value, list) else [value]:
            words += [f"--{key.removesuffix('s')}", str(item)]
    command = shlex.join(words)
    checks = (
        f"- `{_inline(result.name)}`: {_inline(result.about)}".rstrip(": ") for result in report.results
    )
    return "\n".join(
        [
            BEGIN,
            "## Checks of the live service",
            "",
            f"`{command}` runs the checks in `{FOLDER}/`, which say what healthy means. They only read.",
            f"Run a deploy as `{command} --around CMD` to see what it changed. Do not weaken a check.",
            "",
            *checks,
            END,
        ]
    )


def _inline(text: str) -> str:
    """Reduce text that a model wrote to one short line with no markup."""
    return re.sub(r"[`<>\[\]\s]+", " ", printable(text)).strip()[:MAX_ABOUT_CHARS]


def _with_section(text: str, section: str) -> str:
    before, _, rest = text.rpartition(BEGIN)
    if BEGIN in text and END in rest:
        return before + section + rest.partition(END)[2]
    return f"{text.rstrip()}\n\n{section}\n".lstrip("\n")


def _notes_files(store: Store, tree: Tree) -> list[str]:
    paths = ["AGENTS.md", *(name for name in ("CLAUDE.md", ".cursorrules") if store.trees.file(tree, name))]
    if store.trees.inside(store.trees.find(tree, _CURSOR_RULES)):
        paths.append(f"{_CURSOR_RULES}/live-checks.mdc")
    return [path for path in paths if _can_hold(store, tree, path)]


def _can_hold(store: Store, tree: Tree, path: str) -> bool:
    """Whether we may write there: not a link (often to another notes file), nor a file that git ignores."""
    if store.trees.find(tree, path) is None:
        return not store.ignored([path])
    content = store.read(tree, path)
    return content is not None and not store.is_link(tree, path) and decode(content) is not None


def _text(store: Store, tree: Tree, path: str) -> str:
    return decode(store.read(tree, path) or b"") or ""


def _rewritten(store: Store, tree: Tree, path: str, text: str) -> Tree:
    return store.overlay(tree, {path: rewrite(store.read(tree, path), text)})
