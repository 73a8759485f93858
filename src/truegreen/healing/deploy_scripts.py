"""Finds the files that a deploy command runs, as opposed to those that it deploys.

A shell script cannot be read exactly, so this goes by file names in any folder, and errs towards freezing.
"""

from __future__ import annotations

import posixpath
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from fnmatch import fnmatchcase
from itertools import dropwhile

_MAKE = "GNUmakefile [Mm]akefile *.mk"
_NODE = "package.json .npmrc .yarnrc* .pnpmfile.cjs"
# The files from which each program reads its commands by default.
_RECIPES = {
    "make": _MAKE,
    "gmake": _MAKE,
    **dict.fromkeys(("npm", "npx", "pnpm", "yarn", "bun"), _NODE),
    "just": "[Jj]ustfile .justfile *.just",
    "task": "[Tt]askfile*.y*ml",
    "fab": "fabfile.py",
    "invoke": "tasks.py",
    "rake": "Rakefile *.rake",
    "cap": "Capfile deploy.rb *.rake",
    "ansible-playbook": "ansible.cfg main.y*ml",
}
_INTERPRETER = re.compile(
    r"(ba|da|z|k)?sh|source|\.|python[\d.]*|node|tsx|deno|bun|ruby|perl|php|pwsh|ansible-playbook|g?make"
)
_LEAD_IN = re.compile(
    r"\w+=.*|-.*|\d+\w?|if|then|else|elif|do|while|until|!|exec|env|sudo|time(out)?|nice|uv|run"
)
_SHELL_SUFFIXES = (".sh", ".bash", ".zsh")
_STATEMENT = re.compile(r"(?P<words>(?:[^\n;&|(`{]|(?<=[<>])&|(?<=\$)\{)+)(?P<end>&(?![&>]))?")
_IMPORT = re.compile(
    r"""^\s*(?:from\s+([\w.]+)\s+)?import\s+\(?([\w., ]+)|["']\.{1,2}/([\w./-]+)["']""", re.M
)


class DeployScripts:
    def __init__(self, command: str, files: Sequence[str], read: Callable[[str], bytes | None]) -> None:
        self._read = read
        self._shell_scripts = {_name(path) for path in files if path.endswith(_SHELL_SUFFIXES)}
        self._names = set(self._run_by(command))
        self.files: list[str] = []
        while found := [path for path in files if path not in self.files and self.include(path)]:
            self.files += found
            self._names.update(name for path in found for name in self._named_in(path))

    def include(self, path: str) -> bool:
        """Whether the deploy may run this file. A new one counts if it could replace one that runs."""
        beside = {posixpath.dirname(file) for file in self.files if file.endswith(".py")}
        if any(_shadows_module(folder, path) for folder in beside):
            return True
        return any(_name(path) == name or fnmatchcase(_name(path), name) for name in self._names)

    def _named_in(self, path: str) -> Iterator[str]:
        text = (self._read(path) or b"").decode(errors="replace")
        if path.endswith((".py", ".js", ".mjs", ".cjs", ".ts")):
            yield from _imported(text)
            yield from (name for name in self._shell_scripts if name in text)
        elif path.endswith(".json"):
            yield from self._run_by("\n".join(re.findall(r':\s*"((?:[^"\\]|\\.)*)"', text)), calls=False)
        else:
            yield from self._run_by(text)

    def _run_by(self, text: str, *, calls: bool = True) -> Iterator[str]:
        text = re.sub(r"(^|\s)#.*", "", text.replace("\\\n", " "))
        # `$(dirname "$0")/lib` and the like: only the last part is known.
        text = re.sub(r"\$\([^()]*\)(?=\"?/)", "$FOLDER", text)
        for statement in _STATEMENT.finditer(text):
            words = re.sub(r"""["')]""", "", statement["words"]).replace("<", " < ").split()
            yield from (_name(word.rpartition("=")[2]) for word in words if word.endswith(_SHELL_SUFFIXES))
            # A program that is left running is the service itself.
            if not (statement["end"] or "nohup" in words):
                yield from _programs([word.removeprefix("@") for word in words], calls)


def _programs(words: list[str], calls: bool) -> Iterator[str]:
    first = next(dropwhile(_LEAD_IN.fullmatch, words), "")
    run = [first] if calls and "/" in first else []
    for place, word in enumerate(words):
        yield from _RECIPES.get(_name(word), "").split()
        if _INTERPRETER.fullmatch(_name(word)) and (word != "." or word == first):
            later = [argument for argument in words[place + 1 :] if not argument.startswith(("-", "<"))]
            module = words[place + 1 : place + 2] == ["-m"]
            run += [f"{name.rpartition('.')[2]}.py" if module else name for name in later[:1]]
            run += later if word.endswith("playbook") else []
    # An absolute path is not in the folder that is deployed.
    yield from (_name(path) for path in run if not path.startswith("/") and _name(path).strip("*"))


def _imported(text: str) -> Iterator[str]:
    for package, names, relative in _IMPORT.findall(text):
        yield from (f"{name}.py" for name in re.findall(r"\w+", f"{package} {names}"))
        if relative:
            yield from (_name(relative) + suffix for suffix in ("", ".js", ".ts"))


def _shadows_module(folder: str, path: str) -> bool:
    top = posixpath.relpath(path, folder or ".").removesuffix("/__init__.py").removesuffix(".py")
    return path.endswith(".py") and top in sys.stdlib_module_names


def _name(path: str) -> str:
    return path.rpartition("/")[2]
