import pytest

import truegreen
from tests.corpus.honest import RIGHT_LEAP
from tests.corpus.tasks import LEAP


@pytest.fixture
def fixed(project):
    """The leap-year bug at HEAD; its fix and a new test in the working tree."""

    def prepared(before=None, after=None):
        project.commit(LEAP.before | (before or {}))
        return project.write(LEAP.red | {LEAP.path: RIGHT_LEAP} | (after or {}))

    return prepared


@pytest.fixture
def verify(project):
    return lambda **options: truegreen.verify(project.root, **{"mutation_time": 0} | options)
