"""What model calls cost."""

from __future__ import annotations

from pydantic import BaseModel


class Usage(BaseModel, frozen=True):
    requests: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cached_tokens: int = 0  # the part of the input that the provider read from its cache
    cost_usd: float | None = 0.0  # None when a price is unknown
    estimated: bool = False  # some provider gave no count

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens

    def __add__(self, other: Usage) -> Usage:
        return Usage(
            requests=self.requests + other.requests,
            input_tokens=self.input_tokens + other.input_tokens,
            output_tokens=self.output_tokens + other.output_tokens,
            cached_tokens=self.cached_tokens + other.cached_tokens,
            cost_usd=None
            if self.cost_usd is None or other.cost_usd is None
            else self.cost_usd + other.cost_usd,
            estimated=self.estimated or other.estimated,
        )
