import os
import tempfile
from contextlib import closing
from pathlib import Path

import pytest

from tests.support.sandboxes import NOBODY, Bench, Sleeper, Unprivileged, make_sandbox


@pytest.fixture(scope="session")
def unprivileged():
    if os.getuid() != 0:
        pytest.skip("already an ordinary user")
    with closing(Unprivileged()) as sandbox:
        yield sandbox


@pytest.fixture
def back_end():
    """Tests that hold for more back ends parametrise this."""
    return "bubblewrap"


@pytest.fixture
def bench(request, back_end):
    # Not tmp_path, whose parent only its owner can enter.
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name).resolve()
        (folder / "work").mkdir()
        if back_end == "bubblewrap-unprivileged":
            yield Bench(request.getfixturevalue("unprivileged"), folder, NOBODY)
        else:
            yield Bench(make_sandbox(back_end), folder, os.getuid())


@pytest.fixture
def sleeper():
    return Sleeper()
