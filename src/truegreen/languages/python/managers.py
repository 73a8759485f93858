"""Finds the environments that Poetry, PDM, Hatch, Pipenv, uv and conda keep outside a project."""

from __future__ import annotations

import base64
import hashlib
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

import platformdirs

CONDA_FILES = ("environment.yml", "environment.yaml")


def managed_environments(project: Path, conda: str | None) -> Iterator[Path]:
    """Yield them, the likeliest first. Each tool but conda names one by a hash of the project's path."""
    yield from _conda(conda) if conda else ()
    if named := os.environ.get("UV_PROJECT_ENVIRONMENT"):
        yield project / named
    poetry = _folder("POETRY_CACHE_DIR", platformdirs.user_cache_path("pypoetry")) / "virtualenvs"
    pipenv = _folder("WORKON_HOME", platformdirs.user_data_path("virtualenvs"))
    pdm = _folder("PDM_VENV_LOCATION", platformdirs.user_data_path("pdm") / "venvs")
    yield from _newest_first(
        [
            *_folder("POETRY_VIRTUALENVS_PATH", poetry).glob(f"*-{_short_hash(project)}-py3*"),
            *pipenv.glob(f"*-{_short_hash(project / 'Pipfile')}*"),
            *pdm.glob(f"*-{_short_hash(project, 'md5')}-*"),
        ]
    )
    hatch = _folder("HATCH_DATA_DIR", platformdirs.user_data_path("hatch")) / "env" / "virtual"
    found = _newest_first(hatch.glob(f"*/{_short_hash(project)}/*"))
    # Hatch has an environment for each job. The default one is named after the project.
    yield from (path for path in found if "test" in path.name)
    yield from (path for path in found if path.name == path.parents[1].name)


def conda_name(environment_file: bytes) -> str | None:
    match = re.search(rb"""^(?:\xef\xbb\xbf)?name:\s*["']?([\w.-]+)""", environment_file, re.MULTILINE)
    return match[1].decode() if match else None


def _conda(name: str) -> Iterator[Path]:
    known = [Path(root, "envs", name) for root in [os.environ.get("MAMBA_ROOT_PREFIX")] if root]
    with suppress(OSError):
        known += map(Path, (Path.home() / ".conda" / "environments.txt").read_text().splitlines())
    return (path for path in known if path.name == name and name != "..")


def _folder(variable: str, default: Path) -> Path:
    return Path(os.environ.get(variable) or default).expanduser()


def _short_hash(path: Path, algorithm: str = "sha256") -> str:
    digest = hashlib.new(algorithm, os.fsencode(path), usedforsecurity=False).digest()
    return base64.urlsafe_b64encode(digest).decode()[:8]


def _newest_first(paths: Iterable[Path]) -> list[Path]:
    return sorted(paths, key=os.path.getmtime, reverse=True)
