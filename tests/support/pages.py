"""The examples on a page of docs/, so that tests run what readers will copy."""

import os
import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]


@dataclass
class Example:
    command: str
    output: list[str]

    @property
    def exit_code(self):
        said = re.search(r"# exits? (?:with )?(\d+)", self.command)
        return int(said[1]) if said else 0

    def check(self, done):
        assert done.returncode == self.exit_code, f"$ {self.command}\n{done.stdout}"
        lines = (".*".join(map(re.escape, line.strip().split("..."))) for line in self.output)
        assert re.search(r"[\s\S]*".join(lines), done.stdout), f"$ {self.command}\n{done.stdout}"


class Page:
    def __init__(self, name):
        self.text = (ROOT / "docs" / name).read_text()
        self._fences = [token for token in MarkdownIt().parse(self.text) if token.type == "fence"]

    def blocks(self, language):
        return [fence.content for fence in self._fences if fence.info == language]

    @property
    def examples(self):
        """Each line of an `sh` block, and each `$ ` line of a `console` block with the output below it."""
        found = []
        for fence in (fence for fence in self._fences if fence.info in ("sh", "console")):
            for line in filter(str.strip, fence.content.replace("\\\n", "").splitlines()):
                if fence.info == "sh" or line.startswith("$ "):
                    found.append(Example(line.removeprefix("$ "), []))
                else:
                    found[-1].output.append(line)
        return found

    def run(self, cwd, *, env=None, replace=None, skip=()):
        """Runs the examples in order, and gives their outputs.

        Each must exit with 0, or as its comment `# exits with 3` says, and print the lines shown, in which
        `...` stands for anything. Commands that start with one of `skip`, such as installs, are not run.
        """
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        outputs = []
        for example in self.examples:
            if not example.command.startswith(tuple(skip)):
                for old, new in (replace or {}).items():
                    example.command = example.command.replace(old, str(new))
                done = subprocess.run(
                    ["bash", "-o", "pipefail", "-c", example.command],
                    cwd=cwd,
                    env=os.environ | {"PATH": path} | (env or {}),
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.STDOUT,
                    text=True,
                    timeout=600,
                )
                example.check(done)
                outputs.append(done.stdout)
        assert outputs, "The page has no commands."
        return outputs
