"""Supports JavaScript and TypeScript, with Vitest, Jest, Mocha or `node --test`."""

from truegreen.languages.javascript.language import JavaScript, detect

__all__ = ["JavaScript", "detect"]
