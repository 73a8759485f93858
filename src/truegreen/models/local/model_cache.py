"""Keeps converted models in the user's cache, so that later uses need no network."""

from __future__ import annotations

import fcntl
import hashlib
import re
import shutil
from collections.abc import Callable
from pathlib import Path

import platformdirs
from pydantic import BaseModel

from truegreen.errors import SetupError, UsageError
from truegreen.models.local.chat import Chat, Conventions
from truegreen.models.local.conversion import Architecture, convert
from truegreen.models.local.files import Folder, Hub, Source, parse, require
from truegreen.models.local.weights import Weights
from truegreen.settings.schema import Settings

LAYOUT = 1  # raise it when a converted model's files change
CARD = "truegreen.json"
TOKENIZER = "tokenizer.json"


class Card(BaseModel):
    context_tokens: int
    conventions: Conventions


def prepared(name: str, settings: Settings, notify: Callable[[str], None]) -> Path:
    """Return the folder of the converted model, converting it now if this is its first use."""
    cache = platformdirs.user_cache_path("truegreen") / "models"
    try:
        source, identity = _locate(name, settings, notify)
        digest = hashlib.sha256(f"{LAYOUT} {identity!r}".encode()).hexdigest()[:12]
        folder = cache / f"{re.sub(r'[^A-Za-z0-9]+', '-', Path(name).name)[:60]}-{digest}"
        if not folder.is_dir():
            _make_once(source, folder, notify)
    except OSError as error:
        raise SetupError(
            f"Cannot prepare {name}: {error}.",
            f"Its files must be readable, and {cache} (under XDG_CACHE_HOME) needs room for a copy.",
        ) from None
    return folder


def _locate(name: str, settings: Settings, notify: Callable[[str], None]) -> tuple[Source, object]:
    path = Path(name).expanduser()
    if path.is_dir():
        files = [(file.name, file.stat()) for file in sorted(path.iterdir()) if file.is_file()]
        return Folder(path), (
            path.resolve(),
            [(file, stat.st_size, stat.st_mtime_ns) for file, stat in files],
        )
    if path.exists() or name.startswith(("/", ".", "~")):
        raise UsageError(f"{name} is not a folder.", "Name the folder that holds the model's config.json.")
    return Hub(name, settings.variable("HF_TOKEN"), notify), name


def _make_once(source: Source, folder: Path, notify: Callable[[str], None]) -> None:
    """Convert it once even if runs start together. A killed run leaves nothing that looks complete."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    partial = folder.with_suffix(".partial")
    with folder.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if folder.is_dir():
            return
        partial.mkdir(exist_ok=True)
        try:
            _make(source, partial, notify)
            partial.rename(folder)
        finally:
            shutil.rmtree(partial, ignore_errors=True)


def _make(source: Source, folder: Path, notify: Callable[[str], None]) -> None:
    shape = parse(require(source, "config.json"), Architecture)
    card = Card(context_tokens=shape.max_position_embeddings, conventions=Conventions.of(source))
    (folder / CARD).write_text(card.model_dump_json(), "utf-8")
    shutil.copyfile(require(source, TOKENIZER), folder / TOKENIZER)
    open_chat(folder)  # a tokenizer that does not load is found before the large download
    weights = Weights(source)
    notify(f"Converting {source} for this machine. That happens once.")
    convert(shape, weights, folder)


def read_card(folder: Path) -> Card:
    return Card.model_validate_json((folder / CARD).read_bytes())


def open_chat(folder: Path) -> Chat:
    return Chat(read_card(folder).conventions, (folder / TOKENIZER).read_text("utf-8", "replace"))
