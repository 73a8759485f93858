import time
import traceback
from email.utils import formatdate

import pytest

from tests.support.conversation import KEY, ask
from tests.support.provider import Drop, DropMidReply, Error, Hang, Raw, Say
from truegreen.errors import ProviderError
from truegreen.models import ContextOverflowError, OutOfTimeError, ToolsUnsupportedError


def test_retry_after_is_waited_for_and_shown(connect, api, waits, notes):
    model, server = connect(api, Error(429, "slow down", headers={"Retry-After": "17"}), Say("Hello."))

    assert model.complete(ask()).message.text == "Hello."
    assert waits == [17] and len(server.requests) == 2
    assert "429: slow down" in notes[0] and "17 s" in notes[0]


@pytest.mark.parametrize("api", ["chat", "ollama"])
def test_retry_after_may_be_a_date_or_nonsense(connect, api, waits):
    headers = [{"Retry-After": formatdate(time.time() + 200, usegmt=True)}, {"Retry-After": "soon"}]
    model, _ = connect(api, *(Error(503, headers=header) for header in headers), Say("Hello."))

    model.complete(ask())

    assert 10 < waits[0] <= 200 and 2 <= waits[1] <= 2.5


def test_passing_failures_are_retried_with_growing_waits(connect, api, waits):
    steps = Error(500), Drop(), DropMidReply(), Raw("<html>Gateway</html>", "text/html"), Raw("{}")
    model, server = connect(api, *steps, Say("Hello."))

    reply = model.complete(ask())

    assert reply.message.text == "Hello." and reply.usage.requests == 1
    assert len(server.requests) == 6 and len(waits) == 5 and waits == sorted(waits)


def test_retries_are_bounded_and_no_client_adds_its_own(connect, api):
    model, server = connect(api, Error(503, "overloaded"))

    with pytest.raises(ProviderError, match=r"6 tries.*overloaded"):
        model.complete(ask())
    assert len(server.requests) == 6


@pytest.mark.parametrize("api", ["chat", "ollama"])
def test_a_server_that_has_stopped_is_reported_soon(connect, api, waits):
    model, server = connect(api)
    server.shutdown()
    server.server_close()

    with pytest.raises(ProviderError, match=f"at {server.url}.* cannot be reached"):
        model.complete(ask())
    assert len(waits) == 2


def test_a_wait_of_hours_stops_the_run_instead(connect, waits):
    model, _ = connect("chat", Error(429, headers={"Retry-After": "7200"}))

    with pytest.raises(ProviderError, match="wait of 7,200 s"):
        model.complete(ask())
    assert not waits


def test_no_wait_outlasts_the_run(connect, waits):
    model, _ = connect("chat", Error(429, "slow down", headers={"Retry-After": "250"}))

    with pytest.raises(OutOfTimeError, match="slow down"):
        model.complete(ask(seconds=200))
    assert not waits


@pytest.mark.parametrize("api", ["anthropic", "ollama"])
def test_a_silent_server_does_not_outlast_the_run(connect, api):
    model, _ = connect(api, Hang())

    with pytest.raises(OutOfTimeError):
        model.complete(ask(seconds=0.2))


def test_a_bad_key_stops_at_once_and_is_never_shown(connect, api):
    model, server = connect(api, Error(401, f"Incorrect key: {KEY}"))

    with pytest.raises(ProviderError, match="refused the key") as raised:
        model.complete(ask())

    assert "_API_KEY" in raised.value.fix and len(server.requests) == 1
    assert KEY not in "".join(traceback.format_exception(raised.value))


def test_what_a_server_says_is_shown_short_as_text_and_without_the_key(connect, notes):
    model, _ = connect("chat", Error(500, f"\x1b[2J{KEY}\n" + f"{KEY} " * 5000), Say("Hello."))

    model.complete(ask())

    assert len(notes[0]) < 1000 and notes[0].isprintable() and "0123" not in notes[0]


@pytest.mark.parametrize(
    ("api", "error", "kind", "words"),
    [
        ("chat", Error(429, "You exceeded your quota", "insufficient_quota"), ProviderError, "no credit"),
        ("chat", Error(402, "Payment required"), ProviderError, "no credit"),
        ("anthropic", Error(400, "Your credit balance is too low"), ProviderError, "no credit"),
        ("chat", Error(404, "No such model", "model_not_found"), ProviderError, "not found"),
        ("responses", Error(400, "Too long", "context_length_exceeded"), ContextOverflowError, "too long"),
        ("anthropic", Error(400, "prompt is too long: 9 > 8 maximum"), ContextOverflowError, "9 > 8"),
        ("anthropic", Error(413, "Request too large"), ContextOverflowError, "too long"),
        (
            "chat",
            Error(400, "max_tokens is over the maximum context length"),
            ContextOverflowError,
            "too long",
        ),
        (
            "chat",
            Error(500, "the request exceeds the available context size"),
            ContextOverflowError,
            "too long",
        ),
        (
            "ollama",
            Error(400, "the input length exceeds the context length"),
            ContextOverflowError,
            "too long",
        ),
        ("chat", Error(400, '"auto" tool choice requires a parser'), ToolsUnsupportedError, "plain"),
        ("ollama", Error(400, "gemma does not support tools"), ToolsUnsupportedError, "plain"),
        ("ollama", Error(500, "model requires more system memory"), ProviderError, "Lower `context_tokens`"),
    ],
)
def test_failures_that_waiting_cannot_mend_are_told_apart_and_not_retried(connect, api, error, kind, words):
    model, server = connect(api, error)

    with pytest.raises(ProviderError, match=words) as raised:
        model.complete(ask(max_output_tokens=100))

    assert type(raised.value) is kind and len(server.requests) == 1
