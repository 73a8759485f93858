"""Finds the project's interpreter and the folders that it needs, without running any file of the project."""

from __future__ import annotations

import os
import re
import shutil
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from truegreen.errors import SetupError
from truegreen.languages.base import Project
from truegreen.languages.external.tools import ask_host
from truegreen.languages.paths import folder_of, join, within
from truegreen.languages.python.command import Invocation
from truegreen.languages.python.managers import CONDA_FILES, conda_name, managed_environments
from truegreen.languages.sandboxed_checkouts import SandboxedCheckouts
from truegreen.workspace.names import parents

_USUAL_NAMES = (".venv", "venv", "env", ".env")
_MAX_LINKS = 40


@dataclass(frozen=True)
class Interpreter:
    path: Path  # as the sandbox sees it
    chosen: bool  # the project's own, rather than one that happens to be on the machine
    environment: Path | None = None  # the virtual or conda environment, on the host

    @property
    def site_packages(self) -> list[Path]:
        return sorted(self.environment.glob("lib/*/site-packages")) if self.environment else []

    @property
    def on_host(self) -> Path:
        return self.environment / "bin" / self.path.name if self.environment else self.path

    @property
    def version(self) -> str | None:
        """The Python version, such as "3.12"."""
        named = re.fullmatch(r"python(3\.\d+)", self.on_host.resolve().name)
        return named[1] if named else version_of(self.environment or self.path.parent.parent)

    @property
    def import_path(self) -> list[Path]:
        """The host's folders in which it finds installed packages."""
        own = self.site_packages
        added = (line for site in own for file in site.glob("*.pth") for line in _text(file).splitlines())
        own = [*own, *(Path(line) for line in added if line.startswith("/") and line.endswith("-packages"))]
        if self.environment and _setting(self.environment, "include-system-site-packages") != "true":
            return own
        prefix = self.on_host.resolve().parent.parent
        prefixes = [Path.home() / ".local", prefix / "local", prefix]
        libraries = [
            prefix / "lib" / f"python{version}" for prefix in prefixes for version in (self.version, 3)
        ]
        return [*own, *(site for library in libraries for site in library.glob("*-packages"))]


def candidates(
    checkouts: SandboxedCheckouts, project: Project, invocation: Invocation
) -> Iterator[Interpreter]:
    """The project's own interpreter alone, if it has one; else the machine's, then ours."""
    root, named = project.root, invocation.python or project.python
    built = next((each for each in _installed(checkouts) if str(each.path) == project.python), None)
    if own := built or (
        _named(checkouts, root, named) if named else next(_environments(checkouts, project, invocation), None)
    ):
        if _is_shipped(checkouts, project, own.path):
            raise SetupError(
                f"{own.path} is part of the repository, whose files may not choose what the sandbox shows.",
                "Make an environment that git does not track, or name an interpreter with --python.",
            )
        yield own
        return
    if (found := shutil.which("python3")) and not Path(found).is_relative_to(checkouts.root):
        yield interpreter_at(_behind_shim(checkouts, Path(found)), chosen=False)
    yield interpreter_at(Path(sys.executable), chosen=False)


def installation(interpreter: Interpreter) -> list[Path]:
    """The host's folders and files that an interpreter is made of."""
    environment = interpreter.environment
    needed = [environment] if environment else []
    programs = list(_links(environment / "bin" / interpreter.path.name if environment else interpreter.path))
    if environment and (home := _setting(environment, "home")):
        programs.append(Path(home, "python3"))  # an environment of copies has no link to follow
    for program in programs:
        prefix = program.parent.parent
        if not any(prefix.glob("lib*/py*3*/os.py")):
            needed += [program] if _is_program(program) else []
        elif Path.home().is_relative_to(prefix) or prefix == Path.home() / ".local":
            needed += [program, prefix / "lib"]  # the rest of such a prefix is the user's private files
        else:
            needed += [prefix, prefix.resolve()]
    needed = [path for path in dict.fromkeys(needed) if path.parts[1:2] not in (("bin",), ("lib",))]
    return [path for path in needed if not any(other in path.parents for other in needed)]


def editable_siblings(interpreter: Interpreter, repository: Path) -> list[Path]:
    """Other projects' code that is installed editable: their modules alone, not their secrets or history."""
    found: list[Path] = []
    for site in interpreter.site_packages:
        for listing in site.glob("*.pth"):
            for line in _text(listing).splitlines():
                if line.startswith("/") and _is_elsewhere(folder := Path(line.rstrip()), repository, site):
                    found += [folder] if folder.name.endswith("-packages") else _modules_in(folder)
        for finder in site.glob("__editable__*finder.py"):
            mapping = re.search(r"^MAPPING\b.*$", _text(finder), re.MULTILINE)
            for path in map(Path, re.findall(r"'(/[^']+)'", mapping[0] if mapping else "")):
                found += [path, path.with_suffix(".py")] if _is_elsewhere(path, repository, site) else []
    return [path for path in found if path.exists()]


def version_of(environment: Path) -> str | None:
    """Return an environment's Python version, such as "3.12"."""
    sites = sorted(environment.glob("lib/python3.*/site-packages"))
    return sites[-1].parent.name.removeprefix("python") if sites else None


