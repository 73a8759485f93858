"""Model specs: which model to use when none is named, and the model that a spec stands for."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

from truegreen.errors import UsageError
from truegreen.models.base import Model
from truegreen.models.replay import ReplayModel
from truegreen.settings.schema import Settings


def choose_model(settings: Settings) -> str:
    if settings.model:
        return settings.model
    raise UsageError("No model is named, and none was found.", "Name one with --model.")


def open_model(spec: str, settings: Settings, notify: Callable[[str], None]) -> Model:
    provider, _, name = spec.partition(":")
    if provider == "replay" and name:
        return ReplayModel(spec, Path(name).expanduser().absolute(), settings.context_tokens)
    raise UsageError(f"{spec!r} is not a model spec.")
