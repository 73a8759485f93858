"""Ranks source lines by how strongly running them correlates with failure (the Ochiai measure)."""

from __future__ import annotations

from collections import Counter
from math import sqrt

from truegreen.agent.repo_map import rank_files
from truegreen.languages.base import FileKind
from truegreen.languages.results import TestRequest
from truegreen.loop.context import Context
from truegreen.loop.progress import Standing

MAX_FILES = 20
MAX_LINES = 8


def suspect_lines(context: Context, standing: Standing) -> str:
    suite, tree = context.suite, standing.tree
    changed = [change.path for change in context.store.changes(context.state.frozen, tree) if change.after]
    related = [
        file.path
        for file in rank_files(suite, tree, f"{context.request} {standing.failures}")
        if file.symbols
    ]
    files = [path for path in dict.fromkeys(changed + related) if suite.kind(path) is FileKind.SOURCE]
    run = suite.run(tree, TestRequest(cover=tuple(files[:MAX_FILES])))
    failing: Counter[tuple[str, int]] = Counter()
    passing: Counter[tuple[str, int]] = Counter()
    for path, coverage in (run.coverage or {}).items():
        for test, lines in coverage.by_test.items():
            (failing if test in standing.failures else passing).update((path, line) for line in lines)
    ranked = sorted(
        failing, key=lambda place: (-failing[place] / sqrt(failing[place] + passing[place]), place)
    )
    rows = []
    for path, line in ranked[:MAX_LINES]:
        text = b"".join(suite.lines(tree, path)[line - 1 : line]).decode(errors="replace").strip()
        rows.append(f"{path}:{line} ({failing[path, line]} failing, {passing[path, line]} passing): {text}")
    return "\n".join(rows)
