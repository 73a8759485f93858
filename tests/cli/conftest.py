import pytest
from click.testing import CliRunner

from truegreen.cli.app import cli


@pytest.fixture
def invoke(project, monkeypatch):
    """Runs a command in this process, in the project's folder."""
    monkeypatch.chdir(project.root)
    for name in ("FORCE_COLOR", "TTY_COMPATIBLE", "NO_COLOR"):
        monkeypatch.delenv(name, raising=False)
    return lambda *arguments, **options: CliRunner().invoke(cli, [str(a) for a in arguments], **options)
