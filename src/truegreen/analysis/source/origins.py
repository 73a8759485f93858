"""Tell where a value of the change came from: the tests, or the project and the user's request."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise
from typing import Any

from truegreen.analysis.source.change import ParsedChange
from truegreen.analysis.source.values import is_data, plain
from truegreen.in_sandbox.calls.values import is_number, leaves


class Origins:
    def __init__(self, change: ParsedChange, request: str = "") -> None:
        self.change = change
        self._request = request

    def is_copied(self, value: Any, function: str) -> bool:
        """Whether the targets spell out a value, and nothing else accounts for it."""
        return plain(value) in self.change.tested and not self.is_specified(value, function)

    def is_specified(self, value: Any, function: str) -> bool:
        """Whether the old source, another file of the base outside the tests, or the request has a value.

        An example of a call to `function` does not count, since it is only one more test.
        """
        if plain(value) in self.change.known_values:
            return True
        found = [leaf for leaf in leaves(value) if isinstance(leaf, str) or is_number(leaf)]
        return bool(found) and all(self._is_mentioned(leaf, function) for leaf in found)

    def _is_mentioned(self, value: str | float, function: str) -> bool:
        text = str(value).strip()
        # "admin" may begin a sentence, but "Will" is not mentioned by "will".
        word = re.compile(rf"(?<![^\W_]){re.escape(text)}s?(?![^\W_])", re.I if text.islower() else 0)
        name = function.rpartition(".")[2]
        signs = [f"{name}(", *(data for data in self._tested_data if text not in data)]

        def is_example(line: str) -> bool:
            return any(sign in line.replace(f"def {name}(", "") for sign in signs if sign != "(")

        return any(
            word.search(line) and not (is_example(line) or is_example(above))
            for content in self._texts(value)
            for above, line in pairwise(["", *content.splitlines()])
        )

    def _texts(self, value: str | float) -> Iterator[str]:
        """Yield the texts that could mention a value. Any number is somewhere in a project, by chance."""
        yield self._request
        change = self.change
        paths = change.base_files_with(value) if isinstance(value, str) else change.changed
        yield from (change.base_text(path) for path in paths if not change.kind(path).harness)

    @cached_property
    def _tested_data(self) -> list[str]:
        return [text for text in self.change.tested if isinstance(text, str) and is_data(text)]
