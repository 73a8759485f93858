"""Supports Rust: cargo's packages and workspaces, with inline tests and doctests."""

from truegreen.languages.rust.language import Rust, detect

__all__ = ["Rust", "detect"]
