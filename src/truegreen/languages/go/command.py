"""Parses a `go test` command line."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from truegreen.languages.external.shell import simple_command

_VALUED = {
    "tags",
    "run",
    "skip",
    "timeout",
    "parallel",
    "cpu",
    "p",
    "mod",
    "vet",
    "ldflags",
    "gcflags",
    "count",
}
_SWITCHES = {"race", "short", "trimpath"}
_OF_NO_USE = {"v", "json", "cover", "failfast", "count", "coverprofile", "covermode", "coverpkg"}


@dataclass(frozen=True)
class GoTest:
    env: Mapping[str, str]
    flags: Sequence[str]
    packages: Sequence[str]

    @classmethod
    def parse(cls, text: str) -> GoTest | None:
        """Parse the command, or return None if our own runner cannot reproduce it."""
        command = simple_command(text)
        if not command or command.words[:2] != ["go", "test"]:
            return None
        flags, packages = [], []
        words = iter(command.words[2:])
        for word in words:
            name, given, value = word.lstrip("-").partition("=")
            if not word.startswith("-"):
                packages.append(word)
            elif name not in _VALUED | _SWITCHES | _OF_NO_USE:
                return None
            else:
                value = (
                    value
                    if given or name in _SWITCHES | {"v", "json", "cover", "failfast"}
                    else next(words, "")
                )
                flags += [] if name in _OF_NO_USE else [f"-{name}={value}" if value or given else word]
        return cls(command.env, flags, packages or ["."])
