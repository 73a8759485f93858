"""Implements the `Model` protocol for the in-process model."""

from __future__ import annotations

import math
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from importlib.util import find_spec
from time import monotonic
from typing import TYPE_CHECKING

from truegreen.errors import SetupError
from truegreen.models.base import (
    ContextOverflowError,
    OutOfTimeError,
    Reply,
    Request,
    ToolsUnsupportedError,
)
from truegreen.models.screening import screen
from truegreen.record.usage import Usage
from truegreen.settings.schema import Settings

if TYPE_CHECKING:
    from truegreen.models.local.engine import Engine, Written

DEFAULT_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
# On a CPU, a longer prompt or reply takes minutes.
CONTEXT_TOKENS = 8_192
OUTPUT_TOKENS = 2_048
LEAST_ROOM = 16
INSTALL = 'In truegreen\'s folder, run: pip install ".[local]"'
_PACKAGES = ("ctranslate2", "huggingface_hub", "ml_dtypes", "numpy", "safetensors", "tokenizers")


def is_installed() -> bool:
    return all(find_spec(package) for package in _PACKAGES)


class LocalModel:
    scripted = False
    uses_tools = False

    def __init__(self, spec: str, settings: Settings, notify: Callable[[str], None]) -> None:
        if not is_installed():
            raise SetupError(f"The model {spec} needs the `local` extra, which is not installed.", INSTALL)
        self._name = spec.partition(":")[2].strip() or DEFAULT_MODEL
        self.spec = f"local:{self._name}"
        self._settings = settings
        self._notify = notify
        self._lock = threading.Lock()
        self._loaded: Engine | None = None
        # Python waits for a pool at exit. A daemon thread caught inside the runtime would abort the process.
        self._runtime = ThreadPoolExecutor(1)

    @property
    def _engine(self) -> Engine:
        with self._lock:
            if self._loaded is None:
                self._loaded = self._open()
            return self._loaded

    def _open(self) -> Engine:
        self._runtime.submit(import_module, "truegreen.models.local.engine").result()
        from truegreen.models.local.engine import Engine
        from truegreen.models.local.model_cache import prepared

        folder = prepared(self._name, self._settings, self._notify)
        return self._runtime.submit(Engine, folder, self._settings.seed).result()

    @property
    def context_tokens(self) -> int:
        return min(self._engine.context_tokens, self._settings.context_tokens or CONTEXT_TOKENS)

    def load(self) -> None:
        _ = self._engine

    def price(self, input_tokens: int, output_tokens: int) -> float:
        return 0.0

    def complete(self, request: Request) -> Reply:
        if request.tools:
            raise ToolsUnsupportedError(f"{self.spec} takes no tools.", 'Set `protocol = "plain"`.')
        deadline = monotonic() + (math.inf if request.seconds is None else request.seconds)
        engine = self._engine
        prompt = engine.chat.encode(request)
        longest = min(request.max_output_tokens or OUTPUT_TOKENS, OUTPUT_TOKENS, self._room_after(prompt))
        written = self._generate(prompt, longest, request.temperature or 0, deadline)
        message, faults = screen(engine.chat.decode(written.tokens), (), (), truncated=not written.finished)
        usage = Usage(requests=1, input_tokens=len(prompt), output_tokens=len(written.tokens), cost_usd=0.0)
        return Reply(message=message, usage=usage, faults=faults, truncated=not written.finished)

    def _generate(self, prompt: list[int], longest: int, temperature: float, deadline: float) -> Written:
        abandoned = threading.Event()
        turn = self._runtime.submit(self._engine.generate, prompt, longest, temperature, abandoned)
        try:
            return turn.result(min(deadline - monotonic(), threading.TIMEOUT_MAX))
        except TimeoutError:
            raise OutOfTimeError(
                f"The run's time ended before {self.spec} had replied.", "Raise --max-time."
            ) from None
        finally:
            turn.cancel()
            abandoned.set()

    def _room_after(self, prompt: list[int]) -> int:
        if (room := self.context_tokens - len(prompt)) >= LEAST_ROOM:
            return room
        raise ContextOverflowError(
            f"The request has {len(prompt):,} tokens, and {self.spec} takes {self.context_tokens:,}.",
            "Raise `context_tokens`, or use a model with a larger context.",
        )
