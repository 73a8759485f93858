"""Reading and rewriting code through tree-sitter, the same way for every grammar."""
