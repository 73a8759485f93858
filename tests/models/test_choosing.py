"""Which model a spec, or no spec, stands for."""

import pytest

from tests.support.provider import Error, serve
from truegreen.errors import SetupError, UsageError
from truegreen.models import choose_model, open_model
from truegreen.settings import Settings


@pytest.fixture(autouse=True)
def no_ollama_program(monkeypatch):
    monkeypatch.setenv("PATH", "")


@pytest.fixture
def extra(monkeypatch):
    return lambda installed: monkeypatch.setattr(
        "truegreen.models.local.model.find_spec", lambda _: installed
    )


@pytest.fixture
def server():
    with serve(Error(404)) as running:
        yield running


def test_a_named_model_comes_before_a_key_and_a_key_before_the_local_model(extra):
    extra(True)
    keys = {"ANTHROPIC_API_KEY": "", "OPENAI_API_KEY": "sk-1"}

    assert choose_model(Settings(model="ollama:x", environment=keys)) == "ollama:x"
    assert choose_model(Settings(environment=keys)).startswith("openai:")
    assert choose_model(Settings()) == open_model("local", Settings(), print).spec
    assert choose_model(Settings()) == "local:HuggingFaceTB/SmolLM2-135M-Instruct"


def test_with_nothing_available_the_ways_to_get_a_model_are_listed(extra):
    extra(False)

    with pytest.raises(UsageError, match=r"(?s)ANTHROPIC_API_KEY.*--base-url.*Ollama.*\[local\]"):
        choose_model(Settings())
    with pytest.raises(SetupError, match=r"pip install \"\.\[local\]\""):
        open_model("local", Settings(), print)


def test_ollamas_model_for_code_is_taken_but_none_that_embeds_or_runs_elsewhere(server, monkeypatch):
    pulled = [
        {"name": "code-embed"},
        {"name": "coder:cloud", "remote_host": "far"},
        {"name": "a"},
        {"name": "coder"},
    ]
    server.pages["/api/tags"] = {"models": pulled}
    monkeypatch.setenv("OLLAMA_HOST", server.url)

    assert choose_model(Settings(environment={"OLLAMA_HOST": server.url})) == "ollama:coder"


def test_a_servers_only_model_is_taken_and_among_several_the_user_chooses(server):
    settings = Settings(base_url=f"{server.url}/v1")
    server.pages["/v1/models"] = {"data": [{"id": "small"}]}
    assert choose_model(settings) == "openai:small"

    server.pages["/v1/models"]["data"].append({"id": "dear"})
    with pytest.raises(UsageError, match="openai:small, openai:dear"):
        choose_model(settings)


@pytest.mark.parametrize(
    ("spec", "words"),
    [
        ("gpt-4o", "PROVIDER:NAME"),
        ("openai: ", "PROVIDER:NAME"),
        ("opnai:gpt-4o", "no provider called 'opnai'"),
        ("anthropic:claude-sonnet-4-6", "Set ANTHROPIC_API_KEY"),
        ("replay:absent.jsonl", "Cannot read"),
    ],
)
def test_a_wrong_spec_names_its_fix(spec, words):
    with pytest.raises(UsageError, match=words):
        open_model(spec, Settings(), print).load()
