from contextlib import ExitStack

import pytest

from tests.support.conversation import KEY
from tests.support.provider import serve
from truegreen.models import open_model
from truegreen.settings.schema import Settings

# A spec that speaks each form, and where its API lies on the server.
APIS = {
    "chat": ("openai:gpt-4o", "/v1"),
    "responses": ("openai-responses:gpt-6.2-sol", "/v1"),
    "anthropic": ("anthropic:claude-sonnet-4-6", ""),
    "ollama": ("ollama:qwen3:8b", ""),
}


@pytest.fixture(params=APIS)
def api(request):
    return request.param


@pytest.fixture
def notes():
    return []


@pytest.fixture(autouse=True)
def waits(monkeypatch):
    """The waits between tries, noted instead of waited."""
    waited = []
    monkeypatch.setattr("truegreen.models.remote.retry.sleep", waited.append)
    return waited


@pytest.fixture
def connect(notes):
    """Gives a real client and the scripted server that it talks to."""

    def connected(api, *steps, spec=None, **settings):
        server = stack.enter_context(serve(*steps))
        default, path = APIS[api]
        keys = {f"{provider}_API_KEY": KEY for provider in ("OPENAI", "ANTHROPIC", "OLLAMA")}
        settings = Settings(**{"base_url": server.url + path, "environment": keys} | settings)
        return open_model(spec or default, settings, notes.append), server

    with ExitStack() as stack:
        yield connected
