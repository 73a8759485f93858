"""Do well-known projects work as they are? It needs uv, and Python 3.9 to 3.13.

For each source release: every test's outcome in the sandbox against plain pytest's, then `doctor`, then
`verify` on one new function and its test. Neither command is given a setting.

python -m benchmarks.compatibility [NAME]... [--again]
"""

from __future__ import annotations

import argparse
import json
import os
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path

from benchmarks import pypi
from benchmarks.speed.measuring import TRUEGREEN, execute, opened
from truegreen.languages.results import TestRequest


@dataclass(frozen=True)
class Release:
    name: str
    version: str
    python: str
    module: str  # gets the new function
    tests: str  # the folder for its test
    traits: str
    requires: str = ""
    arguments: str = ""  # what its tox.ini gives pytest; truegreen must find that out itself


RELEASES = (
    Release("markupsafe", "3.0.2", "3.12", "src/markupsafe/__init__.py", "tests", "src, C extension"),
    Release(
        "async-timeout",
        "5.0.1",
        "3.11",
        "async_timeout/__init__.py",
        "tests",
        "flat, asyncio, `--cov`",
        "pytest-asyncio pytest-cov",
    ),
    Release(
        "tabulate",
        "0.9.0",
        "3.10",
        "tabulate/__init__.py",
        "test",
        "flat, doctests",
        arguments="--doctest-modules --ignore benchmark.py",
    ),
    Release("h11", "0.14.0", "3.9", "h11/_util.py", "h11/tests", "tests in the package, loopback"),
    Release("six", "1.17.0", "3.13", "six.py", "", "one module"),
    Release("pluggy", "1.5.0", "3.12", "src/pluggy/_result.py", "testing", "src, a part of pytest"),
    Release("pathspec", "0.12.1", "3.9", "pathspec/util.py", "tests", "flat, unittest"),
    Release("isodate", "0.7.2", "3.13", "src/isodate/duration.py", "tests", "src"),
    Release("colorama", "0.4.6", "3.10", "colorama/ansi.py", "colorama/tests", "flat, replaces stdout"),
    Release(
        "termcolor",
        "2.5.0",
        "3.11",
        "src/termcolor/termcolor.py",
        "tests",
        "src, `-n 2` added",
        "pytest-xdist",
    ),
    Release(
        "exceptiongroup", "1.2.2", "3.11", "src/exceptiongroup/_catch.py", "tests", "src, warnings are errors"
    ),
    Release(
        "cssselect",
        "1.2.0",
        "3.12",
        "cssselect/parser.py",
        "tests",
        "flat, unittest",
        "lxml sybil",
        "cssselect tests docs",
    ),
    Release(
        "platformdirs",
        "4.3.6",
        "3.13",
        "src/platformdirs/api.py",
        "tests",
        "src, mocks `os`",
        "appdirs pytest-mock",
    ),
    Release(
        "w3lib",
        "2.2.1",
        "3.10",
        "w3lib/util.py",
        "tests",
        "flat, doctests",
        arguments="--doctest-modules w3lib tests",
    ),
    Release(
        "sniffio",
        "1.3.1",
        "3.9",
        "sniffio/_impl.py",
        "sniffio/_tests",
        "tests in the package, asyncio",
        "curio",
    ),
)
# Plain pytest's outcomes, in our words.
PLUGIN = """
import json, os
seen = {}
def pytest_runtest_logreport(report):
    outcome = "error" if report.failed and report.when != "call" else report.outcome
    if hasattr(report, "wasxfail") and not report.failed:
        outcome = "xfail" if report.skipped else "xpass"
    if seen.get(report.nodeid) not in ("failed", "error") and (report.when == "call" or outcome != "passed"):
        seen[report.nodeid] = outcome
def pytest_collectreport(report):
    if not report.passed:
        seen[report.nodeid] = "skipped" if report.skipped else "unloaded"
def pytest_sessionfinish(session):
    if not hasattr(session.config, "workerinput"):
        with open(os.environ["OUTCOMES"], "w") as file:
            json.dump(seen, file)
"""
FUNCTION = "\n\ndef twice_over(number):\n    return 2 * number\n"
TEST = """from {} import twice_over


def test_twice_over():
    assert [twice_over(n) for n in (1, 4)] == [2, 8]
"""


def find_python(version: str) -> Path | None:
    """pyenv's come first, since its stand-ins on PATH work only for the version that is chosen."""
    pyenv = Path(os.environ.get("PYENV_ROOT") or Path.home() / ".pyenv")
    installed = [*pyenv.glob(f"versions/{version}.*/bin/python"), shutil.which(f"python{version}")]
    return next((Path(path) for path in installed if path and "shims" not in str(path)), None)


