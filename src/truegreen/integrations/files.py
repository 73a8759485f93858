"""Handle files for commands that keep no run: a temporary store, and errors in writing."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from truegreen.errors import UsageError
from truegreen.workspace import Repository, Store


@contextmanager
def temporary_store(repository: Repository) -> Iterator[Store]:
    with TemporaryDirectory(prefix="truegreen-") as folder, closing(Store(Path(folder), repository)) as store:
        yield store


@contextmanager
def writing(path: Path, fix: str) -> Iterator[None]:
    """Turn a failure to write a user's file into an error that names the file and the fix."""
    try:
        yield
    except OSError as error:
        raise UsageError(f"Cannot write {path}: {error.strerror}.", fix) from None
