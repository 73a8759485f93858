"""Reads safetensors files. Their own library cannot give bfloat16 without PyTorch."""

from __future__ import annotations

import math
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, NonNegativeInt, TypeAdapter, ValidationError

from truegreen.errors import UsageError
from truegreen.models.local.files import WHAT_RUNS, Source, parse, require

Matrix = NDArray[np.float32]

MAX_HEADER_BYTES = 100 << 20
_STORED_AS = {"F32": "<f4", "F16": "<f2", "BF16": "<u2"}


class _Tensor(BaseModel):
    dtype: str
    shape: list[NonNegativeInt]
    data_offsets: tuple[NonNegativeInt, NonNegativeInt]


class _Index(BaseModel):
    weight_map: dict[str, str]


_HEADER = TypeAdapter(dict[str, _Tensor | dict[str, str]])


class Weights:
    def __init__(self, source: Source) -> None:
        self._source = source
        self._places: dict[str, tuple[Path, int, _Tensor]] = {}
        index = source.find("model.safetensors.index.json")
        for name in sorted(set(parse(index, _Index).weight_map.values())) if index else ["model.safetensors"]:
            self._list(require(source, Path(name).name))

    def __contains__(self, name: str) -> bool:
        return name in self._places

    def read(self, name: str, *shape: int) -> Matrix:
        if name not in self._places:
            raise UsageError(f"The weights of {self._source} lack {name}.", WHAT_RUNS)
        path, start, tensor = self._places[name]
        if tensor.dtype not in _STORED_AS or tuple(tensor.shape) != shape:
            raise UsageError(
                f"In {path}, {name} is {tensor.dtype} {tensor.shape}, where floats {[*shape]} are needed.",
                WHAT_RUNS,
            )
        values = np.fromfile(path, _STORED_AS[tensor.dtype], math.prod(shape), offset=start).reshape(shape)
        if tensor.dtype == "BF16":  # the upper half of a float32
            return (values.astype(np.uint32) << 16).view(np.float32)
        return values.astype(np.float32)

    def _list(self, path: Path) -> None:
        damaged = UsageError(f"{path} is incomplete, or is no safetensors file.", "Download it again.")
        with path.open("rb") as file:
            length = int.from_bytes(file.read(8), "little")
            try:
                header = _HEADER.validate_json(file.read(min(length, MAX_HEADER_BYTES)))
            except ValidationError:
                raise damaged from None
        for name, tensor in header.items():
            if isinstance(tensor, _Tensor):
                if 8 + length + tensor.data_offsets[1] > path.stat().st_size:
                    raise damaged
                self._places[name] = (path, 8 + length + tensor.data_offsets[0], tensor)
