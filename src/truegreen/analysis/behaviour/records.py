"""Validate the records that come from the sandbox. Project code shares that process, so any may be bad."""

from __future__ import annotations

import re
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, BeforeValidator, ValidationError

from truegreen.analysis.fitting.varied_inputs.derived_answers import is_made_from
from truegreen.analysis.source.values import is_label, letters
from truegreen.in_sandbox.calls.values import alike, freeze, kind_of, leaves

Value = Annotated[Any, BeforeValidator(freeze)]  # a value, as `in_sandbox.calls.values` describes it
Record = TypeVar("Record", bound=BaseModel)
NOT_ASKED = ("ended", "unanswered")


class Recorded(BaseModel):
    """A call that a test made, by itself or through other code."""

    steps: list[Any]
    returned: Value
    direct: bool
    file: str
    function: str
    test: str


class FakeEquality(BaseModel):
    """A returned object whose comparisons give false answers."""

    lie: str  # the false answer, in words
    liar: str  # the object's class
    home: str | None  # the file that defines the class
    file: str
    function: str
    test: str


class Read(BaseModel):
    """A changed line's look at the call stack, or at a file of the tests."""

    read: str
    what: str
    file: str
    line: int
    test: str | None


class Call(BaseModel):
    """A call made outside the tests."""

    origin: int  # the recorded call that it repeats or varies
    steps: list[Any]
    text: str
    inputs: Value
    returned: Value
    answer: Value
    ran: list[int]  # the branches that it went through
    gave: list[int]  # those of them whose written-out value was its answer
    before: Value = NOT_ASKED  # the base's answer
    again: Value = ()  # the answers when the same call is repeated

    @cached_property
    def characters(self) -> list[str]:
        """Return the input's letters and digits, whatever their order, spacing or leading zeros."""
        return letters(("tuple", *(re.sub(r"\b0+(?=\d)", "", str(leaf)) for leaf in leaves(self.inputs))))

    @property
    def raises(self) -> bool:
        return kind_of(self.answer) == "raises"

    @property
    def changed(self) -> bool:
        """Whether the base is known to answer otherwise."""
        return kind_of(self.before) != "ended" and not alike(self.before, self.answer)

    @property
    def gives_a_label(self) -> bool:
        return (is_label(self.answer) or self.raises) and not is_made_from(self.answer, self.inputs)


class Match(BaseModel):
    """A comparison or look-up in which a call's input equalled a constant."""

    file: str
    line: int
    subject: str  # the source of the side that depends on the input
    key: Value
    entries: Value  # all the constants that this subject is held against
    company: list[int]  # the function's calls that met the same constant: its own first, then the varied


class Branch(BaseModel):
    """A changed statement, or one side of a changed conditional expression."""

    file: str
    line: int


class Input(BaseModel):
    """A generated call, to be made on several solutions."""

    steps: list[Any]
    text: str
    size: int
    breaks: list[str] = []  # what it has that no test's input has


def each(kind: type[Record], records: Iterable[Any]) -> list[Record]:
    """Parse the records that are of this kind, and skip the others."""
    found = []
    needed = {name for name, field in kind.model_fields.items() if field.is_required()}
    for record in records:
        if isinstance(record, dict) and needed <= record.keys():
            with suppress(ValidationError):
                found.append(kind.model_validate(record))
    return found


def listed(records: Iterable[dict[str, Any]], key: str) -> list[Any]:
    """Return all the items that the records hold under one key."""
    return [item for record in records if isinstance(record.get(key), list) for item in record[key]]
