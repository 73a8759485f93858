"""Every function, argument, flag and JSON field of each release is still there. Never edit a list."""

from pathlib import Path

import pytest

from tests.compatibility.surface import surface


@pytest.mark.parametrize(
    "release", sorted(Path(__file__).with_name("surfaces").iterdir()), ids=lambda p: p.stem
)
def test_nothing_public_is_lost(release):
    assert sorted(set(release.read_text().splitlines()) - surface()) == []
