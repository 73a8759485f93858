"""Finding the projects of a repository, running them as one, and starting one in an empty folder."""

import pytest

from tests.languages.conformance.samples import SAMPLES, case
from tests.support.durations import finish, write
from tests.support.toolchains import require
from tests.support.verdicts import outcome
from truegreen.api.scratch import scratch_store
from truegreen.errors import UsageError
from truegreen.languages.registry import guess_language
from truegreen.settings import Settings
from truegreen.suite.detection import find_projects
from truegreen.workspace import Repository

TESTED = '{"scripts": {"test": "vitest"}}'
MONOREPO = {
    "backend/pyproject.toml": "",
    "backend/tests/test_a.py": "",
    "web/package.json": TESTED,
    "web/src/a.test.ts": "",
    "web/test/fixtures/package.json": TESTED,
    "web/test/fixtures/b.test.js": "",
    "agent/go.mod": "module agent",
    "agent/a_test.go": "",
    "native/Cargo.toml": "[workspace]",
    "native/inner/Cargo.toml": "[package]",
    "native/inner/src/lib.rs": "",
    "package.json": '{"devDependencies": {"prettier": "3"}}',
}


def found(bench, folder="", **settings):
    with scratch_store(bench.home, Repository.discover(bench.project.root / folder)) as store:
        projects = find_projects(store, Settings(**settings), [store.capture()])
    return {project.root: project.language for project in projects}


def test_projects_are_found_by_their_files_and_by_where_the_user_stands(bench):
    bench.start_over(MONOREPO)
    assert found(bench) == {"backend": "python", "web": "javascript", "agent": "go", "native": "rust"}
    assert found(bench, "backend/tests") == {"backend": "python"}
    assert found(bench, language="ts") == {"web": "javascript"}
    declared = [{"dir": "agent"}, {"dir": "native/inner/src", "test_cmd": "make check"}]
    assert found(bench, projects=declared) == {"agent": "go", "native/inner/src": "other"}
    with pytest.raises(UsageError, match="holds no files"):
        found(bench, projects=[{"dir": "nowhere"}])
    with pytest.raises(UsageError, match="python, javascript, go, rust"):
        found(bench, language="cobol")


@pytest.mark.parametrize(
    ("task", "language"),
    [
        ("A slug function in Go", "go"),
        ("A Rust port of this Python idea", "rust"),
        ("Write slug.ts", "javascript"),
        ("Go through the list and remove the rust spots", None),
    ],
)
def test_a_request_names_its_language(task, language):
    assert guess_language(task) == language


@pytest.mark.slow
def test_a_change_is_judged_by_every_project(bench, python):
    require("node")
    backend, web = SAMPLES["python"], SAMPLES["node"]

    def placed(backend_files, web_files):
        folders = {"backend": backend_files, "web": web_files}
        return {f"{folder}/{path}": text for folder, files in folders.items() for path, text in files.items()}

    bench.start_over(placed(backend.files, web.files | web.with_body(web.right)))
    receipt = bench.verify(placed(backend.with_body(backend.right), {}), python=str(python))
    assert outcome(receipt) == ("verified",), receipt.reason
    broken = bench.verify(placed({}, web.with_body("return 0;")), python=str(python))
    assert [finding.test for finding in broken.objections] == [f"web/{web.target}"]


@pytest.mark.parametrize(
    ("language", "words"),
    [case("python", ""), case("node", "in JavaScript"), case("go", "in Go"), case("rust", "in Rust")],
)
def test_an_empty_folder_gets_a_working_project(bench, python, language, words):
    """The model is scripted."""
    sample = SAMPLES[language]
    require(*sample.tools)
    receipt = bench.run(
        f"Count the days in some hours {words}",
        write("tester", sample.new_path, sample.of_days),
        finish("tester", predictions=[{"test": sample.new_path, "fails_with": "missing_symbol"}]),
        write(
            "coder", sample.source_path, sample.source(sample.right, sample.days).partition("#[cfg(test)]")[0]
        ),
        finish("coder", summary="Added days."),
        python=str(python),
    )
    assert outcome(receipt) == ("verified",), receipt.reason


@pytest.mark.parametrize(
    "files",
    [
        {"lib/a.rb": "", "spec/a_spec.rb": "", "package.json": "{}"},
        {"src/a.c": "", "scripts/release.py": ""},
        {"src/Limits.java": ""},
    ],
)
def test_a_project_in_an_unknown_language_is_told_to_name_its_command(bench, files):
    with pytest.raises(UsageError) as refusal:
        bench.start_over(files).verify({})
    assert "--test-cmd" in refusal.value.fix
