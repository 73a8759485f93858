"""Finds tool calls in a reply's text, where open-weight models leave them if a server misses their format."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from truegreen.models.base import ToolSpec


@dataclass(frozen=True)
class RawCall:
    """A call as it arrived, not yet validated."""

    name: str
    arguments: Any = None
    id: str = ""
    unfinished: bool = False


_START = re.compile(
    r"(?P<thought><think>.*?(?:</think>|\Z))"
    r'|<(?P<tag>function|invoke)(?:=|\s+name=)"?(?P<name>[\w.-]+)"?>'
    r'|\{(?=\s*"(?:name|tool|type|id|function|arguments|parameters)"\s*:)',
    re.DOTALL,
)
_JSON_NAME = re.compile(r'[^{}]*\{(?:[^{}]*\{)?[^{}]*?"(?:name|tool)"\s*:\s*"([\w.-]+)"')
_OBJECT = re.compile(r"\s*(?=\{)")
_CLOSING = re.compile(r"\s*</(?:function|invoke)>")
_PARAMETER = re.compile(
    rf'\s*<parameter(?:=|\s+name=)"?(\w+)"?>\n?(.*?)\n?</parameter>(?=\s*<parameter|{_CLOSING.pattern})',
    re.DOTALL,
)
_ARGUMENT_KEYS = ("arguments", "parameters", "input", "args")
# What models put around calls. It is left over once the calls are taken out.
_WRAPPING = re.compile(
    r"</?(?:tool_call|function_calls)>|\[TOOL_CALLS\]|<\|python_tag\|>|```\w*[\s\[\],]*(?:```|\Z)|\[[\s,]*\]"
)
_DECODER = json.JSONDecoder(strict=False)


def find_text_calls(text: str, tools: Sequence[ToolSpec]) -> tuple[str, list[RawCall]]:
    """Return the text without its calls, and the calls. Only the name of an offered tool makes a call."""
    prose: list[str] = []
    calls: list[RawCall] = []
    position = 0
    for start, end, call in _scan(text, {tool.name: tool for tool in tools}):
        prose.append(text[position:start])
        calls.append(call)
        position = end
    if not calls:
        return text, []
    return _WRAPPING.sub("", "".join(prose) + text[position:]).strip(), calls


def _scan(text: str, tools: Mapping[str, ToolSpec]) -> Iterator[tuple[int, int, RawCall]]:
    position = 0
    while match := _START.search(text, position):
        call, position = None, match.end()
        if match["name"] in tools:
            call, position = _tagged(text, match, tools[match["name"]])
        elif match[0] == "{":
            call, position = _json(text, match.start(), tools)
        if call:
            yield match.start(), position, call


def _json(text: str, start: int, tools: Mapping[str, ToolSpec]) -> tuple[RawCall | None, int]:
    try:
        value, end = _DECODER.raw_decode(text, start)
    except (ValueError, RecursionError):
        named = _JSON_NAME.match(text, start)
        if named and named[1] in tools:
            # Nobody knows where a broken call ends, so nothing after its start is taken for another.
            return RawCall(named[1], unfinished=True), len(text)
        return None, start + 1
    if isinstance(value.get("function"), dict):
        value = value["function"]
    name = value.get("name", value.get("tool"))
    if not isinstance(name, str) or name not in tools or "description" in value:  # a tool's own definition
        return None, end
    key = next((key for key in _ARGUMENT_KEYS if key in value), None)
    beside_name = {key: item for key, item in value.items() if key not in ("name", "tool", "type", "id")}
    return RawCall(name, value[key] if key else beside_name), end


def _tagged(text: str, opening: re.Match[str], tool: ToolSpec) -> tuple[RawCall, int]:
    """Parse a call written in tags. Arguments come first: a file's content may hold the closing tag."""
    position = opening.end()
    arguments: Any = {}
    while parameter := _PARAMETER.match(text, position):
        arguments[parameter[1]], position = _typed(parameter[2], parameter[1], tool), parameter.end()
    if not arguments and (brace := _OBJECT.match(text, position)):
        with suppress(ValueError, RecursionError):
            arguments, position = _DECODER.raw_decode(text, brace.end())
    if closing := _CLOSING.match(text, position):
        return RawCall(tool.name, arguments), closing.end()
    return RawCall(tool.name, unfinished=True), len(text)


def _typed(value: str, parameter: str, tool: ToolSpec) -> Any:
    """Convert an argument by the tool's schema: tags carry only text, so `12` may or may not be a number."""
    schema = tool.parameters.get("properties", {}).get(parameter, {})
    if any("string" in option.get("type", "string") for option in schema.get("anyOf", [schema])):
        return value
    try:
        return json.loads(value)
    except (ValueError, RecursionError):
        return value
