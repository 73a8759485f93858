import pytest

from tests.support.project import Project
from truegreen.settings import load_settings
from truegreen.settings.files import user_file


@pytest.fixture
def repo(tmp_path):
    project = Project(tmp_path)
    project.git("init", "-q")
    return project


@pytest.fixture
def load(repo):
    def loaded(folder="", *, read=None, confirm=None, purpose="heal", **flags):
        return load_settings(repo.root, folder, flags, read=read, confirm=confirm, purpose=purpose)

    return loaded


@pytest.fixture
def write_user_file():
    def write(text):
        user_file().parent.mkdir(parents=True, exist_ok=True)
        user_file().write_text(text)

    return write
