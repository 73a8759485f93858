"""Installs the repository's own packages into a copy of an environment, as an editable install does."""

from __future__ import annotations

import os
import re
import shutil
from collections.abc import Sequence
from functools import partial
from importlib.metadata import Distribution, distributions
from pathlib import Path

from truegreen.errors import SetupError
from truegreen.languages.sandboxed_checkouts import SandboxedCheckouts
from truegreen.suite.environments.python.building import Build
from truegreen.suite.environments.python.venvs import site_of
from truegreen.suite.environments.steps import made_once
from truegreen.workspace import remove
from truegreen.workspace.folders import is_direct

# The first lines are both shell and Python, so that the script finds its interpreter wherever it lies.
_SCRIPT = """#!/bin/sh
'''exec' "$(dirname -- "$0")/python" "$0" "$@"
' '''
import sys
from {module} import {name}
sys.exit({function}())
"""


def with_packages(checkouts: SandboxedCheckouts, venv: Path, builds: Sequence[Build]) -> Path:
    """A new environment that shares the files of `venv`. No code of the project runs, or can write there."""
    metadata = [folder for build in builds if not build.error for folder in build.folder.glob("metadata/*")]
    folders = [str(checkouts.root / folder) for build in builds for folder in build.contents.folders]
    described = [(f.name, *(_read(f / name) for name in ("METADATA", "entry_points.txt"))) for f in metadata]
    if not metadata:
        return venv
    return made_once(checkouts, partial(_link, venv, metadata, folders), venv, described, folders)


def _link(venv: Path, metadata: Sequence[Path], folders: Sequence[str], made: Path) -> None:
    made = made.resolve()
    shutil.copytree(venv, made, symlinks=True, copy_function=os.link, dirs_exist_ok=True)
    site = site_of(made)
    if not (is_direct(site) and is_direct(made / "bin")):
        raise SetupError(
            "A package has replaced a folder of the environment by a link.", "Remove that package."
        )
    for folder in metadata:
        package = Distribution.at(folder)
        _uninstall(site, package.name)
        remove(site / folder.name)
        shutil.copytree(folder, site / folder.name, ignore=shutil.ignore_patterns("RECORD"))
        for script in package.entry_points:
            valid = re.fullmatch(r"\w[\w.-]*", script.name) and re.fullmatch(
                r"[\w.]+ *: *[\w.]+.*", script.value
            )
            is_free = not os.path.lexists(made / "bin" / script.name)
            if script.group in ("console_scripts", "gui_scripts") and valid and is_free:
                text = _SCRIPT.format(
                    module=script.module, name=script.attr.partition(".")[0], function=script.attr
                )
                (made / "bin" / script.name).write_text(text)
                (made / "bin" / script.name).chmod(0o755)
    remove(site / "project.pth")
    (site / "project.pth").write_text("".join(f"{folder}\n" for folder in folders if "\n" not in folder))


def _uninstall(site: Path, name: str) -> None:
    """A dependency can bring in a release of the project itself, as pytest does for pluggy."""
    for installed in distributions(name=name, path=[str(site)]):
        for top in {file.parts[0] for file in installed.files or ()} - {"..", "/", "__pycache__"}:
            remove(site / top)


def _read(path: Path) -> bytes:
    return path.read_bytes() if path.is_file() else b""
