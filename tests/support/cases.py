"""Marks for single cases of a parametrised test."""

import pytest


def further(*values):
    """Another tool or version on a path that CI already takes."""
    return pytest.param(*values, marks=pytest.mark.exhaustive)
