"""Reads and rewrites code through tree-sitter, the same way for every grammar."""