def _named(checkouts: SandboxedCheckouts, root: str, named: str) -> Interpreter:
    if "/" not in named and (found := shutil.which(named)):
        options = [Path(found)]
    else:
        bases = (checkouts.root / checkouts.store.repository.folder, checkouts.root / root, checkouts.root)
        options = [Path(os.path.normpath(base / os.path.expanduser(named))) for base in bases]
    for path in options:
        path = path / "bin" / "python" if path.is_dir() else path
        if installed := next(
            (each for each in _installed(checkouts) if each.path.parent == path.parent), None
        ):
            return installed
        if path.is_symlink() and not path.exists() and checkouts.sandbox.shares_system:
            raise SetupError(
                f"{path} is a link to {path.readlink()}, which is gone.", "Make the environment anew."
            )
        if os.path.lexists(path):
            return interpreter_at(_behind_shim(checkouts, path), chosen=True)
    if not checkouts.sandbox.shares_system:
        return Interpreter(Path(named), chosen=True)  # it may be the image's
    raise SetupError(
        f"There is no Python interpreter at {named}.", "Name one with --python, or leave that out."
    )


def _environments(
    checkouts: SandboxedCheckouts, project: Project, invocation: Invocation
) -> Iterator[Interpreter]:
    """Yield the project's environments, the likeliest first."""
    root = project.root
    yield from (each for each in _installed(checkouts) if each.path.is_relative_to(checkouts.root))
    active = [Path(path) for name in ("VIRTUAL_ENV", "CONDA_PREFIX") if (path := os.environ.get(name))]
    # Only what git does not track: an environment that a repository ships could name any folder of the host.
    near = [path for path in checkouts.store.borrowed() if within(folder_of(path), root)]
    near.sort(key=lambda path: (checkouts.root / path not in active, -len(folder_of(path)), _rarity(path)))
    ours = Path(sys.prefix)
    declared = (
        checkouts.store.read(tree, join(root, name)) for tree in project.trees[:1] for name in CONDA_FILES
    )
    conda = invocation.conda or conda_name(next(filter(None, declared), b""))
    folders = [
        *(checkouts.root / path for path in near),
        *managed_environments(checkouts.root / root, conda),
        *(a for a in active if a != ours),
    ]
    for folder in folders:
        if _is_environment(folder) and os.path.lexists(folder / "bin" / "python"):
            yield _named(checkouts, root, str(folder))


def _installed(checkouts: SandboxedCheckouts) -> Iterator[Interpreter]:
    for mount in checkouts.installed:
        if _is_environment(mount.source):
            yield Interpreter(mount.target / "bin" / "python", True, mount.source)


def _is_shipped(checkouts: SandboxedCheckouts, project: Project, program: Path) -> bool:
    if not program.is_relative_to(checkouts.root):
        return False
    path = program.relative_to(checkouts.root).as_posix()
    parts = [path, *(join(folder_of(folder_of(path)), name) for name in ("pyvenv.cfg", "conda-meta", "lib"))]
    return any(
        any(checkouts.store.trees.find(tree, part) for part in parts)
        or any(checkouts.store.is_link(tree, folder) for folder in parents(path))
        for tree in project.trees
    )


def _rarity(path: str) -> int:
    name = path.rpartition("/")[2]
    return _USUAL_NAMES.index(name) if name in _USUAL_NAMES else len(_USUAL_NAMES)


def interpreter_at(path: Path, chosen: bool) -> Interpreter:
    prefix = path.parent.parent
    return Interpreter(path, chosen, prefix if _is_environment(prefix) else None)


def _behind_shim(checkouts: SandboxedCheckouts, path: Path) -> Path:
    """Find the real interpreter, where a version manager has put a script in its place."""
    if path.is_relative_to(checkouts.root) or _text(path, 2) != "#!":
        return path
    wanted = _text(checkouts.root / ".python-version", 100).split()[:1]
    pinned = {"PYENV_VERSION": wanted[0]} if wanted and re.fullmatch(r"\w[\w.-]*", wanted[0]) else {}
    argv = [str(path), "-I", "-S", "-c", "import sys; print(sys.executable)"]
    answer = (pinned and ask_host(checkouts, argv, pinned)) or ask_host(checkouts, argv)
    return Path(answer[-1]) if answer else path


def _is_environment(folder: Path) -> bool:
    return os.path.exists(folder / "pyvenv.cfg") or os.path.exists(folder / "conda-meta")


def _is_program(path: Path) -> bool:
    return path.name.startswith(("python", "pypy")) and os.access(path, os.X_OK) and path.is_file()


def _is_elsewhere(path: Path, repository: Path, site: Path) -> bool:
    return not (
        path.is_relative_to(repository) or repository.is_relative_to(path) or path.is_relative_to(site)
    )


def _modules_in(folder: Path) -> list[Path]:
    return [*(path.parent for path in folder.glob("*/__init__.py")), *folder.glob("*.py")]


def _links(path: Path) -> Iterator[Path]:
    for _ in range(_MAX_LINKS):
        yield path
        if not path.is_symlink():
            return
        path = Path(os.path.normpath(path.parent / path.readlink()))


def _setting(environment: Path, name: str) -> str | None:
    match = re.search(rf"^{name}\s*=\s*(.+?)\s*$", _text(environment / "pyvenv.cfg"), re.MULTILINE)
    return match[1] if match else None


def _text(path: Path, limit: int = 1 << 20) -> str:
    if not path.is_file():
        return ""
    try:
        with path.open("rb") as file:
            return file.read(limit).decode(errors="replace")
    except OSError:
        return ""
