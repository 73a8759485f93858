"""Turns the Go tools' build errors into failures."""

from __future__ import annotations

import re
from collections.abc import Callable

from truegreen.languages.go.packages import Module, imports
from truegreen.languages.results import Cause, Failure

_PLACED = re.compile(r"(?:vet: )?(\S.*?\.go):(\d{1,9})(?::\d+)?: (.+)")
_NO_PACKAGE = re.compile(
    r"(?:provides package|providing package|cannot find package|^package) \"?([^\s:;\"]+)"
    r"|no non-test Go files"
)
_NO_MODULE = re.compile(r"GOPROXY=off|missing go\.sum entry|updates to go\.mod needed|requires go >=|cgo: ")
_LACKING = re.compile(
    r"has no field or method|unknown field|(too many|not enough) arguments in call|assignment mismatch"
)


def diagnose(
    line: str, module: Module, locate: Callable[[str], str], read: Callable[[str], bytes]
) -> Failure | None:
    if placed := _PLACED.fullmatch(line):
        path, number, message = locate(placed[1]), int(placed[2]), placed[3]
        cause = _cause(message, path, read(path), number, module)
        return Failure(
            cause=cause, kind="compile error", message=message, path=path, line=number, output=line
        )
    if _NO_MODULE.search(line):
        return Failure(cause=Cause.ENVIRONMENT, message=line.strip(), output=line)
    return None


def _cause(message: str, path: str, content: bytes, number: int, module: Module) -> Cause:
    package = _NO_PACKAGE.search(message)
    ours = bool(package and (not package[1] or module.folder(package[1]) is not None))
    if not ours and (package or _NO_MODULE.search(message)):
        return Cause.ENVIRONMENT
    if not path.endswith("_test.go"):
        return Cause.BUILD
    if name := re.match(r"undefined: (?:(\w+)\.)?(\w+)", message):
        code = b"".join(content.split(b"\n")[number - 1 : number]).decode(errors="replace")
        ours = _is_ours(name[1], content, module) if name[1] else _is_declarable(name[2], code)
    lacking = _LACKING.search(message) and "testing." not in message
    return Cause.MISSING_SYMBOL if ours or lacking else Cause.BROKEN_TEST


def _is_ours(package: str, content: bytes, module: Module) -> bool:
    foreign = (path for path in imports(content) if module.folder(path) is None)
    return not any(path.rpartition("/")[2] == package for path in foreign)


def _is_declarable(name: str, code: str) -> bool:
    """Whether a name is a function, a type or exported. Any other is a typo or a forgotten import."""
    return name[0].isupper() or bool(re.search(rf"\b{name}[({{\[]", code))
