"""Notices code that rewrites the tests in its copy, before pytest has read them."""

from __future__ import annotations

import os

from truegreen.languages.paths import within
from truegreen.languages.python.records import Sighting
from truegreen.languages.python.sandbox_config import SandboxConfig
from truegreen.languages.python.transcript import Transcript
from truegreen.languages.results import file_of
from truegreen.record.codes import Code
from truegreen.workspace import Copy, Tree


class Stamps:
    """Notes test files' ctimes before a run. A program can put a file's contents back, but not its ctime."""

    def __init__(self, sandbox_config: SandboxConfig, copy: Copy, tree: Tree) -> None:
        self._directory = copy.directory
        files = sandbox_config.checkouts.store.files(tree)
        tests = (path for path in files if path.endswith(".py") and "test" in path.lower())
        self._before = {
            path: self._stamp(path) for path in tests if within(sandbox_config.project.root, path)
        }

    def sightings(self, transcript: Transcript) -> list[Sighting]:
        """Report rewritten files that pytest runs. A test may well rewrite a module that is its data."""
        ran = {*map(file_of, transcript.due or ())}
        message = "A test file was rewritten while the tests ran."
        return [
            Sighting(record="suspicion", code=Code.TEST_REWRITTEN, message=message, path=path)
            for path, stamp in self._before.items()
            if (path in ran or path.endswith("conftest.py")) and self._stamp(path) != stamp
        ]

    def _stamp(self, path: str) -> tuple[int, int, int] | None:
        try:
            status = os.lstat(f"{self._directory}/{path}")
        except OSError:
            return None
        return status.st_ctime_ns, status.st_ino, status.st_size
