"""The real Hub client, against a hub on the loopback address."""

import hashlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

pytest.importorskip("ctranslate2", reason="the `local` extra is not installed")

from huggingface_hub import constants, hf_api

from tests.support import tiny_model as tiny
from tests.support.conversation import ask
from truegreen.errors import ProviderError, UsageError
from truegreen.models import open_model
from truegreen.settings import Settings

COMMIT = "c" * 40


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        hub, path = self.server, self.path.partition("?")[0]
        hub.asked.append((path, self.headers["Authorization"]))
        status, headers, body = 200, {}, b""
        if "/team/tiny/" not in path:
            status, headers = 404, {"X-Error-Code": "RepoNotFound"}
        elif "/tree/" in path:
            files = [{"type": "file", "path": f.name, "size": 1, "oid": COMMIT} for f in hub.folder.iterdir()]
            body = json.dumps(files).encode()
        elif (name := path.rpartition("/")[2]) == hub.refused:
            status = 403
        else:
            body = (hub.folder / name).read_bytes()
            headers = {"X-Repo-Commit": COMMIT, "ETag": f'"{hashlib.sha256(body).hexdigest()}"'}
        self.send_response(status)
        for header in {**headers, "Content-Length": len(body)}.items():
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(body if self.command == "GET" else b"")

    do_HEAD = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(tmp_path, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.folder, server.asked, server.refused = (
            tiny.publish(tmp_path / "hub", tiny.reciting("Hi")),
            [],
            "",
        )
        url = f"http://127.0.0.1:{server.server_port}"
        # The client reads HF_ENDPOINT and the like only when it is imported.
        monkeypatch.setattr(hf_api.api, "endpoint", url)
        monkeypatch.setattr(constants, "ENDPOINT", url)
        monkeypatch.setattr(
            constants, "HUGGINGFACE_CO_URL_TEMPLATE", url + "/{repo_id}/resolve/{revision}/{filename}"
        )
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "downloads"))
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def reply(notes, name="team/tiny"):
    model = open_model(f"local:{name}", Settings(environment={"HF_TOKEN": "hf_test"}), notes.append)
    return model.complete(ask(tools=())).message.text


def test_a_download_is_shown_in_lines_and_later_runs_need_no_network(hub, notes, monkeypatch, capfd):
    monkeypatch.setattr("truegreen.models.local.files.LEAST_REPORTED_BYTES", 100_000)

    assert reply(notes) == "Hi"
    assert (
        notes[0].startswith("Downloading model.safetensors of team/tiny: 0 of ") and "Converting" in notes[-1]
    )
    assert {key for _, key in hub.asked} == {"Bearer hf_test"}
    assert capfd.readouterr() == ("", "")

    hub.asked.clear()
    assert reply(notes) == "Hi" and not hub.asked


def test_a_model_that_cannot_run_is_refused_before_its_weights_are_fetched(hub, notes):
    tiny.publish(hub.folder, tiny.reciting("Hi"), template=None)

    with pytest.raises(UsageError, match="no chat template"):
        reply(notes)
    assert not [path for path, _ in hub.asked if "safetensors" in path]


def test_an_unknown_name_is_the_users_to_mend(hub, notes):
    with pytest.raises(UsageError, match=r"(?s)team/other is no folder.*HF_TOKEN"):
        reply(notes, "team/other")


def test_a_failed_download_can_be_tried_again(hub, notes):
    hub.refused = "model.safetensors"
    with pytest.raises(ProviderError, match=r"Cannot download model\.safetensors"):
        reply(notes)

    hub.refused = ""
    assert reply(notes) == "Hi"


@pytest.mark.slow
def test_the_default_model_writes_code(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    request = ask("Write a Python function is_palindrome(s).", system="", tools=(), max_output_tokens=60)

    text = open_model("local", Settings(), print).complete(request).message.text

    assert "```python\ndef is_palindrome(s" in text
