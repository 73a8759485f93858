"""A project interpreter that holds pytest and little else, as a user's might."""

import shutil
import sysconfig
import venv
from importlib.metadata import distribution
from pathlib import Path

PYTEST = ("pytest", "pluggy", "iniconfig", "packaging", "pygments")


def make_interpreter(folder: Path, packages=PYTEST) -> Path:
    """Copies the packages from our own environment, so that it needs no network."""
    venv.create(folder, symlinks=True)
    site = Path(sysconfig.get_path("purelib", "venv", {"base": str(folder)}))
    for package in map(distribution, packages):
        for top in {file.parts[0] for file in package.files} - {"..", "__pycache__"}:
            source = Path(package.locate_file(top))
            if source.is_dir():
                shutil.copytree(source, site / top, dirs_exist_ok=True)
            else:
                shutil.copy2(source, site / top)
    return folder / "bin" / "python"
