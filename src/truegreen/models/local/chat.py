"""Converts between a conversation and the model's tokens."""

from __future__ import annotations

import re
import time
import uuid
from collections.abc import Sequence
from typing import NoReturn

from jinja2 import TemplateError
from jinja2.sandbox import ImmutableSandboxedEnvironment
from pydantic import BaseModel
from tokenizers import Tokenizer

from truegreen.errors import UsageError
from truegreen.models.base import Request
from truegreen.models.local.files import WHAT_RUNS, Source, parse, require
from truegreen.models.screening import encodable


class _Token(BaseModel):
    content: str


class _Named(BaseModel):
    name: str
    template: str


class _TokenizerConfig(BaseModel):
    chat_template: str | list[_Named] | None = None
    bos_token: str | _Token | None = None
    eos_token: str | _Token


class _GenerationConfig(BaseModel):
    eos_token_id: int | list[int] | None = None


class Conventions(BaseModel):
    """How a model's conversations are written."""

    template: str
    first_token: str
    last_token: str
    other_endings: list[int]

    @classmethod
    def of(cls, source: Source) -> Conventions:
        config = parse(require(source, "tokenizer_config.json"), _TokenizerConfig)
        template = config.chat_template
        if isinstance(template, list):
            template = next((named.template for named in template if named.name == "default"), None)
        if own_file := source.find("chat_template.jinja"):
            template = own_file.read_text("utf-8", "replace")
        if not template:
            raise UsageError(f"{source} has no chat template.", "Use its instruction-tuned version.")
        generation = source.find("generation_config.json")
        endings = parse(generation, _GenerationConfig).eos_token_id if generation else None
        return cls(
            template=template,
            first_token=_content(config.bos_token),
            last_token=_content(config.eos_token),
            other_endings=[endings] if isinstance(endings, int) else endings or [],
        )


def _content(token: str | _Token | None) -> str:
    return token.content if isinstance(token, _Token) else token or ""


class Chat:
    def __init__(self, conventions: Conventions, tokenizer_json: str) -> None:
        self._conventions = conventions
        try:
            self._tokenizer = Tokenizer.from_str(tokenizer_json).compile()
        except ValueError as error:
            raise UsageError(f"Cannot use the model's tokenizer.json: {error}", WHAT_RUNS) from None
        last = self._tokenizer.token_to_id(conventions.last_token)
        self.endings = {*conventions.other_endings, *([] if last is None else [last])}
        added = self._tokenizer.added_tokens.values()
        self._control = re.compile("|".join(re.escape(t.content) for t in added if t.special) or "(?!)")

    def encode(self, request: Request) -> list[int]:
        """Tokenise a conversation. A control token in a file stays text, and cannot end a turn."""
        mark = uuid.uuid4().hex
        turns = [("system", request.system)] if request.system else []
        turns += [("assistant" if m.speaker == "assistant" else "user", m.text) for m in request.messages]
        messages = [
            {"role": role, "content": self._control.sub(rf"{mark}\g<0>{mark}", encodable(text))}
            for role, text in turns
        ]
        return [
            token
            for index, piece in enumerate(self._render(messages).split(mark))
            for token in self._tokenizer.encode(
                piece,
                add_special_tokens=False,
                encode_special_tokens=index % 2 == 1,
                padding=None,
                truncation=None,
            ).ids
        ]

    def decode(self, tokens: Sequence[int]) -> str:
        # Models are padded with rows that stand for no text.
        size = self._tokenizer.get_vocab_size()
        return self._tokenizer.decode([token for token in tokens if token < size])

    def _render(self, messages: list[dict[str, str]]) -> str:
        # The template is a program from the model's publisher.
        jinja = ImmutableSandboxedEnvironment(
            trim_blocks=True, lstrip_blocks=True, extensions=["jinja2.ext.loopcontrols"]
        )
        try:
            return jinja.from_string(self._conventions.template).render(
                messages=messages,
                add_generation_prompt=True,
                enable_thinking=False,
                bos_token=self._conventions.first_token,
                eos_token=self._conventions.last_token,
                raise_exception=_refuse,
                strftime_now=time.strftime,
            )
        except (TemplateError, TypeError) as error:
            raise UsageError(f"The model's chat template failed: {error}", "Use another model.") from None


def _refuse(message: str) -> NoReturn:
    raise TemplateError(message)
