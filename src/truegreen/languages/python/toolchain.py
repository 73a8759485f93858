"""Chooses the interpreter and the pytest that run a project's tests, and checks them in the sandbox."""

from __future__ import annotations

import os
import re
import shlex
import shutil
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from importlib.metadata import distribution
from pathlib import Path

from pydantic import BaseModel, ValidationError

from truegreen.errors import SetupError
from truegreen.languages.base import Project, Toolchain
from truegreen.languages.external.tools import digest, shown, stamp
from truegreen.languages.python.command import Invocation
from truegreen.languages.python.interpreter import (
    Interpreter,
    candidates,
    editable_siblings,
    installation,
    version_of,
)
from truegreen.languages.sandboxed_checkouts import SandboxedCheckouts
from truegreen.sandbox import Command, Limits, Mount

OLDEST_PYTHON = (3, 9)
OLDEST_PYTEST = 7
OLDEST_TO_LEND = (3, 11)  # before that, pytest needs packages that our own environment lacks
LENT = Path("/opt/truegreen/lent")
_PYTEST_NEEDS = ("pytest", "pluggy", "iniconfig", "packaging", "pygments")
_QUESTION = """
import json, os, sys
sys.path.extend(sys.argv[1:])
sites = [path for path in sys.path if path.endswith("-packages") and os.path.isdir(path)]
print("\\n" + json.dumps({
    "version": sys.version_info[:3],
    "sites": sites,
    "installed": [name for site in sites for name in sorted(os.listdir(site)) if name != "__pycache__"],
}))
"""


class _Answer(BaseModel):
    version: tuple[int, int, int]
    sites: list[str]
    installed: list[str]

    @property
    def pytest(self) -> str | None:
        found = (re.fullmatch(r"pytest-(\d.*?)(-py.*)?\.(dist|egg)-info", name) for name in self.installed)
        return next((match[1] for match in found if match), None)


@dataclass(frozen=True)
class Runtime:
    toolchain: Toolchain
    python: str  # paths are as the sandbox sees them
    sites: Sequence[str]
    lent: Sequence[str] = ()  # folders that go last on the import path
    has_pytest: bool = True  # False: ours stands in
    has_pip: bool = True
    chosen: bool = True  # it is the project's own
    is_newer: bool = False  # than the interpreter that we run in
    changing: Sequence[Path] = ()  # other projects' code, installed editable

    def install(self, packages: str) -> str:
        """The command that installs these for the project."""
        python = shlex.quote(self.python)
        if self.has_pip:
            return f"{python} -m pip install {packages}"
        return f"uv pip install --python {python} {packages}"


def find_runtime(
    checkouts: SandboxedCheckouts, project: Project, invocation: Invocation, needs_pytest: bool
) -> Runtime:
    """Find a working runtime. With `needs_pytest`, the project's environment ought to have pytest."""
    failure = SetupError("No Python interpreter was found.")
    for interpreter in candidates(checkouts, project, invocation):
        try:
            return _checked(checkouts, interpreter, invocation, needs_pytest)
        except SetupError as error:
            failure = error
    raise failure


def _checked(
    checkouts: SandboxedCheckouts, interpreter: Interpreter, invocation: Invocation, needs_pytest: bool
) -> Runtime:
    runtime = (
        _on_host(checkouts, interpreter)
        if checkouts.sandbox.shares_system
        else _in_image(checkouts, interpreter)
    )
    answer = _ask(checkouts, runtime)
    version = ".".join(map(str, answer.version))
    if answer.version < OLDEST_PYTHON:
        raise SetupError(
            f"{runtime.python} is Python {version}, and tests need 3.9 or newer to be run here.",
            "Name a newer interpreter with --python.",
        )
    has_pip = "pip" in answer.installed or not _made_by_uv(interpreter)
    is_newer = answer.version[:2] > sys.version_info[:2]
    runtime = replace(
        runtime, sites=answer.sites, has_pip=has_pip, chosen=interpreter.chosen, is_newer=is_newer
    )
    pytest = answer.pytest
    if pytest is None and invocation.runner == "other" and answer.version < OLDEST_TO_LEND:
        pytest = "none"
    elif pytest is None:
        if (needs_pytest and interpreter.chosen) or answer.version < OLDEST_TO_LEND:
            raise SetupError(
                f"pytest is not installed for {runtime.python}, the project's interpreter.",
                f"Install it with `{runtime.install('pytest')}`, or name another interpreter with --python.",
            )
        runtime, pytest = (
            _with_our_pytest(checkouts, runtime),
            f"{distribution('pytest').version} (truegreen's own)",
        )
    elif int(pytest.partition(".")[0]) < OLDEST_PYTEST:
        raise SetupError(
            f"{runtime.python} has pytest {pytest}, and {OLDEST_PYTEST}.0 or newer is needed.",
            f"Upgrade it with `{runtime.install('--upgrade pytest')}`.",
        )
    # A fixed seed, or the order of a set could differ between two runs that are compared.
    env = {"PYTHONHASHSEED": str(checkouts.settings.seed % 2**32), **runtime.toolchain.env, **invocation.env}
    toolchain = replace(
        runtime.toolchain,
        description={"python": f"{version} ({runtime.python})", "pytest": pytest},
        fingerprint=digest(
            runtime.python, answer, pytest, env, runtime.toolchain.image, _stamp(checkouts, runtime)
        ),
        env=env,
    )
    return replace(runtime, toolchain=toolchain)


