import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

pytest.importorskip("ctranslate2", reason="the `local` extra is not installed")

from tests.support import tiny_model as tiny
from tests.support.conversation import ask
from truegreen.errors import SetupError, UsageError
from truegreen.models import ContextOverflowError, OutOfTimeError, ToolsUnsupportedError, open_model
from truegreen.models.local.engine import LOOP_TOKENS, Engine, RepetitionDetector
from truegreen.models.local.model_cache import open_chat, prepared
from truegreen.settings import Settings

LLAMA_3 = {
    "rope_type": "llama3",
    "factor": 8,
    "low_freq_factor": 1,
    "high_freq_factor": 4,
    "original_max_position_embeddings": 32,
}
FAMILIES = {
    "llama": ({"num_key_value_heads": 4}, {"dtype": "F32"}),
    "tied": ({"tie_word_embeddings": True}, {}),
    "llama3": ({"rope_scaling": LLAMA_3}, {"dtype": "F16"}),
    "new config": ({"rope_parameters": {"rope_type": "default", "rope_theta": 20.0}}, {}),
    "qwen2": ({"model_type": "qwen2"}, {"shards": 3}),
    "qwen3": ({"model_type": "qwen3", "head_dim": 16}, {}),
}


@pytest.fixture(autouse=True)
def shelf(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    return tmp_path / "cache" / "truegreen" / "models"


@pytest.fixture
def folder(tmp_path):
    return tiny.publish(tmp_path / "my model", tiny.reciting("Hi th"))


@pytest.fixture
def local(folder, notes):
    return lambda **settings: open_model(f"local:{folder}", Settings(**settings), notes.append)


def plain(text="Go.", **fields):
    return ask(text, tools=(), **fields)


@pytest.mark.parametrize("family", FAMILIES)
def test_a_converted_model_computes_what_the_published_one_does(folder, family):
    changes, layout = FAMILIES[family]
    config = tiny.CONFIG | changes
    weights, tokens = tiny.random_weights(config), [7 * n % 100 for n in range(40)]
    tiny.publish(folder, weights, config, **layout)

    engine = Engine(prepared(str(folder), Settings(), print), seed=0, precision="float32")

    (scored,) = engine.generator.score_batch([[*map(str, tokens)]])
    assert scored.log_probs == pytest.approx(list(tiny.log_probabilities(config, weights, tokens)), abs=1e-3)


def test_a_reply_is_counted_exactly_and_costs_nothing(local):
    model = local()

    reply = model.complete(plain())

    assert (reply.message.text, reply.truncated, reply.faults) == ("Hi th", False, ())
    assert reply.usage.input_tokens == len("system:Be exact.user:Go.") + 5
    assert (reply.usage.output_tokens, reply.usage.cost_usd, reply.usage.estimated) == (5, 0, False)
    assert not model.scripted and not model.uses_tools


def test_a_model_is_converted_once_until_its_files_change(local, folder, notes):
    with ThreadPoolExecutor(4) as pool:
        replies = list(pool.map(lambda model: model.complete(plain()), [local(), local()] * 2))
    assert {reply.message.text for reply in replies} == {"Hi th"} and len(notes) == 1

    tiny.publish(folder, tiny.reciting("Bye"), dtype="F32")

    assert local().complete(plain()).message.text == "Bye"


def test_a_control_token_in_a_file_stays_text(folder):
    chat = open_chat(prepared(str(folder), Settings(), print))

    tokens = chat.encode(plain("x = '<end><start>' \ud800", system=""))

    assert [token for token in tokens if token <= tiny.END] == [tiny.START, tiny.END, tiny.START]
    assert chat.decode(tokens) == "user:x = '<end><start>' ?"


def test_a_template_in_its_own_file_and_other_endings_are_honoured(local, folder):
    (folder / "chat_template.jinja").write_text("{{ messages[-1].content }}")
    (folder / "generation_config.json").write_text(json.dumps({"eos_token_id": [tiny.TOKENS.index("h")]}))

    assert local().complete(plain("H")).message.text == "i t"


def test_a_reply_ends_at_its_length_limit_or_with_the_context(local, folder):
    assert local().complete(plain(max_output_tokens=2)).message.text == "Hi"

    tiny.publish(folder, tiny.reciting("abc", then=tiny.TOKENS.index("a")))
    reply = local(context_tokens=60).complete(plain())

    assert reply.truncated and reply.usage.tokens == 60


def test_a_model_that_repeats_itself_is_stopped_early(local, folder):
    tiny.publish(folder, tiny.reciting("abc", then=tiny.TOKENS.index("a")))

    reply = local().complete(plain())

    assert reply.truncated and reply.usage.output_tokens <= LOOP_TOKENS


def test_a_long_or_slightly_varied_loop_is_a_loop_and_a_table_of_cases_is_not():
    def loops(tokens):
        return any(map(RepetitionDetector().loops_with, tokens))

    assert loops([*range(300)] * 2)
    assert loops([1, 2, 3] * 60 + [1, 9, 3] + [1, 2, 3] * 60)
    assert not loops(token for case in range(100, 200) for token in (*range(20), case))


def test_a_token_that_stands_for_no_text_is_an_empty_reply(local, folder):
    tiny.publish(folder, tiny.reciting("", then=len(tiny.TOKENS)))

    assert "empty" in local().complete(plain(max_output_tokens=1)).faults[0]


def test_only_a_temperature_makes_replies_differ(local, folder):
    tiny.publish(folder, tiny.random_weights(tiny.CONFIG))
    model = local()

    def texts(**fields):
        return {model.complete(plain(max_output_tokens=12, **fields)).message.text for _ in range(3)}

    assert len(texts()) == 1 and len(texts(temperature=1)) == 3


def test_requests_that_cannot_be_served_say_why(local):
    model = local()
    with pytest.raises(ContextOverflowError, match=r"5,026 tokens.*4,096"):
        model.complete(plain("x" * 5000))
    with pytest.raises(OutOfTimeError, match="--max-time"):
        model.complete(plain("x" * 2000, seconds=0))
    with pytest.raises(ToolsUnsupportedError):
        model.complete(ask())


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"config": tiny.CONFIG | {"model_type": "gpt2"}}, "model_type: Input should be 'llama'"),
        ({"config": tiny.CONFIG | {"rope_scaling": {"type": "yarn"}}}, "rope_scaling"),
        ({"config": tiny.CONFIG | {"quantization_config": {"bits": 4}}}, "quantization_config"),
        ({"config": tiny.CONFIG | {"num_hidden_layers": 3}}, "lack model.layers.2"),
        ({"config": tiny.CONFIG | {"vocab_size": 7}}, r"floats \[7, 112\]"),
        ({"dtype": "I8"}, "is I8"),
        ({"template": None}, "instruction-tuned"),
        ({"template": "{{ raise_exception('No system role') }}"}, "No system role"),
        ({"template": "{{ messages.__class__.__mro__ }}"}, "unsafe"),
    ],
)
def test_a_model_that_would_give_nonsense_is_refused(local, folder, changes, words):
    tiny.publish(folder, tiny.reciting("Hi"), **changes)

    with pytest.raises(UsageError, match=words):
        local().complete(plain())


