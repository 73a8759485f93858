"""Supports Python. `source` only reads files; the rest drives the runner in `truegreen.in_sandbox`."""

from truegreen.languages.python.detection import detect
from truegreen.languages.python.language import Python

__all__ = ["Python", "detect"]
