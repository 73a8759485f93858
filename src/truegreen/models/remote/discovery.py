"""Lists the models that the user's own server offers."""

from __future__ import annotations

import os
import shutil

from pydantic import BaseModel

from truegreen.models.remote import ollama
from truegreen.models.remote.endpoint import find_endpoint
from truegreen.models.remote.failures import Failure
from truegreen.models.remote.http import exchange
from truegreen.settings.schema import Settings

PROBE_SECONDS = 5.0


class _Pulled(BaseModel):
    name: str
    remote_host: str = ""


class _Tags(BaseModel):
    models: list[_Pulled]


class _Served(BaseModel):
    id: str


class _Listing(BaseModel):
    data: list[_Served]


def ollama_models(settings: Settings) -> list[str]:
    """List the specs of an Ollama server's models. No server is asked unless something points to one."""
    if not (settings.base_url or os.environ.get("OLLAMA_HOST") or shutil.which("ollama")):
        return []
    try:
        tags = exchange(ollama.locate("ollama", settings), "/api/tags", _Tags, PROBE_SECONDS)
    except Failure:
        return []
    return _for_code("ollama", [model.name for model in tags.models if not model.remote_host])


def compatible_models(url: str, settings: Settings) -> list[str]:
    endpoint = find_endpoint("openai", url, ["OPENAI_API_KEY"], settings)
    try:
        listing = exchange(endpoint, "/models", _Listing, PROBE_SECONDS)
    except Failure:
        return []
    return _for_code("openai", [model.id for model in listing.data])


def _for_code(provider: str, names: list[str]) -> list[str]:
    """Put models made for code first, and leave out embedding models."""
    chat = [name for name in names if "embed" not in name.lower()]
    return [f"{provider}:{name}" for name in sorted(chat, key=lambda name: "code" not in name.lower())]
