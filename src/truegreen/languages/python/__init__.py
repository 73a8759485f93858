"""Python projects. `inside` runs in the sandbox; `source` only reads files; the rest drives the two."""

from truegreen.languages.python.detection import detect
from truegreen.languages.python.language import Python

__all__ = ["Python", "detect"]
