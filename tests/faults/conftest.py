import os
import stat
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.pages import ROOT
from tests.support.sandboxes import NOBODY


@pytest.fixture(params=["self", pytest.param("nobody", marks=pytest.mark.slow)])
def command_line(request, project, python, tmp_path, home):
    """Runs truegreen in the project: as whoever runs the tests, and, if that is root, as an ordinary user."""
    if request.param == "self":
        return project.cli
    if os.getuid() != 0:
        pytest.skip("already an ordinary user")

    python.parents[1].chmod(0o755)

    def as_nobody(*arguments):
        # The user owns every file, so that only the sandbox can be what refuses.
        subprocess.run(["chown", "-Rh", f"{NOBODY}:{NOBODY}", tmp_path, home.parent], check=True)
        needed = [Path(sys.base_prefix), Path(sys.prefix), ROOT, python.parents[1], tmp_path, home.parent]
        argv = ["bwrap", "--dev-bind", "/", "/", *reachable(needed), "--chdir", project.root]
        argv += ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups", "--inh-caps=-all"]
        argv += [sys.executable, "-m", "truegreen", *arguments]
        env = os.environ | {"HOME": str(home.parent)}
        done = subprocess.run(argv, env=env, input="", capture_output=True, text=True, timeout=600)
        subprocess.run(["chown", "-Rh", "0:0", tmp_path], check=True)
        return done

    return as_nobody


def reachable(folders):
    """Mounts that show these folders, though one around them admits only root."""
    closed = {up for folder in folders for up in folder.parents if not up.stat().st_mode & stat.S_IXOTH}
    options = []
    for folder in sorted(closed):
        options += ["--tmpfs", folder]
    for folder in folders:
        for up in reversed(folder.parents):
            options += ["--perms", "755", "--dir", up] * any(top in up.parents for top in closed)
        options += ["--bind", folder, folder]
    return options
