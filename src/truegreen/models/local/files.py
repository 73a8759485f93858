"""Finds a published model's files, in a folder or on the Hugging Face Hub."""

from __future__ import annotations

import io
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property, partial
from pathlib import Path
from time import monotonic
from typing import Any, Protocol, TypeVar

from huggingface_hub import constants, errors, hf_hub_download, list_repo_files
from pydantic import BaseModel, ValidationError
from tqdm import tqdm

from truegreen.errors import ProviderError, UsageError
from truegreen.text import clip, printable

REPORT_SECONDS = 3.0
LEAST_REPORTED_BYTES = 10_000_000
WHAT_RUNS = (
    "`local:` runs chat models of the Llama, Qwen2 and Qwen3 families, from unquantised safetensors files."
)

Shape = TypeVar("Shape", bound=BaseModel)


class Source(Protocol):
    def find(self, name: str) -> Path | None: ...


def require(source: Source, name: str) -> Path:
    if path := source.find(name):
        return path
    raise UsageError(f"{source} has no {name}.", WHAT_RUNS)


def parse(path: Path, shape: type[Shape]) -> Shape:
    try:
        return shape.model_validate_json(path.read_bytes())
    except ValidationError as error:
        first = error.errors()[0]
        place = "".join(f"{part}: " for part in first["loc"])
        raise UsageError(f"Cannot use {path}: {place}{first['msg']}.", WHAT_RUNS) from None


class Folder:
    def __init__(self, path: Path) -> None:
        self._path = path

    def __str__(self) -> str:
        return str(self._path)

    def find(self, name: str) -> Path | None:
        path = self._path / name
        return path if path.is_file() else None


class Hub:
    """Fetches each file when it is asked for, so that a model that cannot run costs no large download."""

    def __init__(self, repository: str, token: str | None, notify: Callable[[str], None]) -> None:
        # Else the client asks the Hub for a list of coding agents, to report which one it runs under.
        constants.HF_HUB_DISABLE_TELEMETRY = True
        self._repository = repository
        self._token = token
        self._notify = notify

    def __str__(self) -> str:
        return self._repository

    def find(self, name: str) -> Path | None:
        if name not in self._names:
            return None
        progress: Any = partial(_Progress, f"Downloading {name} of {self}", self._notify)
        with self._explained(f"{name} of {self}"):
            return Path(hf_hub_download(self._repository, name, token=self._token, tqdm_class=progress))

    @cached_property
    def _names(self) -> list[str]:
        with self._explained(str(self)):
            return list_repo_files(self._repository, token=self._token)

    @contextmanager
    def _explained(self, wanted: str) -> Iterator[None]:
        try:
            yield
        except (errors.RepositoryNotFoundError, errors.HFValidationError):
            raise UsageError(
                f"{self} is no folder, and no model that the Hugging Face Hub lets you read.",
                "Check the name. For a gated or private model, get access and set HF_TOKEN.",
            ) from None
        # The client lets through errors of its HTTP library, of its transfer library and of the disk.
        except Exception as error:
            raise ProviderError(
                f"Cannot download {wanted}: {printable(clip(str(error), 400))}",
                "Check the name, the network and the free disk space, or name a folder that holds the model.",
            ) from None


class _Progress(tqdm):  # type: ignore[misc]
    """Says how far a download is in lines of text: the terminal belongs to the run's display."""

    def __init__(self, label: str, notify: Callable[[str], None], **options: Any) -> None:
        self._label, self._notify, self._due = label, notify, 0.0
        super().__init__(**options | {"file": io.StringIO(), "disable": False})

    def display(self, *_: Any, **__: Any) -> None:
        if (self.total or 0) >= LEAST_REPORTED_BYTES and monotonic() >= self._due:
            self._due = monotonic() + REPORT_SECONDS
            self._notify(f"{self._label}: {self.n / 1e6:,.0f} of {self.total / 1e6:,.0f} MB")

    def update_transfer(self, *_: Any, **__: Any) -> None:
        """Do nothing. Without this and its alias, the client opens a second bar for transferred bytes."""

    set_transfer_postfix_str = update_transfer
