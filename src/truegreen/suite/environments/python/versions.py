"""Chooses the installed Python that a new environment is made from."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from os import environ
from pathlib import Path

import uv
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.version import Version

from truegreen.errors import SetupError
from truegreen.languages.external.tools import ask_host
from truegreen.languages.python.toolchain import OLDEST_PYTHON
from truegreen.languages.sandboxed_checkouts import SandboxedCheckouts

_RELEASE = re.compile(r"(?:cpython-)?(3\.\d+\.\d+)(?![\w+])")


def choose_python(checkouts: SandboxedCheckouts, required: str, pinned: str) -> Path:
    """Prefer the version that `.python-version` pins, then truegreen's own, whose syntax it reads best."""
    allowed = SpecifierSet(f">={'.'.join(map(str, OLDEST_PYTHON))}")
    with suppress(InvalidSpecifier):
        allowed &= SpecifierSet(required)
    minor = re.match(r"\s*(3\.\d+)", pinned)
    ours = Version(".".join(map(str, sys.version_info[:3])))
    found = {ours: Path(sys.base_prefix, "bin", f"python{ours.major}.{ours.minor}")}

    def is_pinned(version: Version) -> bool:
        return not minor or minor[1] == f"{version.major}.{version.minor}"

    if not (ours in allowed and is_pinned(ours)):
        found = dict(_installed(checkouts)) | found
    fitting = [version for version in found if version in allowed]
    if not fitting and not any(allowed.filter(f"3.{m}.{p}" for m in range(50) for p in range(50))):
        raise SetupError(
            f"The project needs Python {required}, and tests here need 3.{OLDEST_PYTHON[1]} or newer.",
            "Name an environment of a newer Python with --python.",
        )
    if not fitting:
        raise SetupError(
            f"The project needs Python {required}, and none that fits is installed.",
            f"Install one, as with `uv python install '{required}'`, or name an environment with --python.",
        )
    return found[min(fitting, key=lambda v: (not is_pinned(v), abs(v.minor - ours.minor), -v.micro))]


def _installed(checkouts: SandboxedCheckouts) -> Iterator[tuple[Version, Path]]:
    """uv sees only the version that pyenv has made current, so pyenv's folder is read too."""
    pyenv = Path(environ.get("PYENV_ROOT") or Path.home() / ".pyenv")
    found = [(path.parents[1].name, path) for path in pyenv.glob("versions/*/bin/python3")]
    for line in ask_host(
        checkouts, [uv.find_uv_bin(), "python", "list", "--only-installed", "--offline", "--no-config"]
    ):
        key, _, rest = line.partition(" ")
        found.append((key, Path("/", rest.strip().partition(" -> ")[0]).resolve()))
    for name, path in reversed(found):
        if (release := _RELEASE.match(name)) and path.parent.name != "shims":
            yield Version(release[1]), path