def _on_host(checkouts: SandboxedCheckouts, interpreter: Interpreter) -> Runtime:
    environment = interpreter.environment
    folders = [path for path in installation(interpreter) if not checkouts.root.is_relative_to(path)]
    siblings = editable_siblings(interpreter, checkouts.root)
    user = [] if environment else sorted(Path.home().glob(".local/lib/python3*/site-packages"))
    ours = {mount.source for mount in checkouts.installed}
    env = {"PYTHONUSERBASE": str(Path.home() / ".local")} if user else {}
    if environment and (environment / "pyvenv.cfg").exists():
        env["VIRTUAL_ENV"] = str(interpreter.path.parent.parent)
    prefix = interpreter.path.parent.parent
    toolchain = Toolchain(
        description={},
        fingerprint="",
        mounts=shown(path for path in (*folders, *siblings, *user) if path not in ours),
        search_path=[interpreter.path.parent],
        env=env,
        libraries=[*(interpreter.site_packages or sorted(prefix.glob("lib/python3*/*-packages"))), *user],
    )
    return Runtime(toolchain, str(interpreter.path), (), changing=siblings)


def _in_image(checkouts: SandboxedCheckouts, interpreter: Interpreter) -> Runtime:
    """Use the image's interpreter, with the packages of an environment on the host if there is one."""
    environment = interpreter.environment if interpreter.chosen else None
    version = (environment and version_of(environment)) or "{}.{}".format(*sys.version_info)
    toolchain = Toolchain({}, "", image=f"python:{version}-slim")
    if interpreter.chosen and (
        not environment or any(mount.source == environment for mount in checkouts.installed)
    ):
        in_image = not os.path.lexists(interpreter.path) or environment
        python = str(interpreter.path) if in_image else "python3"
        return Runtime(replace(toolchain, libraries=interpreter.site_packages), python, ())
    sites = interpreter.site_packages if environment else []
    toolchain = replace(toolchain, mounts=[Mount(site, site) for site in sites], libraries=sites)
    return Runtime(toolchain, "python3", (), lent=list(map(str, sites)))


def _with_our_pytest(checkouts: SandboxedCheckouts, runtime: Runtime) -> Runtime:
    """Lend our pytest as one folder of copies, which needs a single mount and shows nothing else of ours."""
    versions = [(name, distribution(name).version) for name in _PYTEST_NEEDS]
    folder = checkouts.settings.home / "cache" / f"pytest-{digest(versions)}"
    if not folder.exists():
        made = checkouts.new_folder("pytest")
        for source in _our_pytest():
            (shutil.copytree if source.is_dir() else shutil.copy2)(source, made / source.name)
        folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        try:
            made.rename(folder)
        except OSError:  # another process was first, or the two folders are on different disks
            folder = folder if folder.exists() else made
    toolchain = replace(runtime.toolchain, mounts=[*runtime.toolchain.mounts, Mount(folder, LENT)])
    return replace(runtime, toolchain=toolchain, lent=[*runtime.lent, str(LENT)], has_pytest=False)


def _our_pytest() -> Iterator[Path]:
    for package in map(distribution, _PYTEST_NEEDS):
        for top in {file.parts[0] for file in package.files or ()} - {"..", "__pycache__"}:
            yield Path(str(package.locate_file(top)))


def _ask(checkouts: SandboxedCheckouts, runtime: Runtime) -> _Answer:
    toolchain = runtime.toolchain
    command = Command(
        [runtime.python, "-B", "-c", _QUESTION, *runtime.lent],
        Path("/"),
        [*(Mount(path, path) for path in checkouts.settings.mounts), *toolchain.mounts, *checkouts.installed],
        hidden=[checkouts.settings.home],
        env=toolchain.env,
        limits=Limits(seconds=120),
        image=checkouts.settings.image or toolchain.image,
    )
    done = checkouts.sandbox.run(command)
    try:
        return _Answer.model_validate_json(done.output.strip().rpartition("\n")[2])
    except ValidationError:
        raise SetupError(
            f"{runtime.python} does not run as Python in the sandbox: {done.output.strip()[-300:]}",
            "Name the project's interpreter with --python. If it needs other folders, list them in `mounts`.",
        ) from None


def _made_by_uv(interpreter: Interpreter) -> bool:
    settings = interpreter.environment and interpreter.environment / "pyvenv.cfg"
    return bool(settings and settings.is_file() and b"\nuv =" in settings.read_bytes())


def _stamp(checkouts: SandboxedCheckouts, runtime: Runtime) -> str:
    """Fingerprint what can change while the names of the installed packages stay the same."""
    siblings = [file for path in runtime.changing for file in (path, *path.rglob("*.py"))]
    borrowed = [checkouts.root / path for path in checkouts.store.borrowed()]
    return stamp([*runtime.toolchain.libraries, *siblings, *borrowed])
