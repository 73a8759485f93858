"""A throwaway repository to run the real product on."""

import json
import subprocess
import sys
import textwrap
from dataclasses import dataclass
from pathlib import Path


@dataclass
class Project:
    root: Path

    def write(self, files):
        """Text is dedented, bytes are kept, and None deletes."""
        for name, content in files.items():
            path = self.root / name
            if content is None:
                path.unlink()
                continue
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content if isinstance(content, bytes) else dedent(content).encode())
        return self

    def git(self, *arguments):
        identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
        done = subprocess.run(["git", *identity, *arguments], cwd=self.root, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def commit(self, files=None, message="change"):
        self.write(files or {})
        if not (self.root / ".git").exists():
            self.git("init", "-q", "-b", "main")
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", message)
        return self.git("rev-parse", "HEAD")

    def fingerprint(self):
        """Every byte of the user's: the working tree, the index and HEAD."""
        files = [path for path in self.root.rglob("*") if path.is_file()]
        theirs = [path for path in files if ".git" not in path.parts or path.name in ("index", "HEAD")]
        return {str(path.relative_to(self.root)): (path.read_bytes(), path.stat().st_mode) for path in theirs}

    def cli(self, *arguments, **options):
        command = [sys.executable, "-m", "truegreen", *map(str, arguments)]
        options.setdefault("cwd", self.root)
        if "input" not in options:
            options["stdin"] = subprocess.DEVNULL
        return subprocess.run(command, capture_output=True, text=True, timeout=600, **options)

    def replay(self, *replies):
        """The spec of a scripted model that gives these replies."""
        path = self.root.parent / f"replies-{len(list(self.root.parent.glob('replies-*')))}.jsonl"
        path.write_text("".join(json.dumps(reply) + "\n" for reply in replies))
        return f"replay:{path}"


def dedent(text):
    return textwrap.dedent(text).lstrip("\n")


def call(role, name, **arguments):
    """A scripted reply that calls one tool."""
    return {"role": role, "calls": [{"name": name, "arguments": arguments}]}


def say(role, text):
    """A scripted reply in plain text."""
    return {"role": role, "text": dedent(text)}
