"""Make a Python project's environment with uv, Poetry and tox, and run its suite."""

from __future__ import annotations

import configparser
import re
import shlex
import shutil
import sys
import threading
import tomllib
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from benchmarks.history.shell import Shell, find_uv
from benchmarks.history.suite import Run, digest, junit_cases

DECLARATIONS = (
    *("pyproject.toml", "setup.py", "setup.cfg", "tox.ini", "tox.toml", "uv.lock", "poetry.lock"),
    *("*requirements*.txt", "requirements/*.txt"),
)
FOR_TESTS = ("test", "tests", "testing")
_tools_lock = threading.Lock()


class Recipe(BaseModel):
    """How a project says that it is tested."""

    command: list[str] = []
    variables: dict[str, str] = {}
    requirements: list[str] = []
    extras: list[str] = []
    groups: list[str] = []


class PythonSuite:
    def declarations(self, checkout: Path) -> str:
        return digest(checkout, DECLARATIONS)

    def install(self, shell: Shell, environment: Path) -> None:
        root, uv, venv = shell.checkout, find_uv(), environment / "venv"
        recipe = _from_tox(shell) or _from_convention(root)
        shell.install(uv, "venv", venv)
        shell.variables |= {"VIRTUAL_ENV": str(venv), "UV_PROJECT_ENVIRONMENT": str(venv)}
        groups = [f"--group={group}" for group in recipe.groups]
        wanted = [word for line in recipe.requirements for word in _requirement_words(line)]
        if (root / "uv.lock").exists():
            extras = [f"--extra={extra}" for extra in recipe.extras]
            only = ["--no-default-groups"] if groups else []
            shell.install(uv, "sync", "--frozen", *only, *groups, *extras)
        elif (root / "poetry.lock").exists():
            shell.install(_tool(shell, "poetry"), "install", "--no-root", "--no-interaction")
            wanted = ["--editable=."]
        else:
            wanted += groups
            if _is_package(root):
                wanted.append(f"--editable=.[{','.join(recipe.extras)}]" if recipe.extras else "--editable=.")
        if not recipe.command:
            is_site = (root / "manage.py").exists() and "pytest" not in _declared_text(root)
            recipe.command = ["manage.py", "test"] if is_site else ["-m", "pytest"]
        wanted.append("pytest" if "pytest" in recipe.command else "unittest-xml-reporting")
        shell.install(uv, "pip", "install", *wanted)
        (environment / "recipe.json").write_text(recipe.model_dump_json())

    def build(self, shell: Shell, environment: Path) -> None:
        if _is_package(shell.checkout):
            options = ("--offline", "--no-deps", "--reinstall", "--python", environment / "venv")
            shell.install(find_uv(), "pip", "install", *options, "--editable=.", network=False)

    def run(self, shell: Shell, environment: Path, reports: Path, seconds: float) -> Run:
        recipe = Recipe.model_validate_json((environment / "recipe.json").read_text())
        command = recipe.command
        if "pytest" in command:
            command += [f"--junitxml={reports}/junit.xml", "--continue-on-collection-errors"]
            command += ["--basetemp=/tmp/pytest", "--color=no"]
            command += ["--no-cov"] if any(word.startswith("--cov") for word in command) else []
        elif "unittest" in command:
            command = ["-m", "xmlrunner", *command[2:], "--output", str(reports)]
        else:  # this runner reports into the current folder
            command += ["--testrunner=xmlrunner.extra.djangotestrunner.XMLTestRunner"]
        shell.variables |= recipe.variables
        activated = ("sh", "-c", '. "$0" && exec python "$@"', environment / "venv" / "bin" / "activate")
        done = shell.test(*activated, *command, seconds=seconds)
        run = Run(output=done.stdout + done.stderr)
        for group, name, outcome in junit_cases([*reports.glob("*.xml"), *shell.checkout.glob("TEST-*.xml")]):
            if not group or group.endswith("_FailedTest"):
                run.unloaded += [name] if outcome == "failed" else []
                continue
            # unittest reports each subtest, after a space. One that fails fails its test.
            test = f"{group}::{name if 'pytest' in command else name.partition(' ')[0]}"
            if run.tests.get(test) != "failed":
                run.tests[test] = outcome
        return run


