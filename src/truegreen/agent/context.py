"""Shortens a conversation so that it fits a model's context window."""

from __future__ import annotations

from truegreen.models import Message, Request, estimate_tokens
from truegreen.text import clip

# Cutting well below the limit lets the next requests share a prefix, which providers cache.
HEADROOM = 0.7
OLD_OUTPUT_CHARS = 400
SHORTEST_TEXT = 200
KEPT_WHOLE = 4


def fit(request: Request, limit: int, keep: str) -> Request:
    """Shorten old output, drop old exchanges, then clip all but `keep`. It may still be too long."""
    if estimate_tokens(request) <= limit:
        return request

    def within(messages: list[Message], tokens: float) -> bool:
        return estimate_tokens(request.model_copy(update={"messages": tuple(messages)})) <= tokens

    opening, *rest = request.messages
    rest = [_clipped(message, OLD_OUTPUT_CHARS) for message in rest[:-KEPT_WHOLE]] + rest[-KEPT_WHOLE:]
    while not within([opening, *rest], limit * HEADROOM) and (later := _without_first_exchange(rest)):
        rest = later
    messages = [opening, *rest]
    chars = max(len(message.text) for message in messages)
    while not within(messages, limit) and chars > SHORTEST_TEXT:
        chars = chars * 3 // 4
        messages = [_clipped_around(opening, chars, keep), *(_clipped(message, chars) for message in rest)]
    if not within(messages, limit) and rest:
        # The last reply is itself too long, and a reply cannot be cut. Keep only its results.
        outcome = "\n".join(message.text for message in messages[1:] if message.speaker != "assistant")
        shortened = (opening, Message(speaker="user", text=f"[Your earlier turns are left out.]\n{outcome}"))
        if any(message.speaker == "assistant" for message in rest):
            return fit(request.model_copy(update={"messages": shortened}), limit, keep)
    return request.model_copy(update={"messages": tuple(messages)})


def _clipped(message: Message, chars: int) -> Message:
    if message.speaker == "assistant":
        return message
    return message.model_copy(update={"text": clip(message.text, chars)})


def _clipped_around(message: Message, chars: int, keep: str) -> Message:
    parts = message.text.split(keep, 1) if keep else [message.text]
    return message.model_copy(update={"text": keep.join(clip(part, chars // len(parts)) for part in parts)})


def _without_first_exchange(messages: list[Message]) -> list[Message]:
    """Drop the oldest reply together with its tool results: providers refuse one without the other."""
    later_replies = (n for n, message in enumerate(messages) if n and message.speaker == "assistant")
    return messages[next(later_replies, len(messages)) :]
