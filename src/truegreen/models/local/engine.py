"""Generates tokens with CTranslate2, on the CPU."""

from __future__ import annotations

import os
import threading
import weakref
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import ctranslate2
import psutil

from truegreen.errors import ProviderError, SetupError
from truegreen.models.local.model_cache import open_chat, read_card

TOP_K, TOP_P = 50, 0.95
# A small model that starts to repeat itself never stops, though it may vary a word here and there.
PHRASE_TOKENS, LOOP_TOKENS, LOOP_SHARE = 12, 256, 0.9


@dataclass(frozen=True)
class Written:
    tokens: list[int]
    finished: bool  # by the model's own choice


class Engine:
    def __init__(self, folder: Path, seed: int, precision: str = "int8") -> None:
        ctranslate2.set_random_seed(seed % 2**32)
        try:
            self.chat = open_chat(folder)
            self.context_tokens = read_card(folder).context_tokens
            generator = ctranslate2.Generator(str(folder), compute_type=precision, intra_threads=_threads())
        except (OSError, RuntimeError, ValueError, MemoryError) as error:
            raise SetupError(
                f"Cannot load the model in {folder}: {error}",
                "If memory is short, use a smaller model. Else delete that folder, and it is made again.",
            ) from None
        # The runtime's thread still needs Python for a moment after each reply, and aborts the process if
        # Python has gone. Dropping the generator at exit waits for that thread.
        self._held = [generator]
        weakref.finalize(self, self._held.clear)

    @property
    def generator(self) -> Any:
        return self._held[0]

    def generate(
        self, prompt: Sequence[int], longest: int, temperature: float, abandoned: threading.Event
    ) -> Written:
        tokens: list[int] = []
        repetition = RepetitionDetector()

        def take(step: Any) -> bool:
            tokens.append(step.token_id)
            return abandoned.is_set() or repetition.loops_with(step.token_id)

        try:
            self.generator.generate_batch(
                [[*map(str, prompt)]],
                include_prompt_in_result=False,
                max_length=longest,
                end_token=sorted(self.chat.endings),
                sampling_topk=TOP_K if temperature else 1,
                sampling_topp=TOP_P if temperature else 1,
                sampling_temperature=temperature or 1,
                callback=take,
            )
        except (RuntimeError, ValueError, MemoryError) as error:
            raise ProviderError(f"The local model failed: {error}", "Try a lower `context_tokens`.") from None
        finished = bool(tokens) and tokens[-1] in self.chat.endings
        return Written(tokens[:-1] if finished else tokens, finished)


class RepetitionDetector:
    """Watches a reply for a long stretch that is almost all phrases which it has written before."""

    def __init__(self) -> None:
        self._phrase: tuple[int, ...] = ()
        self._seen: set[tuple[int, ...]] = set()
        self._old: deque[bool] = deque(maxlen=LOOP_TOKENS)

    def loops_with(self, token: int) -> bool:
        self._phrase = (*self._phrase, token)[-PHRASE_TOKENS:]
        self._old.append(self._phrase in self._seen)
        self._seen.add(self._phrase)
        return sum(self._old) >= LOOP_SHARE * LOOP_TOKENS


def _threads() -> int:
    if "OMP_NUM_THREADS" in os.environ:
        return 0  # CTranslate2 then reads it
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(allowed, psutil.cpu_count(logical=False) or allowed)
