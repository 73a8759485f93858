"""Defines the model's tools. Each is a pydantic model of its arguments, whose docstring the model reads."""

from __future__ import annotations

import fnmatch
import re
import shlex
from functools import lru_cache
from pathlib import Path
from typing import Any, ClassVar

from pydantic import BaseModel, Field

from truegreen.agent.feedback import describe_run
from truegreen.agent.working_copy import WorkingCopy
from truegreen.languages.results import TestRequest, selects
from truegreen.models import ToolSpec
from truegreen.sandbox import Ending
from truegreen.text import clip
from truegreen.workspace import EditError, decode, is_secret, replace_text, rewrite

MAX_OUTPUT_CHARS = 16_000
MAX_LINE_CHARS = 1_000
MAX_LISTED = 300
MAX_LIBRARY_BYTES = 8 << 20
BASH_SECONDS = 120


class Call(BaseModel):
    name: ClassVar[str]

    @classmethod
    @lru_cache(maxsize=64)  # some classes are made for one run
    def spec(cls) -> ToolSpec:
        schema = _without_titles(cls.model_json_schema())
        description = re.sub(r"\s+", " ", schema.pop("description"))
        return ToolSpec(name=cls.name, description=description, parameters=schema)

    @property
    def subject(self) -> str:
        """What the call is about, for the display."""
        return str(next((value for _, value in self if value), ""))


class Tool(Call):
    def use(self, working_copy: WorkingCopy) -> str:
        """Run the tool and return its result for the model. Raise EditError to refuse the call."""
        raise NotImplementedError


class ReadFile(Tool):
    """Read a file of the project, or of an installed dependency."""

    name = "read_file"
    path: str
    start_line: int = Field(1, ge=1)
    end_line: int | None = None

    def use(self, working_copy: WorkingCopy) -> str:
        text = decode(self._content(working_copy))
        if text is None:
            raise EditError(f"{self.path} is not text.")
        lines = text.removesuffix("\n").split("\n")
        shown: list[str] = []
        size = 0
        for number, line in enumerate(lines[self.start_line - 1 : self.end_line], self.start_line):
            shown.append(f"{number}\t{clip(line, MAX_LINE_CHARS)}")
            size += len(shown[-1])
            if size > MAX_OUTPUT_CHARS - 2 * MAX_LINE_CHARS and number < len(lines):
                shown.append(f"[Lines {number + 1} to {len(lines)} are left out. Use start_line to read on.]")
                break
        return "\n".join(shown) or f"{self.path} has only {len(lines)} lines."

    def _content(self, working_copy: WorkingCopy) -> bytes:
        if (library := _in_library(working_copy, self.path)) and library.is_file():
            with library.open("rb") as file:
                return file.read(MAX_LIBRARY_BYTES)
        content = working_copy.read(working_copy.locate(self.path))
        if content is None:
            raise EditError(f"There is no file {self.path}. list_files shows what there is.")
        return content


class ListFiles(Tool):
    """List the files in a folder of the project or of a dependency, or those that match a glob."""

    name = "list_files"
    path: str = "."

    def use(self, working_copy: WorkingCopy) -> str:
        if (library := _in_library(working_copy, self.path)) and library.is_dir():
            names = sorted(entry.name + "/" * entry.is_dir() for entry in library.iterdir())
        else:
            wanted = (
                self.path.removeprefix(str(working_copy.suite.checkouts.root)).removeprefix("./").strip("/")
            )
            files = working_copy.suite.store.files(working_copy.tree)
            names = [file for file in files if selects(wanted, file) or fnmatch.fnmatch(file, wanted)]
        more = [f"[{len(names) - MAX_LISTED} more are left out. Name a folder.]"] * (len(names) > MAX_LISTED)
        return "\n".join(names[:MAX_LISTED] + more) or "No files."


