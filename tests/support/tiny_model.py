"""Language models of a few thousand weights, laid out as publishers lay them out."""

import json
import string

import numpy as np

SPECIAL = ["<start>", "<end>"]
TOKENS = [*SPECIAL, *string.printable]
START, END = 0, 1
TEMPLATE = (
    "{% for m in messages %}{{ bos_token }}{{ m.role }}:{{ m.content }}{{ eos_token }}{% endfor %}"
    "{% if add_generation_prompt %}{{ bos_token }}{% endif %}"
)
CONFIG = {
    "model_type": "llama",
    "vocab_size": len(TOKENS) + 2,  # published models are padded too
    "hidden_size": 112,
    "intermediate_size": 24,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "max_position_embeddings": 4096,
    "rms_norm_eps": 1e-5,
    "rope_theta": 500.0,
}


def head_size(config):
    return config.get("head_dim", config["hidden_size"] // config["num_attention_heads"])


def random_weights(config):
    width, inner, head = config["hidden_size"], config["intermediate_size"], head_size(config)
    own, shared = config["num_attention_heads"] * head, config["num_key_value_heads"] * head
    layer = {
        "input_layernorm.weight": (width,),
        "post_attention_layernorm.weight": (width,),
        "self_attn.o_proj.weight": (width, own),
        "mlp.gate_proj.weight": (inner, width),
        "mlp.up_proj.weight": (inner, width),
        "mlp.down_proj.weight": (width, inner),
    }
    for name, rows in {"q": own, "k": shared, "v": shared}.items():
        layer[f"self_attn.{name}_proj.weight"] = (rows, width)
        if config["model_type"] == "qwen2":
            layer[f"self_attn.{name}_proj.bias"] = (rows,)
        if config["model_type"] == "qwen3" and name != "v":
            layer[f"self_attn.{name}_norm.weight"] = (head,)
    shapes = {
        f"model.layers.{n}.{k}": v for n in range(config["num_hidden_layers"]) for k, v in layer.items()
    }
    shapes |= {"model.embed_tokens.weight": (config["vocab_size"], width), "model.norm.weight": (width,)}
    if not config.get("tie_word_embeddings"):
        shapes["lm_head.weight"] = (config["vocab_size"], width)
    rng = np.random.default_rng(0)
    # Multiples of 1/256 up to 1/4, and of 1/64 near 1, are exact in every width of float.
    return {
        name: (rng.integers(32, 96, shape) / 64 if "norm" in name else rng.integers(-48, 48, shape) / 256)
        for name, shape in shapes.items()
    }


def reciting(text, then=END):
    """Weights that say `text`, whose characters must all differ, and then the token `then`."""
    weights = {name: np.ones_like(w) * ("norm" in name) for name, w in random_weights(CONFIG).items()}
    weights["model.embed_tokens.weight"] = np.eye(CONFIG["vocab_size"], CONFIG["hidden_size"])
    chain = [START, *map(TOKENS.index, text), then]
    weights["lm_head.weight"][chain[1:], chain[:-1]] = 4
    return weights


def publish(folder, weights, config=CONFIG, dtype="BF16", shards=1, template=TEMPLATE):
    folder.mkdir(parents=True, exist_ok=True)
    flags = dict.fromkeys(("single_word", "lstrip", "rstrip", "normalized"), False)
    vocabulary = {token: index for index, token in enumerate(TOKENS)}
    files = {
        "config.json": config,
        "tokenizer_config.json": {"chat_template": template, "bos_token": "<start>", "eos_token": "<end>"},
        "tokenizer.json": {
            "version": "1.0",
            "added_tokens": [
                {"id": n, "content": t, "special": True, **flags} for n, t in enumerate(SPECIAL)
            ],
            "model": {"type": "BPE", "vocab": vocabulary, "merges": []},
            "decoder": {"type": "Fuse"},
        },
    }
    parts = [f"part-{n}.safetensors" for n in range(shards)] if shards > 1 else ["model.safetensors"]
    places = {name: parts[index % shards] for index, name in enumerate(weights)}
    if shards > 1:
        files["model.safetensors.index.json"] = {"weight_map": places}
    for name, content in files.items():
        (folder / name).write_text(json.dumps(content))
    for part in parts:
        (folder / part).write_bytes(
            _safetensors({n: w for n, w in weights.items() if places[n] == part}, dtype)
        )
    return folder


def _safetensors(weights, dtype):
    header, body = {"__metadata__": {"format": "pt"}}, b""
    for name, values in weights.items():
        stored = values.astype({"F16": "<f2", "I8": "i1"}.get(dtype, "<f4"))
        data = ((stored.view("<u4") >> 16).astype("<u2") if dtype == "BF16" else stored).tobytes()
        header[name] = {
            "dtype": dtype,
            "shape": values.shape,
            "data_offsets": [len(body), len(body) + len(data)],
        }
        body += data
    written = json.dumps(header).encode()
    return len(written).to_bytes(8, "little") + written + body


def log_probabilities(config, weights, tokens):
    """Of each token after the first: the architecture, written out plainly."""
    head, count = head_size(config), len(tokens)
    angles = np.arange(count)[:, None] * _frequencies(config)

    def norm(x, name):
        return (
            x / np.sqrt((x**2).mean(-1, keepdims=True) + config["rms_norm_eps"]) * weights[f"{name}.weight"]
        )

    def linear(x, name):
        return x @ weights[f"{name}.weight"].T + weights.get(f"{name}.bias", 0)

    def heads(x, name, rotated=True):
        x = linear(x, f"{name}_proj").reshape(count, -1, head).transpose(1, 0, 2)
        x = x.repeat(config["num_attention_heads"] // len(x), 0)
        a, b = np.split(norm(x, f"{name}_norm") if f"{name}_norm.weight" in weights else x, 2, -1)
        cos, sin = (np.cos(angles), np.sin(angles)) if rotated else (1, 0)
        return np.concatenate([a * cos - b * sin, b * cos + a * sin], -1)

    x = weights["model.embed_tokens.weight"][tokens]
    for layer in (f"model.layers.{n}" for n in range(config["num_hidden_layers"])):
        h = norm(x, f"{layer}.input_layernorm")
        q, k, v = (heads(h, f"{layer}.self_attn.{name}", name != "v") for name in "qkv")
        attention = np.tril(np.exp(q @ k.transpose(0, 2, 1) / head**0.5))
        mixed = (attention / attention.sum(-1, keepdims=True) @ v).transpose(1, 0, 2).reshape(count, -1)
        x = x + linear(mixed, f"{layer}.self_attn.o_proj")
        h = norm(x, f"{layer}.post_attention_layernorm")
        gate, up = linear(h, f"{layer}.mlp.gate_proj"), linear(h, f"{layer}.mlp.up_proj")
        x = x + linear(gate / (1 + np.exp(-gate)) * up, f"{layer}.mlp.down_proj")
    logits = linear(norm(x, "model.norm"), "lm_head" if "lm_head.weight" in weights else "model.embed_tokens")
    return (logits - np.log(np.exp(logits).sum(-1, keepdims=True)))[range(count - 1), tokens[1:]]


def _frequencies(config):
    rope = config.get("rope_parameters") or config.get("rope_scaling") or {}
    plain = rope.get("rope_theta", config["rope_theta"]) ** -np.linspace(0, 1, head_size(config) // 2, False)
    if rope.get("rope_type") != "llama3":
        return plain
    turns = rope["original_max_position_embeddings"] * plain / (2 * np.pi)
    kept = np.interp(turns, [rope["low_freq_factor"], rope["high_freq_factor"]], [0, 1])
    return plain * (kept + (1 - kept) / rope["factor"])
