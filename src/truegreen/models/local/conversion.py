"""Rewrites a published model for CTranslate2. Its own converter needs PyTorch and Transformers."""

from __future__ import annotations

from pathlib import Path
from typing import Any, Literal

import numpy as np
from ctranslate2.specs import Activation, RotaryScalingType, TransformerDecoderModelSpec
from pydantic import AliasChoices, BaseModel, Field, PositiveInt

from truegreen.models.local.weights import Weights


class _Rope(BaseModel):
    rope_type: Literal["default", "llama3"] = Field(
        "default", validation_alias=AliasChoices("rope_type", "type")
    )
    rope_theta: float | None = None
    factor: float = 1
    low_freq_factor: float = 1
    high_freq_factor: float = 4
    original_max_position_embeddings: int = 0


class Architecture(BaseModel):
    """What `config.json` must say. A value that would run, but give nonsense, is refused."""

    model_type: Literal["llama", "qwen2", "qwen3"]
    hidden_act: Literal["silu"] = "silu"
    quantization_config: None = None
    use_sliding_window: Literal[False] = False
    vocab_size: PositiveInt
    hidden_size: PositiveInt
    intermediate_size: PositiveInt
    num_hidden_layers: PositiveInt
    num_attention_heads: PositiveInt
    num_key_value_heads: PositiveInt | None = None
    head_dim: PositiveInt | None = None
    max_position_embeddings: PositiveInt
    rms_norm_eps: float = 1e-6
    rope_theta: float = 10_000
    rope: _Rope | None = Field(None, validation_alias=AliasChoices("rope_parameters", "rope_scaling"))
    tie_word_embeddings: bool = False

    @property
    def shared_heads(self) -> int:
        return self.num_key_value_heads or self.num_attention_heads

    @property
    def head_size(self) -> int:
        return self.head_dim or self.hidden_size // self.num_attention_heads


def convert(shape: Architecture, weights: Weights, folder: Path) -> None:
    """Convert the model. Tokens are named by their numbers, because only the tokenizer knows their text."""
    spec = _empty(shape)
    decoder, table = spec.decoder, (shape.vocab_size, shape.hidden_size)
    decoder.scale_embeddings = False
    decoder.embeddings.weight = _halved(weights.read("model.embed_tokens.weight", *table))
    decoder.projection.weight = (
        decoder.embeddings.weight
        if shape.tie_word_embeddings
        else _halved(weights.read("lm_head.weight", *table))
    )
    decoder.layer_norm.gamma = weights.read("model.norm.weight", shape.hidden_size)
    for number, layer in enumerate(decoder.layer):
        _fill_attention(layer.self_attention, shape, weights, f"model.layers.{number}")
        _fill_feed_forward(layer.ffn, shape, weights, f"model.layers.{number}")
    spec.register_vocabulary([*map(str, range(shape.vocab_size))])
    spec.config.unk_token = spec.config.bos_token = spec.config.eos_token = "0"
    spec.config.layer_norm_epsilon = shape.rms_norm_eps
    spec.validate()
    spec.optimize("float16")
    spec.save(str(folder))


def _empty(shape: Architecture) -> Any:
    rope = shape.rope or _Rope.model_validate({})
    scaled = rope.rope_type == "llama3"
    spec = TransformerDecoderModelSpec.from_config(
        shape.num_hidden_layers,
        shape.num_attention_heads,
        num_heads_kv=shape.shared_heads if shape.shared_heads != shape.num_attention_heads else None,
        head_dim=shape.head_size,
        qk_norm=shape.model_type == "qwen3",
        activation=Activation.SWISH,
        ffn_glu=True,
        rms_norm=True,
        rotary_dim=shape.head_size,
        rotary_interleave=False,
        rotary_base=rope.rope_theta or shape.rope_theta,
        rotary_scaling_type=RotaryScalingType.Llama3 if scaled else None,
        rotary_scaling_factor=rope.factor,
        original_max_position_embeddings=rope.original_max_position_embeddings,
    )
    for layer in spec.decoder.layer if scaled else ():
        layer.self_attention.rotary_low_freq_factor = float(rope.low_freq_factor)
        layer.self_attention.rotary_high_freq_factor = float(rope.high_freq_factor)
    return spec


def _fill_attention(spec: Any, shape: Architecture, weights: Weights, layer: str) -> None:
    own, shared = shape.num_attention_heads * shape.head_size, shape.shared_heads * shape.head_size
    name, width = f"{layer}.self_attn", shape.hidden_size
    spec.layer_norm.gamma = weights.read(f"{layer}.input_layernorm.weight", width)
    inputs = {f"{name}.q_proj": own, f"{name}.k_proj": shared, f"{name}.v_proj": shared}
    _fill_linear(spec.linear[0], weights, inputs, width)
    _fill_linear(spec.linear[1], weights, {f"{name}.o_proj": width}, own)
    if shape.model_type == "qwen3":
        spec.q_norm.gamma = weights.read(f"{name}.q_norm.weight", shape.head_size)
        spec.k_norm.gamma = weights.read(f"{name}.k_norm.weight", shape.head_size)


def _fill_feed_forward(spec: Any, shape: Architecture, weights: Weights, layer: str) -> None:
    width, inner = shape.hidden_size, shape.intermediate_size
    spec.layer_norm.gamma = weights.read(f"{layer}.post_attention_layernorm.weight", width)
    _fill_linear(spec.linear_0, weights, {f"{layer}.mlp.gate_proj": inner}, width)
    _fill_linear(spec.linear_0_noact, weights, {f"{layer}.mlp.up_proj": inner}, width)
    _fill_linear(spec.linear_1, weights, {f"{layer}.mlp.down_proj": width}, inner)


def _fill_linear(spec: Any, weights: Weights, rows: dict[str, int], columns: int) -> None:
    """Fill one linear layer, joining several matrices that take the same input."""
    spec.weight = _halved(
        np.concatenate([weights.read(f"{name}.weight", n, columns) for name, n in rows.items()])
    )
    if any(f"{name}.bias" in weights for name in rows):
        spec.bias = np.concatenate([weights.read(f"{name}.bias", n) for name, n in rows.items()])


def _halved(matrix: Any) -> Any:
    # At once, because the whole model is in memory until it is saved.
    return matrix.astype(np.float16)
