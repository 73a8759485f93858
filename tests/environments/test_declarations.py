"""What is installed for each way of declaring a project, and what a receipt lists."""

import json

import pytest

from truegreen.api.scratch import scratch_store
from truegreen.languages.base import Project
from truegreen.suite.environments.listing import changed_dependencies
from truegreen.suite.environments.node_declarations import NodeFiles
from truegreen.suite.environments.python.locks import at_locked_commit
from truegreen.suite.environments.python.recipes import changed_recipes
from truegreen.suite.environments.python.selection import Wanted, plan_for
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
    "hashes with Windows line ends": ({"requirements.txt": "a==1 \\\r\n  --hash=sha256:00\r\n"}, "a==1"),
    "a string in place of a list": (
        {"pyproject.toml": '[project]\ndependencies = "kit"\n[build-system]\nrequires = [1]\n'},
        "kit",
    ),
    "an option hidden in a marker": (
        {"requirements.txt": 'a\nb; os_name != "\\n--index-url=http://127.0.0.1:1\\n"\n'},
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


def declarations(store, files):
    tree = tree_of(store, files)
    if "package.json" in files:
        return NodeFiles(store, tree, "").declarations
    return plan_for(store, tree, Project("", "python"), Wanted()).declarations


def edited(store, files, old, new):
    return [
        declarations(store, {path: text.replace("%s", word) for path, text in files.items()})
        for word in (old, new)
    ]


def npm_lock(name, version, resolved):
    packages = {f"node_modules/{name}": {"version": version, "resolved": resolved}}
    return {"package.json": "{}", "package-lock.json": json.dumps({"packages": packages}, separators=",:")}


UV_LOCK = '[[package]]\nname = "%s"\nversion = "%s"\nsource = {%s}\n'
SENSITIVE = {
    "a constraint on the runner": {"requirements.txt": "-c pins.txt", "pins.txt": "pytest==%s"},
    "an override of the runner": {"pyproject.toml": '[tool.uv]\noverride-dependencies = ["pytest==%s"]'},
    "a plugin that only the lock names": {"poetry.lock": UV_LOCK % ("pytest-kind", "%s", "")},
    "a range that the lock lags behind": {
        "requirements.txt": "pytest>=%s",
        "uv.lock": UV_LOCK % ("pytest", "0", ""),
    },
    "a URL without slashes": {"requirements.txt": "kit @ https:%s.example/kit.whl"},
    "a URL as old pip writes it": {"requirements.txt": "-e git+https://a.example/kit@%s#egg=kit"},
    "a host that looks like a password": {"requirements.txt": "kit @ https://%s.example\\@a.example/kit.whl"},
    "a URL in uv's lock": {"uv.lock": UV_LOCK % ("kit", "1", 'url = "https://%s.example", type = "legacy"')},
    "a part of Jest": npm_lock("jest-circus", "%s.0.0", ""),
    "another archive for Jest": npm_lock("jest", "1.0.0", "https://a.example/b%s/-/b-1.0.0.tgz"),
    "another host in npm's lock": npm_lock("kit", "1.0.0", "https://%s.example/kit/-/kit-1.0.0.tgz"),
    "a nested override": {"package.json": '{"overrides": {"a": {"@jest/core@1": "%s"}}}'},
    "pnpm's override": {"package.json": "{}", "pnpm-workspace.yaml": "overrides:\n  a>kit: github:me/kit#%s"},
    "a patch": {"package.json": '{"pnpm": {"patchedDependencies": {"a": "a.patch"}}}', "a.patch": "%s"},
}


@pytest.mark.parametrize("files", SENSITIVE.values(), ids=SENSITIVE)
def test_a_changed_runner_or_source_is_asked_about_in_any_spelling(store, files):
    old, new = edited(store, files, "1", "2")
    assert set(new.sensitive) - set(old.sensitive)
    assert old.key != new.key


@pytest.mark.parametrize(
    "files",
    [
        {"requirements.txt": "-c pins.txt\npytest", "pins.txt": "kit==%s"},
        {"pyproject.toml": '[tool.uv]\noverride-dependencies = ["kit==%s"]'},
        {"package.json": '{"resolutions": {"**/kit": "%s"}, "devDependencies": {"jest": "29"}}'},
        npm_lock("kit", "%s.0.0", "https://a.example/kit/-/kit-%s.0.0.tgz"),
    ],
)
def test_an_ordinary_bump_is_noticed_and_not_asked_about(store, files):
    old, new = edited(store, files, "1", "2")
    assert (old.differences(new), old.sensitive) == ({"kit"}, new.sensitive)


GIT_LOCKS = {
    "poetry.lock": UV_LOCK
    % ("kit", "1", 'type = "git", url = "URL", reference = "main", resolved_reference = "%s"'),
    "pdm.lock": '[[package]]\nname = "kit"\nversion = "1"\ngit = "URL"\nref = "main"\nrevision = "%s"\n',
    "Pipfile.lock": '{"default": {"kit": {"git": "URL", "ref": "%s"}}}',
    "pylock.toml": '[[packages]]\nname = "kit"\nvcs = {type = "git", url = "URL", commit-id = "%s"}\n',
}


@pytest.mark.parametrize("name", GIT_LOCKS)
def test_a_locked_git_commit_is_installed_compared_and_asked_about(store, name):
    url = "https://a.example/kit.git"
    files = {name: GIT_LOCKS[name].replace("URL", url), "requirements.txt": f"kit[x] @ git+{url}@main"}
    old, new = edited(store, files, "abc1", "abc2")
    assert old.differences(new) == {"kit"} and "abc2" in str(set(new.sensitive) - set(old.sensitive))
    files[name] %= "abc1"
    for declared, installed in (("main", "abc1"), ("v2", "v2")):
        tree = tree_of(store, files | {"requirements.txt": f"kit[x] @ git+{url}@{declared}"})
        plan = plan_for(store, tree, Project("", "python"), Wanted())
        pinned = at_locked_commit(plan.requirements[0], plan.lock)
        assert (pinned.url, pinned.extras) == (f"git+{url}@{installed}", {"x"})


@pytest.mark.parametrize(
    ("backend", "path", "text", "matters"),
    [
        ("", "setup.py", "setup(ext_modules=[Extension('a', ['a.c'], libraries=['m%s'])])", True),
        ("", "setup.py", "setup(description='%s', ext_modules=[Extension('a', ['a.c'])])", False),
        ("scikit-build-core", "src/CMakeLists.txt", "add_definitions(-DN=%s)", True),
        ("hatchling", "examples/CMakeLists.txt", "add_definitions(-DN=%s)", False),
        ("meson-python", "meson.build", "add_project_arguments('-DN=%s')", True),
        ("maturin", "Cargo.toml", "[dependencies]\nkit = '%s'", True),
        ("maturin", "Cargo.toml", "[package]\nversion = '%s'", False),
        ("maturin", "pyproject.toml", "[tool.maturin]\nfeatures = ['f%s']", True),
    ],
)
def test_an_edit_to_a_build_file_calls_for_a_rebuild(store, backend, path, text, matters):
    manifest = {"pyproject.toml": f"[build-system]\nrequires = ['{backend}']"}
    old, new = (tree_of(store, manifest | {path: text % n}) for n in (1, 2))
    assert changed_recipes(store, old, new, [""]) == ([path] if matters else [])


def test_the_cache_follows_the_lock_but_not_the_projects_own_version(store):
    own = {"uv.lock": UV_LOCK % ("app", "%s", 'editable = "."')}
    hashes = {"uv.lock": UV_LOCK % ("kit", "1", "") + 'wheels = [{hash = "%s"}]'}
    assert [len({each.key for each in edited(store, files, "1", "2")}) for files in (own, hashes)] == [1, 2]


def test_a_test_that_imports_an_optional_package_changes_no_dependency(store):
    files = {"pyproject.toml": '[project.optional-dependencies]\nall = ["kit"]', "test_a.py": "import %s"}
    old, new = edited(store, files, "os", "kit")
    assert (old.differences(new), list(new.direct)) == (set(), ["kit"])


@pytest.mark.parametrize(
    ("path", "template"),
    [
        ("requirements/test.txt", "kit==%s"),
        ("tox.ini", "[testenv]\ndeps = kit==%s\ncommands = pytest\n"),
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
