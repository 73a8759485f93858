"""Makes test ids for reports that name classes or suites rather than files."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Sequence

from truegreen.languages.paths import below, join

NO_FILE = "(tests)"  # stands for the file, where neither the report nor the command gives it


class Naming:
    def __init__(self, root: str, files: Collection[str], script: str | None = None) -> None:
        self.unplaced = script or join(root, NO_FILE)
        self._root = root
        self._files = files
        self._given: Counter[str] = Counter()
        self._modules: dict[str, str | None] = {}  # None: several files end like that
        for path in files:
            parts = below(root, path).rpartition(".")[0].split("/")
            for start in range(len(parts)):
                module = ".".join(parts[start:])
                self._modules[module] = None if module in self._modules else path

    def place(self, group: str, file: str = "") -> tuple[str, list[str]]:
        """The file of a class, a module or a path, and the names that are left over."""
        if (path := join(self._root, group)) in self._files:
            return path, []
        parts = group.split(".") if group else []
        for length in range(len(parts), 0, -1):
            if found := self._modules.get(".".join(parts[:length])):
                return found, parts[length:]
        return file if file in self._files else self.unplaced, [group] if group else []

    def unique(self, path: str, names: Sequence[str]) -> str:
        test = "::".join([path, *names])
        while self._given[test]:  # a runner may itself end a name with a number in brackets
            self._given[test] += 1
            test = f"{test}[{self._given[test]}]"
        self._given[test] = 1
        return test
