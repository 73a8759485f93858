"""Supports Go: modules, `go test` and subtests."""

from truegreen.languages.go.language import Go, detect

__all__ = ["Go", "detect"]
