"""Reads a model's weights from its safetensors files, as float32."""

from __future__ import annotations

from pathlib import Path

import ml_dtypes  # noqa: F401  # teaches NumPy bfloat16, so that PyTorch is not needed
import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel
from safetensors import SafetensorError, safe_open

from truegreen.errors import UsageError
from truegreen.models.local.files import WHAT_RUNS, Source, parse, require

Matrix = NDArray[np.float32]

_FLOATS = ("F32", "F16", "BF16")


class _Index(BaseModel):
    weight_map: dict[str, str]


class Weights:
    def __init__(self, source: Source) -> None:
        self._source = source
        index = source.find("model.safetensors.index.json")
        files = sorted(set(parse(index, _Index).weight_map.values())) if index else ["model.safetensors"]
        paths = [require(source, Path(file).name) for file in files]
        self._paths = {name: path for path in paths for name in _names_in(path)}

    def __contains__(self, name: str) -> bool:
        return name in self._paths

    def read(self, name: str, *shape: int) -> Matrix:
        if name not in self._paths:
            raise UsageError(f"The weights of {self._source} lack {name}.", WHAT_RUNS)
        path = self._paths[name]
        with safe_open(path, "numpy") as file:
            stored = file.get_slice(name)
            dtype, found = stored.get_dtype(), stored.get_shape()
            if dtype not in _FLOATS or found != [*shape]:
                raise UsageError(
                    f"In {path}, {name} is {dtype} {found}, where floats {[*shape]} are needed.", WHAT_RUNS
                )
            return np.asarray(file.get_tensor(name), np.float32)


def _names_in(path: Path) -> list[str]:
    try:
        with safe_open(path, "numpy") as file:
            return list(file.keys())
    except SafetensorError:
        raise UsageError(f"{path} is incomplete, or is no safetensors file.", "Download it again.") from None
