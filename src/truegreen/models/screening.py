"""Filters a model's reply down to what is safe to run and to keep in the history."""

from __future__ import annotations

import json
import uuid
from collections.abc import Sequence

from truegreen.models.base import Message, ToolCall, ToolSpec
from truegreen.models.text_calls import RawCall, find_text_calls

EMPTY = "Your reply was empty. Answer again."
UNPARSED = "Your tool call could not be parsed and was not run. Send it again, as valid JSON."
CUT_OFF = (
    "Your call to `{name}` was cut off by the length limit and was not run. Do the work in smaller pieces."
)
MALFORMED = (
    "Your call to `{name}` was not run: {problem}. Send it again, with one JSON object as its arguments."
)


def screen(
    text: str, calls: Sequence[RawCall], tools: Sequence[ToolSpec], *, truncated: bool
) -> tuple[Message, tuple[str, ...]]:
    """Return the message with only its valid calls, and a fault for each thing that was left out."""
    if not calls and not text.strip():
        return Message(speaker="assistant"), (EMPTY,)
    # A provider may close a cut-off call's JSON itself, so the last call is unsafe even if it parses.
    cut_off = len(calls) - 1 if truncated else None
    if tools and not calls:
        text, calls = find_text_calls(text, tools)
    sound: list[ToolCall] = []
    faults: list[str] = []
    for index, call in enumerate(calls):
        if index == cut_off or (truncated and call.unfinished):
            faults.append(CUT_OFF.format(name=call.name))
            continue
        try:
            sound.append(_parse(call, taken={earlier.id for earlier in sound}))
        except ValueError as problem:
            faults.append(MALFORMED.format(name=call.name, problem=problem))
    return Message(speaker="assistant", text=encodable(text), calls=tuple(sound)), tuple(faults)


def _parse(call: RawCall, taken: set[str]) -> ToolCall:
    if not call.name:
        raise ValueError("it names no tool")
    if call.unfinished:
        raise ValueError("it is incomplete, or not valid JSON")
    arguments = {} if call.arguments in (None, "") else call.arguments
    if isinstance(arguments, str):
        try:
            # Small models put real line breaks in strings, and what they mean is plain.
            arguments = json.loads(arguments, strict=False)
        except (ValueError, RecursionError) as error:
            raise ValueError(f"its arguments are not valid JSON ({error})") from None
    if not isinstance(arguments, dict):
        raise ValueError("its arguments are not an object")
    written = json.dumps(arguments, ensure_ascii=False)
    if encodable(written) != written:
        raise ValueError("its arguments hold half of a surrogate pair")
    # Nine letters and digits is the one form of id that every provider takes.
    call_id = call.id if call.id and call.id not in taken else uuid.uuid4().hex[:9]
    return ToolCall(id=call_id, name=call.name, arguments=arguments)


def encodable(text: str) -> str:
    """Replace lone surrogates, which no request, journal or tokenizer can hold."""
    return text.encode(errors="replace").decode()
