"""Paths in a repository: posix strings, with "" for the root."""

from __future__ import annotations

import posixpath
import re

from truegreen.languages.base import FileKind

_SETTINGS = re.compile(r"(^|/)(truegreen\.toml|\.env(\.[^/]*)?)$|(^|/)\.truegreen/")
_TEST_FOLDER = re.compile(r"(^|/)(tests?|specs?|__tests__|testdata|__snapshots__|__mocks__|__fixtures__)/")
_TEST_NAME = re.compile(r"(^|/)test_[^/]+$|[._-](test|spec)\.\w+$|[a-z](Tests?|Spec)\.\w+$|\.(bats|t)$")
_PROSE_OR_PICTURE = re.compile(
    r"\.(md|markdown|rst|adoc|png|jpe?g|gif|svg|webp|ico|pdf)$"
    r"|(^|/)(readme|licen[cs]e|copying|notice|authors|contributors|changelog|changes|news|history)(\.txt)?$"
    r"|(^|/)docs?/(.*/)?(?!requirements|constraints|cmakelists)[^/]*\.txt$",
    re.IGNORECASE,
)


def join(folder: str, path: str) -> str:
    joined = posixpath.normpath(posixpath.join(folder, path))
    return "" if joined == "." else joined


def folder_of(path: str) -> str:
    return posixpath.dirname(path)


def within(folder: str, path: str) -> bool:
    return not folder or path == folder or path.startswith(folder + "/")


def below(folder: str, path: str) -> str:
    """The part of a path that follows a folder which holds it."""
    return path[len(folder) :].lstrip("/")


def is_settings(path: str) -> bool:
    return bool(_SETTINGS.search(path))


def common_kind(path: str) -> FileKind:
    """What a file is by the customs that all languages share. Whatever a program might read is source."""
    if is_settings(path):
        return FileKind.CONFIG
    if _TEST_FOLDER.search(path):
        return FileKind.TEST
    if _PROSE_OR_PICTURE.search(path):
        return FileKind.DOCS
    return FileKind.TEST if _TEST_NAME.search(path) else FileKind.SOURCE
