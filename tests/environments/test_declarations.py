"""What is installed for each way of declaring a project, and what a receipt lists."""

import json

import pytest

from truegreen.api.scratch import scratch_store
from truegreen.languages.base import Project
from truegreen.languages.environments.listing import changed_dependencies
from truegreen.languages.environments.node_declarations import NodeFiles
from truegreen.languages.environments.python.selection import Wanted, plan_for
from truegreen.workspace import Repository

PEP_621 = '[project]\nname = "app"\nversion = "1"\ndependencies = ["run>=1"]\n'
WAYS = {
    "groups": (
        {
            "pyproject.toml": PEP_621
            + '[dependency-groups]\ndocs = ["sphinx"]\nbase = ["a"]\ntest = ["b", {include-group = "base"}]\n'
        },
        "a b run>=1",
    ),
    "extras that name the project": (
        {
            "pyproject.toml": PEP_621
            + '[project.optional-dependencies]\nfast = ["a"]\ntests = ["app[fast]"]\ndev = ["z"]'
        },
        "a run>=1",
    ),
    "an extra that a test imports": (
        {
            "pyproject.toml": PEP_621 + '[project.optional-dependencies]\nall = ["PyYAML", "z"]\n',
            "test_a.py": "import yaml\n",
        },
        "PyYAML run>=1",
    ),
    "poetry": (
        {
            "pyproject.toml": '[tool.poetry.dependencies]\npython = "^3.9"\na = "^0.2.3"\n'
            'b = {version = "~1.4"}\n'
            'z = {version = "*", optional = true}\n[tool.poetry.group.dev.dependencies]\nc = "2.1"\n'
        },
        "a<0.3,>=0.2.3 b<1.5,>=1.4 c==2.1",
    ),
    "pdm": (
        {"pyproject.toml": PEP_621 + '[tool.pdm.dev-dependencies]\ntest = ["a"]\nlint = ["z"]\n'},
        "a run>=1",
    ),
    "hatch": (
        {"pyproject.toml": PEP_621 + '[tool.hatch.envs.hatch-test]\nextra-dependencies = ["a"]\n'},
        "a run>=1",
    ),
    "pipenv": (
        {"Pipfile": '[packages]\na = "*"\n[dev-packages]\nb = {version = ">=2", extras = ["x"]}\n'},
        "a b[x]>=2",
    ),
    "setup.py": (
        {
            "setup.py": 'BASE = ["a"]\nsetup(install_requires=BASE + ["b"], '
            'extras_require={"test": "c", "doc": ["z"]})'
        },
        "a b c",
    ),
    "setup.cfg": (
        {
            "setup.cfg": "[options]\ninstall_requires =\n  a\n"
            "[options.extras_require]\ntesting = file: t.txt\n",
            "t.txt": "b",
        },
        "a b",
    ),
    "tox": (
        {
            "tox.ini": "[testenv]\ndeps =\n  a\n  -r more.txt\ncommands = pytest\n[testenv:lint]\ndeps = z\n",
            "more.txt": "b",
        },
        "a b",
    ),
    "nox": (
        {"noxfile.py": 'def tests(s):\n    s.install("-r", "more.txt", "a", "-e", ".")\n', "more.txt": "b"},
        "a b",
    ),
    "files that include each other": (
        {
            "requirements/base.txt": "a==1 \\\n  --hash=sha256:00  # pinned\n-r test.txt\n",
            "requirements/test.txt": "-r base.txt\n\nb\n",
            "requirements/docs.txt": "z",
        },
        "a==1 b",
    ),
    "a file that PowerShell wrote": ({"requirements.txt": "Django==5.2\r\n".encode("utf-16")}, "Django==5.2"),
    "a package of the repository": (
        {
            "pyproject.toml": PEP_621 + '[tool.uv.sources]\nrun = {path = "libs/run"}\n',
            "libs/run/pyproject.toml": '[project]\nname = "run"\ndependencies = ["a"]\n',
        },
        "a",
    ),
    "a broken file": ({"pyproject.toml": "[project", "requirements.txt": "a\nnot a requirement\n"}, "a"),
}


@pytest.fixture
def store(project, home):
    with scratch_store(home, Repository.discover(project.root)) as opened:
        yield opened


def tree_of(store, files):
    return store.overlay(
        store.empty, {p: t if isinstance(t, bytes) else t.encode() for p, t in files.items()}
    )


@pytest.mark.parametrize(("files", "expected"), WAYS.values(), ids=WAYS)
def test_what_the_tests_need_is_chosen(store, files, expected):
    plan = plan_for(store, tree_of(store, files), Project("", "python"), Wanted())
    assert sorted(set(map(str, plan.requirements)), key=str.lower) == expected.split()


def test_the_step_that_installs_for_node_sees_no_code_and_shows_no_token(store):
    package = {
        "scripts": {"postinstall": "node a.js"},
        "devDependencies": {"jest": "^29", "fork": "me/fork#main"},
    }
    files = {"package.json": json.dumps(package), "a.js": "", ".npmrc": "//example.com/:_authToken=hunter2\n"}
    read = NodeFiles(store, tree_of(store, files | {".yarnrc.yml": "yarnPath: a.js\n"}), "")
    assert [path for path, content in read.contents.items() if b"a.js" in content or path == "a.js"] == []
    assert read.declarations.sensitive == (
        "Test runner or plugin: jest ^29",
        "From a URL: fork me/fork#main",
        ".npmrc: //example.com/:_authToken=...",
    )


@pytest.mark.parametrize(
    ("path", "template"),
    [
        ("requirements/test.txt", "kit==%s"),
        ("poetry.lock", '[[package]]\nname = "kit"\nversion = "%s"\n'),
        ("Pipfile.lock", '{"default": {"kit": {"version": "==%s"}}}'),
        ("package.json", '{"dependencies": {"kit": "%s"}}'),
        ("package-lock.json", '{"packages": {"node_modules/a/node_modules/kit": {"version": "%s"}}}'),
        ("pnpm-lock.yaml", "packages:\n\n  '@a/kit@%s':\n    resolution: {}\n"),
        ("yarn.lock", 'kit@^1, kit@*:\n  version "%s"\n'),
        ("go.mod", "module example.com/app\n\nrequire (\n\texample.com/kit %s // indirect\n)\n"),
        ("Cargo.toml", '[target.x.dev-dependencies]\nkit = "%s"\n'),
        ("Cargo.lock", '[[package]]\nname = "kit"\nversion = "%s"\nsource = "registry+x"\n'),
        ("pom.xml", "<p><dependency><artifactId>kit</artifactId><version>%s</version></dependency></p>"),
        ("build.gradle.kts", 'testImplementation("org.a:kit:%s")'),
    ],
)
def test_a_moved_dependency_is_listed(store, path, template):
    old, new = (tree_of(store, {path: template % version}) for version in ("1.0.0", "2.0.0"))
    (line,) = changed_dependencies(store, old, new, path)
    assert line.replace("==", "").endswith("kit 1.0.0 to 2.0.0")
