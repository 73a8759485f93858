"""The least that makes an empty folder a project. None of it needs a download."""

from __future__ import annotations

import re

_FILES = {
    "python": {
        "pyproject.toml": (
            '[project]\nname = "{name}"\nversion = "0.1.0"\n\n[tool.pytest.ini_options]\npythonpath = ["."]\n'
        ),
        ".gitignore": "__pycache__/\n.venv/\n",
    },
    "javascript": {
        "package.json": (
            '{\n  "name": "{name}",\n  "version": "0.1.0",\n  "private": true,\n  "type": "module",\n'
            '  "scripts": {\n    "test": "node --test"\n  }\n}\n'
        ),
        ".gitignore": "node_modules/\n",
    },
    "go": {
        "go.mod": "module example.com/{name}\n\ngo 1.19\n",
    },
    "rust": {
        "Cargo.toml": '[package]\nname = "{name}"\nversion = "0.1.0"\nedition = "2021"\n',
        "src/lib.rs": "",
        ".gitignore": "/target\n",
    },
}
# A package that has one of these names hides a part of some language's own library, or is a keyword.
_TAKEN = {"test", "tests", "std", "core", "alloc", "main", "crate", "self", "type", "fn", "mod", "match"}


def starting_files(language: str, folder_name: str) -> dict[str, bytes]:
    name = re.sub(r"[^a-z0-9]+", "_", folder_name.lower()).strip("_")
    if not name[:1].isalpha() or name in _TAKEN:
        name = "app"
    return {path: text.replace("{name}", name).encode() for path, text in _FILES.get(language, {}).items()}
