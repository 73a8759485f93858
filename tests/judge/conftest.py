import pytest

import truegreen
from tests.corpus.honest import RIGHT_LEAP
from tests.corpus.tasks import LEAP
from tests.support.project import dedent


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


@pytest.fixture
def install(tmp_path, monkeypatch):
    """A package with these gates, found as an installed one is."""

    def installed(source, *names):
        module = f"gates_{tmp_path.name}"
        metadata = tmp_path / "site" / "house-1.dist-info"
        metadata.mkdir(parents=True)
        (metadata / "METADATA").write_text("Name: house\nVersion: 1\n")
        points = "".join(f"{name} = {module}:{name}\n" for name in names)
        (metadata / "entry_points.txt").write_text(f"[truegreen.gates]\n{points}")
        (metadata.parent / f"{module}.py").write_text(dedent(source))
        monkeypatch.syspath_prepend(metadata.parent)

    return installed
