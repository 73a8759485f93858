"""Finds the programs and libraries that the sandbox must mount for an outside agent to start."""

from __future__ import annotations

import os
import shlex
import shutil
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from truegreen.errors import UsageError
from truegreen.workspace import is_secret

# The parts to mount of a prefix such as a virtual environment, ~/.local or nvm's. Its other folders hold
# settings and tokens.
_PREFIX_PARTS = ("bin", "lib", "lib64", "libexec", "pyvenv.cfg")
_SYSTEM = tuple(map(Path, ("/usr", "/bin", "/sbin", "/dev", "/proc")))
_SHEBANG_BYTES = 512


@dataclass
class Installation:
    paths: list[Path] = field(default_factory=list)
    search_path: list[Path] = field(default_factory=list)
    _seen: set[Path] = field(default_factory=set)

    @classmethod
    def of(cls, command: str, root: Path) -> Installation:
        """Find what the command's program needs, and each file that the command names by an absolute path."""
        found = cls()
        if "/" not in (program := program_of(command)):
            found._add_named(program)
        for word in _words(command):
            if os.path.isabs(word) and os.path.isfile(word) and not is_secret(word):
                found._add(Path(os.path.normpath(word)))
        # The working copy is mounted at the repository's path, and no other mount may cover it.
        found.paths = [
            path
            for path in dict.fromkeys(found.paths)
            if not {root, *_SYSTEM} & {path, *path.parents} and not root.is_relative_to(path)
        ]
        return found

    def _add_named(self, name: str) -> None:
        if program := shutil.which(name):
            self.search_path.append(Path(program).absolute().parent)
            self._add(Path(program).absolute())

    def _add(self, file: Path) -> None:
        if file in self._seen:
            return
        self._seen.add(file)
        self.paths += _surroundings(file)
        if file.is_symlink():
            self._add(Path(os.path.normpath(file.parent / file.readlink())))
        if (file.parent.parent / "pyvenv.cfg").exists():
            self._add(file.with_name("python"))
        match _shebang(file):
            case [env, *arguments] if os.path.basename(env) == "env":
                self._add_named(next((word for word in arguments if not word.startswith("-")), ""))
            case [interpreter, *_]:
                self._add(Path(interpreter))


def program_of(command: str) -> str:
    """Return the first word that is not a variable assignment."""
    for word in _words(command):
        if not ("=" in word and word.partition("=")[0].isidentifier()):
            return word
    raise UsageError("The agent's command names no program.", "Give one, as in --agent 'claude -p'.")


def _words(command: str) -> list[str]:
    try:
        return [os.path.expanduser(word) for word in shlex.split(command)]
    except ValueError as error:
        raise UsageError(f"The agent's command cannot be read: {error}.", "Check its quotes.") from None


def _surroundings(file: Path) -> list[Path]:
    if packages := [folder for folder in file.parents if folder.name == "node_modules"]:
        return packages[-1:]
    if file.parent.name == "bin" and file.parent != Path("/bin"):
        return [file.parent.parent / part for part in _PREFIX_PARTS]
    return [file]


def _shebang(file: Path) -> list[str]:
    with suppress(OSError), file.open("rb") as opened:
        if (line := opened.readline(_SHEBANG_BYTES)).startswith(b"#!"):
            return os.fsdecode(line[2:]).split()
    return []