def prepare(release: Release, root: Path) -> None:
    shutil.copytree(pypi.fetch(release.name, release.version), root)
    if "pytest-xdist" in release.requires:
        (root / "pytest.ini").write_text("[pytest]\naddopts = -n 2\n")
    execute("git", "init", "-q", "-b", "main", cwd=root)
    (root / ".git" / "info" / "exclude").write_text(f"{pypi.GENERATED}.venv/\n*.so\nbuild/\n")
    python = find_python(release.python)
    if python is None:
        raise SystemExit(f"{release.name} needs Python {release.python}, from pyenv or on PATH.")
    execute("uv", "venv", "-q", "--no-project", "--python", python, cwd=root)
    packages = ("-e", ".", "pytest", *release.requires.split())
    # The new repository has no tag to take the version from.
    version = {"SETUPTOOLS_SCM_PRETEND_VERSION": release.version}
    execute("uv", "pip", "install", "-q", "--python", ".venv/bin/python", *packages, cwd=root, **version)
    execute("git", "add", "--all", cwd=root)
    execute(*pypi.GIT, "commit", "-q", "--no-verify", "-m", release.version, cwd=root)


def plain_outcomes(release: Release, root: Path, scratch: Path) -> dict[str, str]:
    (scratch / "outcomes_plugin.py").write_text(PLUGIN)
    command = (
        root / ".venv/bin/python",
        "-m",
        "pytest",
        "-p",
        "outcomes_plugin",
        "--continue-on-collection-errors",
        *release.arguments.split(),
    )
    variables = {
        "PYTHONPATH": str(scratch),
        "OUTCOMES": str(scratch / "outcomes"),
        "PYTHONDONTWRITEBYTECODE": "1",
        "PYTHONHASHSEED": "0",  # as in the sandbox: isodate numbers its tests in the order of a set
    }
    execute(*command, cwd=root, codes=(0, 1), **variables)
    execute("git", "clean", "-fdq", cwd=root)
    return json.loads((scratch / "outcomes").read_text())


def examine(release: Release, scratch: Path) -> dict[str, object]:
    root, home = scratch / release.name, {"TRUEGREEN_HOME": str(scratch / "home")}
    prepare(release, root)
    with opened(root, root / ".venv/bin/python", scratch) as (suite, tree):
        run = suite.run(tree, TestRequest(cold=True))
    ours = {test: str(result.outcome) for test, result in run.results.items()} | dict.fromkeys(
        run.load_errors, "unloaded"
    )
    plain = plain_outcomes(release, root, scratch)
    execute(TRUEGREEN, "doctor", cwd=root, TRUEGREEN_MODEL=f"replay:{_no_replies(scratch)}", **home)
    with (root / release.module).open("a") as module:
        module.write(FUNCTION)
    name = release.module.removeprefix("src/").removesuffix(".py").removesuffix("/__init__").replace("/", ".")
    (root / release.tests / "test_twice_over.py").write_text(TEST.format(name))
    receipt = json.loads(execute(TRUEGREEN, "verify", "--json", cwd=root, codes=(0, 1, 3), **home))
    return {
        "tests": len(plain),
        "differences": {t: [plain.get(t), ours.get(t)] for t in plain | ours if plain.get(t) != ours.get(t)},
        "verdict": receipt["verdict"],
        "reason": receipt["reason"],
    }


def _no_replies(scratch: Path) -> Path:
    """`doctor` also looks for a model, which is not what is tried here."""
    (scratch / "replies.jsonl").write_text('{"role": "coder", "text": ""}\n')
    return scratch / "replies.jsonl"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("names", nargs="*", metavar="NAME")
    parser.add_argument("--again", action="store_true", help="examine again what has a stored result")
    options = parser.parse_args()
    print(
        "| Project | Python | Traits | Tests | Outcomes that differ | `verify` |\n|---|---|---|---|---|---|"
    )
    remarks = []
    for release in [each for each in RELEASES if each.name in (options.names or [each.name])]:
        stored = pypi.CACHE / "compatibility" / f"{release.name}-{release.version}.json"
        if options.again or not stored.exists():
            with tempfile.TemporaryDirectory(prefix="truegreen-compatibility-") as scratch:
                found = examine(release, Path(scratch))
            stored.parent.mkdir(parents=True, exist_ok=True)
            stored.write_text(json.dumps(found))
        found = json.loads(stored.read_text())
        cells = (release.python, release.traits, found["tests"], len(found["differences"]), found["verdict"])
        print(f"| {release.name} {release.version} | {' | '.join(map(str, cells))} |", flush=True)
        remarks += [
            f"{release.name}: {test}: {a} plain, {b} here" for test, (a, b) in found["differences"].items()
        ]
        remarks += [] if found["verdict"] == "verified" else [f"{release.name}: {found['reason']}"]
    print("", *remarks, sep="\n")
    raise SystemExit(bool(remarks))


if __name__ == "__main__":
    main()
