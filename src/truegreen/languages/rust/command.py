"""Parses a `cargo test` command line."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from truegreen.languages.external.shell import simple_command

_SWITCHES = {"--all-features", "--no-default-features", "--release", "--locked", "--workspace", "--all"}
_VALUED = {"--features", "-F", "--package", "-p", "--exclude"}
_OF_NO_USE = {
    "--offline",
    "--no-fail-fast",
    "--quiet",
    "-q",
    "--verbose",
    "-v",
    "--nocapture",
    "--test-threads=1",
}


@dataclass(frozen=True)
class CargoTest:
    env: Mapping[str, str]
    flags: Sequence[str]
    test_flags: Sequence[str]  # for the test programs

    @classmethod
    def parse(cls, text: str) -> CargoTest | None:
        """Parse the command, or return None if our own runner cannot reproduce it."""
        command = simple_command(text)
        if not command or command.words[:2] != ["cargo", "test"]:
            return None
        flags, test_flags = [], []
        words = iter(command.words[2:])
        for word in words:
            if word in _VALUED:
                flags += [word, next(words, "")]
            elif word in _SWITCHES:
                flags.append(word)
            elif word.partition("=")[0] in _VALUED:
                flags += word.split("=", 1)
            elif word == "--include-ignored":
                test_flags.append(word)
            elif word not in (*_OF_NO_USE, "--"):
                return None
        return cls(command.env, flags, test_flags)

    def values(self, *names: str) -> list[str]:
        return [value for flag, value in zip(self.flags, self.flags[1:], strict=False) if flag in names]
