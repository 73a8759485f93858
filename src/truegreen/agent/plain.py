"""Implements the plain protocol, for models without tool calls: they get files and reply with fenced code."""

from __future__ import annotations

import re
from typing import Any, get_origin

from truegreen.agent.final_tools import DisputeTest, Finish, GiveUp
from truegreen.agent.policy import TESTS_AND_STUBS
from truegreen.agent.prompting import fenced
from truegreen.agent.repo_map import rank_files
from truegreen.agent.roles import Role
from truegreen.agent.tools import WriteFile
from truegreen.agent.working_copy import WorkingCopy
from truegreen.languages.base import FileKind, Symbol
from truegreen.models import ToolCall
from truegreen.workspace import EditError, decode

MAX_FILES = 6

_BLOCK = re.compile(
    r"(?:^(?P<above>[^\n]*)\n+)?^(?P<fence>`{3,})(?P<info>[^\n`]*)\n(?P<code>.*?)^(?P=fence)`*[ \t]*$",
    re.M | re.S,
)
_PATH = re.compile(r"[\w./-]*\w\.[A-Za-z]\w{0,5}")
_LABEL = re.compile(r"^[^\w.]*(?:file(?:name)?|path)?\W*?(?P<path>[\w./-]*\w\.[A-Za-z]\w{0,5})\W*$", re.I)


def relevant_files(working_copy: WorkingCopy, about: str, max_chars: int) -> dict[str, str]:
    """Return the full content of the files that `about` concerns, the most relevant first."""
    files: dict[str, str] = {}
    for file in rank_files(working_copy.suite, working_copy.tree, about):
        if len(files) == MAX_FILES or (files and not file.relevance):
            break
        kind = working_copy.suite.kind(file.path)
        to_mend = kind is FileKind.TEST and working_copy.policy is TESTS_AND_STUBS and file.path in about
        if not to_mend and (kind is not FileKind.SOURCE or not (file.symbols or file.relevance)):
            continue
        try:
            text = decode(working_copy.read(working_copy.locate(file.path)) or b"")
        except EditError:
            continue
        if text is not None and len(text) <= max_chars:
            files[file.path] = text
            max_chars -= len(text)
    return files


def show_files(files: dict[str, str]) -> str:
    return "\n\n".join(f"{path}\n{fenced(text)}" for path, text in files.items())


def parse_reply(text: str, role: Role, working_copy: WorkingCopy, shown: list[str]) -> list[ToolCall]:
    """Turn a plain reply into tool calls. Only a role that writes nothing may answer in prose alone."""
    text = text.replace("\r\n", "\n")
    prose = _BLOCK.sub(lambda block: block["above"] or "", text).strip()
    if GiveUp in role.calls and (reasons := _marked(prose, "GIVE UP")):
        return [ToolCall(name=GiveUp.name, arguments={"reason": reasons[0]})]
    if DisputeTest in role.calls and (disputes := _marked(prose, "DISPUTE")):
        test, _, reason = disputes[0].partition("->")
        return [ToolCall(name=DisputeTest.name, arguments={"test": test.strip(), "reason": reason.strip()})]
    finish = ToolCall(name=Finish.name, arguments=_finish_arguments(prose, role))
    if WriteFile not in role.calls:
        return [finish] if prose else []
    writes = _writes(text, working_copy, shown)
    return (
        [*writes, finish] if writes or "question" in finish.arguments or _marked(prose, "NO CHANGE") else []
    )


def _marked(prose: str, mark: str) -> list[str]:
    return re.findall(rf"^[*\s-]*{mark}:\**[ \t]*(\S.*)$", prose, re.M)


def _finish_arguments(prose: str, role: Role) -> dict[str, Any]:
    """Fill the fields of the role's `finish` from lines of the form `FIELD: value`."""
    finish = next(call for call in role.calls if issubclass(call, Finish))
    arguments: dict[str, Any] = {"summary": prose}
    for name, field in finish.model_fields.items():
        if values := _marked(prose, name.upper()):
            arguments[name] = values if get_origin(field.annotation) is list else "\n".join(values).strip()
    return arguments


def _writes(text: str, working_copy: WorkingCopy, shown: list[str]) -> list[ToolCall]:
    contents: dict[str, str] = {}
    for block in _BLOCK.finditer(text):
        code = block["code"]
        path = _named_path(block) or _defining_file(working_copy, code, shown)
        # A later block for the same file is most often an example of its use.
        if path and path not in contents:
            contents[path] = _merged(working_copy, path, code)
    return [
        ToolCall(name=WriteFile.name, arguments={"path": path, "content": code})
        for path, code in contents.items()
    ]


def _named_path(block: re.Match[str]) -> str | None:
    if in_info := _PATH.search(block["info"]):
        return in_info[0]
    first_line = block["code"].partition("\n")[0]
    labels = [block["above"] or "", first_line if first_line.startswith(("#", "//")) else ""]
    return next((match["path"] for label in labels if (match := _LABEL.match(label))), None)


def _defining_file(working_copy: WorkingCopy, code: str, shown: list[str]) -> str | None:
    """Find the file for an unlabelled code block: the shown file that defines the same names."""
    for path in shown:
        if (
            _definitions(working_copy, path, code).keys()
            & _definitions(working_copy, path, _text(working_copy, path)).keys()
        ):
            return path
    return None


def _merged(working_copy: WorkingCopy, path: str, code: str) -> str:
    """Merge a block into its file. If it holds only some of the definitions, it replaces those alone."""
    old_text = _text(working_copy, path)
    old, new = _definitions(working_copy, path, old_text), _definitions(working_copy, path, code)
    if not old or not new:
        return code
    old_lines, new_lines = old_text.split("\n"), code.split("\n")
    old_head = old_lines[: min(symbol.first_line for symbol in old.values()) - 1]
    new_head = new_lines[: min(symbol.first_line for symbol in new.values()) - 1]
    if old.keys() <= new.keys() and any(old_head) and any(new_head):
        return code
    merged = list(old_lines)
    for name, symbol in new.items():
        if name not in old:
            merged += ["", *new_lines[symbol.first_line - 1 : symbol.last_line], ""]
    for name in sorted(old.keys() & new.keys(), key=lambda name: -old[name].first_line):
        merged[old[name].first_line - 1 : old[name].last_line] = new_lines[
            new[name].first_line - 1 : new[name].last_line
        ]
    if any(line not in old_head for line in new_head if line):
        merged[len(old_head) : len(old_head)] = new_head
    return "\n".join(merged)


def _text(working_copy: WorkingCopy, path: str) -> str:
    return decode(working_copy.read(path) or b"") or ""


def _definitions(working_copy: WorkingCopy, path: str, code: str) -> dict[str, Symbol]:
    outline = working_copy.suite.language_for(path).outline(path, code.encode(errors="replace"))
    return {symbol.name: symbol for symbol in outline if "." not in symbol.name}
