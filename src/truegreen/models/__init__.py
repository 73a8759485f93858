"""Puts hosted providers, an in-process model and recorded replies behind one small protocol."""

from truegreen.models.base import (
    ContextOverflowError,
    Message,
    Model,
    OutOfTimeError,
    Reply,
    Request,
    ToolCall,
    ToolSpec,
    ToolsUnsupportedError,
)
from truegreen.models.specs import choose_model, open_model
from truegreen.models.tokens import estimate_tokens

__all__ = [
    "ContextOverflowError",
    "Message",
    "Model",
    "OutOfTimeError",
    "Reply",
    "Request",
    "ToolCall",
    "ToolSpec",
    "ToolsUnsupportedError",
    "choose_model",
    "estimate_tokens",
    "open_model",
]