def _pyproject(root: Path) -> dict[str, Any]:
    file = root / "pyproject.toml"
    return tomllib.loads(file.read_text()) if file.exists() else {}


def _is_package(root: Path) -> bool:
    return (root / "setup.py").exists() or "build-system" in _pyproject(root)


def _declared_text(root: Path) -> str:
    return "".join(path.read_text() for pattern in DECLARATIONS for path in root.glob(pattern))


def _requirement_words(line: str) -> list[str]:
    return shlex.split(line) if line.startswith("-") else [line]


def _tool(shell: Shell, name: str, *plugins: str) -> Path:
    """Install a tool once, in an environment of its own."""
    folder = shell.shared / "tools" / name
    with _tools_lock:
        if not (folder / "bin" / name).exists():
            shutil.rmtree(folder, ignore_errors=True)
            shell.install(find_uv(), "venv", "--no-project", folder)
            shell.install(find_uv(), "pip", "install", "--no-config", "--python", folder, name, *plugins)
    return folder / "bin" / name


def _from_convention(root: Path) -> Recipe:
    """Take the extras, groups and requirements files that are named for tests."""
    project = _pyproject(root)
    groups = project.get("dependency-groups", {})
    files = [path.relative_to(root) for pattern in DECLARATIONS[-2:] for path in root.glob(pattern)]
    return Recipe(
        extras=[
            name for name in project.get("project", {}).get("optional-dependencies", {}) if name in FOR_TESTS
        ],
        groups=[name for name in groups if name in FOR_TESTS] or [name for name in groups if name == "dev"],
        requirements=[
            shlex.join(["-r", str(file)])
            for file in files
            if re.search(r"test|dev|^requirements.txt", str(file))
        ],
    )


def _from_tox(shell: Shell) -> Recipe | None:
    """Ask tox for its first environment that runs tests on this Python."""
    root = shell.checkout
    if not any(root.glob("tox.*")) and "tox" not in _pyproject(root).get("tool", {}):
        return None
    work = shell.shared / "tools" / "tox-work" / root.parent.name
    tox = (_tool(shell, "tox", "tox-uv"), "--workdir", work)
    names = shell.install(*tox, "list", "--no-desc", "-d", "-qq").split()
    major, minor = sys.version_info[:2]
    ours = [
        name for name in names if re.search(rf"(^|py){major}\.?{minor}(-|$)", name) and "pypy" not in name
    ]
    keys = ("commands", "set_env", "deps", "extras", "dependency_groups")
    shown = shell.install(*tox, "config", "-qq", "-e", ours[0] if ours else f"py{major}{minor}", "-k", *keys)
    parser = configparser.ConfigParser(interpolation=None)
    parser.read_string(shown[shown.index("[testenv") :])
    found = {key: parser[parser.sections()[0]].get(key, "").strip().splitlines() for key in keys}
    command = next(filter(None, map(_test_command, found["commands"])), None)
    if not command:
        return None
    variables = dict(line.split("=", 1) for line in found["set_env"] if str(work) not in line)
    variables.pop("PYTHONHASHSEED", None)  # tox draws it at random
    return Recipe(
        command=command,
        variables=variables,
        requirements=found["deps"],
        extras=found["extras"],
        groups=found["dependency_groups"],
    )


def _test_command(line: str) -> list[str]:
    """Turn a command that runs tests into arguments for Python, without what wraps the runner."""
    words = shlex.split(line)
    for index, word in enumerate(words):
        name, rest = Path(word).name, words[index + 1 :]
        if name in ("pytest", "unittest"):
            return ["-m", name, *rest]
        if name in ("django", "django-admin", "manage.py") and rest[:1] == ["test"]:
            return [word, *rest] if name == "manage.py" else ["-m", "django", *rest]
    return []