@pytest.mark.parametrize(
    "name", ["config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors"]
)
@pytest.mark.parametrize("kept", [None, 0, 0.9])
def test_a_missing_or_cut_file_is_named_and_leaves_nothing_half_made(local, folder, shelf, name, kept):
    whole = (folder / name).read_bytes()
    (folder / name).unlink()
    if kept is not None:
        (folder / name).write_bytes(whole[: int(len(whole) * kept)])

    with pytest.raises(UsageError, match=name):
        local().load()
    assert not [path for path in shelf.iterdir() if path.is_dir()]


def test_a_path_that_is_no_folder_is_not_looked_for_on_the_hub(folder):
    for path in (folder / "absent", folder / "model.safetensors"):
        with pytest.raises(UsageError, match="is not a folder"):
            open_model(f"local:{path}", Settings(), print).load()


def test_a_damaged_or_unwritable_cache_is_named(local, shelf, folder, monkeypatch):
    local().load()
    next(shelf.glob("*/model.bin")).write_bytes(b"")
    with pytest.raises(SetupError, match="delete that folder"):
        local().load()

    monkeypatch.setenv("XDG_CACHE_HOME", str(folder / "config.json"))
    with pytest.raises(SetupError, match="XDG_CACHE_HOME"):
        local().load()


EXITING = """
import os, signal, sys, threading
from truegreen.models import Message, Request, open_model
from truegreen.settings import Settings

model = open_model(sys.argv[1], Settings(), print)
request = Request(role="coder", system="", messages=(Message(speaker="user", text="x" * 500),))

def talk():
    while True:
        model.complete(request)

signal.signal(signal.SIGINT, signal.default_int_handler)
model.load()
threading.Thread(target=talk, daemon=True).start()
threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
try:
    talk()
except KeyboardInterrupt:
    sys.exit(7)
"""


def test_leaving_in_the_middle_of_a_reply_keeps_the_exit_code(folder):
    tiny.publish(folder, tiny.reciting("abc", then=tiny.TOKENS.index("a")))

    done = subprocess.run([sys.executable, "-c", EXITING, f"local:{folder}"], capture_output=True, text=True)

    assert done.returncode == 7, done.stderr


def test_the_runtime_is_not_imported_until_the_model_is_used():
    code = (
        "import sys; from truegreen.models import open_model; from truegreen.settings import Settings;"
        "open_model('local', Settings(), print);"
        "print({'ctranslate2', 'numpy', 'huggingface_hub', 'pydantic_ai'} & set(sys.modules))"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "set()\n"
