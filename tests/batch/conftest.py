import pytest

from tests.support import durations
from tests.support.batches import Batch


@pytest.fixture
def batch(tmp_path):
    return Batch(tmp_path)


@pytest.fixture
def branches(project):
    """A repository on `main`, with a branch `right` and a branch `wrong`."""
    project.commit(durations.FILES)
    for name, source in (("right", durations.RIGHT), ("wrong", durations.WRONG)):
        project.git("switch", "-qc", name, "main")
        project.commit({durations.SOURCE: source, durations.NEW_TESTS: durations.TESTS})
    project.git("switch", "-q", "main")
    return project
