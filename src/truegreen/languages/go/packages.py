"""Finds a module's packages and test files."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Collection
from dataclasses import dataclass

from truegreen.languages.paths import below, folder_of, join, within

TEST_FUNCTION = re.compile(r"^func ((?:Test|Example|Fuzz)\w*)\(", re.MULTILINE)

_IGNORED = re.compile(r"(^|/)(vendor/|testdata/|[._])")


@dataclass(frozen=True)
class Module:
    root: str
    name: str
    test_files: dict[str, list[str]]  # by the folder of their package

    @classmethod
    def read(cls, root: str, files: Collection[str], read: Callable[[str], bytes]) -> Module:
        nested = {folder_of(path) for path in files if path.endswith("/go.mod")} - {root}
        test_files = defaultdict(list)
        for path in sorted(path for path in files if path.endswith("_test.go")):
            if not _IGNORED.search(below(root, path)) and not any(within(inner, path) for inner in nested):
                test_files[folder_of(path)].append(path)
        return cls(root, module_name(read(join(root, "go.mod"))), dict(test_files))

    def folder(self, import_path: str) -> str | None:
        """Where a package of this module lies."""
        return join(self.root, below(self.name, import_path)) if within(self.name, import_path) else None


def module_name(manifest: bytes) -> str:
    declared = re.search(r'^\s*module\s+"?([^\s"]+)', manifest.decode(errors="replace"), re.MULTILINE)
    return declared[1] if declared else "-"


def imports(content: bytes) -> set[str]:
    head = re.split(r"^(?:func|type|var|const)\b", content.decode(errors="replace"), maxsplit=1, flags=re.M)[
        0
    ]
    return set(re.findall(r'"([^"\s]+)"', head))
