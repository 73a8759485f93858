import os

import pytest

from tests.support.index import serving


@pytest.fixture
def clone(project, monkeypatch):
    """A project with no environment and no settings."""
    for name in ("TRUEGREEN_PYTHON", "VIRTUAL_ENV", "CONDA_PREFIX"):
        monkeypatch.delenv(name, raising=False)
    return project


@pytest.fixture
def index(tmp_path, monkeypatch):
    """The user's only index, which pip's configuration file names."""
    for name in [
        name for name in os.environ if name.upper().startswith(("PIP_", "UV_")) or "PROXY" in name.upper()
    ]:
        monkeypatch.delenv(name)
    with serving(tmp_path / "index") as served:
        served.publish_pytest()
        served.publish("loud-kit", "1.0", {"loud_kit.py": "def loud(text):\n    return text.upper()\n"})
        served.publish("loud-kit", "2.0", {"loud_kit.py": "def louder(text):\n    return text.upper()\n"})
        settings = f"[global]\nindex-url = {served.url}\nextra-index-url =\nfind-links =\n"
        (tmp_path / "pip.conf").write_text(settings)
        monkeypatch.setenv("PIP_CONFIG_FILE", str(tmp_path / "pip.conf"))
        yield served
