"""The command at a real pseudo-terminal, with an emulator to show what a person would see."""

import os
import sys

import pexpect
import pyte


class Terminal:
    def __init__(self, cwd, *arguments, columns=100, rows=200, env=None):
        self.screen = pyte.Screen(columns, rows)
        self.raw = ""
        self._stream = pyte.Stream(self.screen)
        forcing = ("NO_COLOR", "FORCE_COLOR", "TTY_COMPATIBLE", "TTY_INTERACTIVE", "COLUMNS", "LINES")
        inherited = {name: value for name, value in os.environ.items() if name not in forcing}
        self.child = pexpect.spawn(
            sys.executable,
            ["-m", "truegreen", *map(str, arguments)],
            cwd=cwd,
            env=inherited | {"TERM": "xterm", "PYTHONUTF8": "1"} | (env or {}),
            dimensions=(rows, columns),
            encoding="utf-8",
            timeout=300,
        )
        self.child.logfile_read = self

    def write(self, text):
        self.raw += text
        self._stream.feed(text)

    def flush(self):
        pass

    @property
    def text(self):
        return "\n".join(line.rstrip() for line in self.screen.display).rstrip()

    def wait_for(self, text):
        found = self.child.expect_exact([text, pexpect.EOF])
        assert found == 0, f"It ended without showing {text!r}:\n{self.text}"

    def answer(self, question, reply):
        self.wait_for(question)
        self.child.sendline(reply)

    def finish(self):
        """The exit code."""
        self.child.expect(pexpect.EOF)
        self.child.close()
        return self.child.exitstatus