class Search(Tool):
    """Find lines by an extended regular expression. Name a dependency's folder to search there."""

    name = "search"
    pattern: str
    path: str = "."

    def use(self, working_copy: WorkingCopy) -> str:
        # grep runs in the sandbox, which hides secrets and stops a pattern that takes for ever.
        skipped = [
            f"--exclude-dir={name}"
            for name in ("node_modules", "site-packages", ".venv", ".git")
            if name not in self.path
        ]
        grep = shlex.join(["grep", "-rnIHE", *skipped, "-e", self.pattern, "--", self.path])
        root = shlex.quote(str(working_copy.suite.checkouts.root))
        command = f"cd {root} 2>/dev/null; {grep} | head -n {MAX_LISTED + 1}"
        found = working_copy.suite.execute(
            working_copy.copy, command, read_only=[""], seconds=_command_seconds(working_copy)
        ).output.splitlines()
        lines = [clip(line.removeprefix("./"), MAX_LINE_CHARS // 4) for line in found[:MAX_LISTED]]
        more = ["[More matches are left out. Narrow the pattern or the path.]"] * (len(found) > MAX_LISTED)
        return "\n".join(lines + more) or "No matches."


class WriteFile(Tool):
    """Create a file, or replace all of one. To change a part of a file, use edit_file."""

    name = "write_file"
    path: str
    content: str

    def use(self, working_copy: WorkingCopy) -> str:
        path = working_copy.locate(self.path)
        before = working_copy.read(path)
        after = rewrite(before, working_copy.unmasked(path, self.content))
        if after == before:
            raise EditError(f"{path} already holds exactly that.")
        working_copy.write(path, after)
        return f"Wrote {path}."


class EditFile(Tool):
    """Replace the one place in a file that reads `old` with `new`. Leave out read_file's line numbers."""

    name = "edit_file"
    path: str
    old: str
    new: str

    def use(self, working_copy: WorkingCopy) -> str:
        path = working_copy.locate(self.path)
        before = working_copy.read(path)
        if before is None:
            raise EditError(f"There is no file {self.path}. write_file creates one.")
        working_copy.write(
            path,
            replace_text(
                before, working_copy.unmasked(path, self.old), working_copy.unmasked(path, self.new)
            ),
        )
        return f"Edited {path}."


class Bash(Tool):
    """Run a shell command in the project's folder, in a sandbox with no network.
    Only changes to files that you may write are kept, and no commits."""

    name = "bash"
    command: str

    def use(self, working_copy: WorkingCopy) -> str:
        completed, undone = working_copy.execute(self.command, seconds=_command_seconds(working_copy))
        status = f"Exit code {completed.exit_code}."
        if completed.ending is not Ending.EXITED:
            status = f"Stopped at the limit on {completed.ending}."
        output = clip(completed.output, MAX_OUTPUT_CHARS // 2)
        return "\n".join([status, output, *(f"Undone: {reason}" for reason in undone[:5])]).strip()


class GitStatus(Tool):
    """List the files that you have added, changed or deleted."""

    name = "git_status"

    def use(self, working_copy: WorkingCopy) -> str:
        changes = working_copy.suite.store.changes(working_copy.origin, working_copy.tree)
        letters = {(True, True): "M", (False, True): "A", (True, False): "D"}
        return "\n".join(f"{letters[c.before, c.after]} {c.path}" for c in changes) or "No changes."


class GitDiff(Tool):
    """Show your changes as a diff."""

    name = "git_diff"
    path: str | None = None

    def use(self, working_copy: WorkingCopy) -> str:
        paths = [working_copy.locate(self.path)] if self.path not in (None, "", ".") and self.path else []
        return working_copy.suite.store.diff(working_copy.origin, working_copy.tree, paths) or "No changes."


class RunTests(Tool):
    """Run all the tests, or a folder, file or test id (`path`), or those whose names match `filter`."""

    name = "run_tests"
    path: str | None = None
    filter: str | None = None

    def use(self, working_copy: WorkingCopy) -> str:
        file, separator, inner = (self.path or "").partition("::")
        select = (working_copy.locate(file) + separator + inner,) if file not in ("", ".") else ()
        return describe_run(
            working_copy.suite.run(working_copy.tree, TestRequest(select=select, keyword=self.filter or None))
        )


READING: tuple[type[Call], ...] = (ReadFile, ListFiles, Search)
WORKING: tuple[type[Call], ...] = (*READING, WriteFile, EditFile, Bash, GitStatus, GitDiff, RunTests)


def _command_seconds(working_copy: WorkingCopy) -> float:
    return min(BASH_SECONDS, working_copy.seconds_left())


def _in_library(working_copy: WorkingCopy, path: str) -> Path | None:
    resolved = (working_copy.suite.checkouts.root / path).resolve()
    folders = (
        folder for language in working_copy.suite.languages for folder in language.toolchain().libraries
    )
    if is_secret(resolved.name) or not any(resolved.is_relative_to(folder.resolve()) for folder in folders):
        return None
    return resolved


def _without_titles(schema: Any) -> Any:
    """Remove a schema's titles: they repeat the names, and every request would pay for them."""
    if isinstance(schema, dict):
        return {key: _without_titles(value) for key, value in schema.items() if key != "title"}
    return schema
