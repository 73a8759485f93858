"""Maven and Gradle projects, built offline from Debian's packages."""

from pathlib import Path

import pytest

from tests.support.toolchains import changed, outcomes, require
from tests.support.verdicts import outcome
from truegreen.languages.base import EditKind, FileKind
from truegreen.languages.java import build_files
from truegreen.languages.results import Cause, TestRequest

DEBIAN = Path("/usr/share/maven-repo")
LIMITS = (
    "package app;\n\npublic class Limits {\n    public static int clamp(int n, int top) { return n; }\n}\n"
)
TEST = """
    package app;

    import static org.junit.Assert.assertEquals;
    import org.junit.Test;

    public class %s {
        @Test public void %s() { assertEquals(%s); }
    }
"""
JUNIT = "<groupId>junit</groupId><artifactId>junit</artifactId><version>4.x</version><scope>test</scope>"


def pom(name, inner=""):
    return (
        '<project xmlns="http://maven.apache.org/POM/4.0.0"><modelVersion>4.0.0</modelVersion>'
        f"<groupId>app</groupId><artifactId>{name}</artifactId><version>1</version>{inner}</project>"
    )


def module(name, *dependencies):
    listed = "".join(f"<dependency>{dependency}</dependency>" for dependency in dependencies)
    levels = "".join(f"<maven.compiler.{key}>8</maven.compiler.{key}>" for key in ("source", "target"))
    return pom(name, f"<properties>{levels}</properties><dependencies>{listed}</dependencies>")


@pytest.fixture
def java(tmp_path, monkeypatch):
    """A user whose settings name a local repository, and hold a password."""
    require("mvn", "javac")
    if not (DEBIAN / "org/apache/maven/surefire").is_dir():
        pytest.skip("Surefire is missing; .ci/install/java.sh installs it")
    (tmp_path / ".m2").mkdir()
    (tmp_path / ".m2/settings.xml").write_text(
        f"<settings><localRepository>{DEBIAN}</localRepository>"
        "<servers><server><id>a</id><password>hunter2</password></server></servers></settings>"
    )
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("GRADLE_USER_HOME", raising=False)
    return tmp_path


@pytest.mark.slow
@pytest.mark.exhaustive
def test_a_maven_test_that_does_not_compile_without_the_change_is_a_red(bench, java):
    bench.start_over(
        {
            "pom.xml": module("app", JUNIT),
            "src/main/java/app/Limits.java": LIMITS,
            "src/test/java/app/OldTest.java": TEST % ("OldTest", "small", "1, Limits.clamp(1, 5)"),
        }
    )
    receipt = bench.verify(
        {
            "src/main/java/app/Limits.java": LIMITS[:-2]
            + "    static int half(int n) { return n / 2; }\n}\n",
            "src/test/java/app/NewTest.java": TEST % ("NewTest", "halves", "4, Limits.half(8)"),
        }
    )
    assert outcome(receipt) == ("verified",), receipt.reason
    assert receipt.tests.counts["passed"] == 2


@pytest.mark.slow
def test_maven_modules_report_each_test_and_name_a_missing_dependency(bench, java):
    low = "<groupId>app</groupId><artifactId>low</artifactId><version>1</version>"
    modules = "<module>low</module><module>high</module>"
    hidden = f'false, new java.io.File("{java}/.m2/settings.xml").exists()'
    files = {
        "pom.xml": pom("all", f"<packaging>pom</packaging><modules>{modules}</modules>"),
        "low/pom.xml": module("low", JUNIT),
        "low/src/main/java/app/Limits.java": LIMITS,
        "low/src/test/java/app/SameTest.java": TEST % ("SameTest", "large", "5, Limits.clamp(9, 5)"),
        "high/pom.xml": module("high", JUNIT, low),
        "high/src/test/java/app/SameTest.java": TEST % ("SameTest", "hidden", hidden),
    }  # fmt: skip
    with bench.start_over(files).suite() as (suite, tree):
        run = suite.run(tree)
        broken = suite.run(changed(suite, tree, {"low/src/main/java/app/Limits.java": LIMITS + "}"}))
        lacking = suite.run(changed(suite, tree, {"low/pom.xml": module("low", JUNIT.replace("4.x", "0.1"))}))
        assert suite.kind("low/src/main/java/app/test/KeySpec.java") is FileKind.SOURCE
    assert outcomes(run) == {
        "low/src/test/java/app/SameTest.java::large": "failed",
        "high/src/test/java/app/SameTest.java::hidden": "passed",
    }
    (failure,) = run.failures.values()
    assert (failure.cause, failure.path, failure.line) == (
        Cause.ASSERTION,
        "low/src/test/java/app/SameTest.java",
        7,
    )
    causes = {place: failure.cause for place, failure in broken.load_errors.items()}
    assert causes == {"low/src/test": Cause.BUILD, "high/src/test": Cause.BUILD}
    assert "junit:junit:jar:0.1" in lacking.problem
    assert "Run `mvn test` once" in lacking.problem


@pytest.mark.slow
def test_gradle_reports_each_test_with_coverage(bench, java):
    require("gradle")
    new = "src/test/java/app/NewTest.java"
    files = {
        "build.gradle": """
            apply plugin: 'java'
            repositories { mavenLocal() }
            dependencies { testImplementation 'junit:junit:4.x' }
        """,
        "src/main/java/app/Limits.java": LIMITS,
        "src/test/java/app/OldTest.java": TEST % ("OldTest", "small", "1, 1"),
        new: TEST % ("NewTest", "clamps", "1, Limits.clamp(1, 5)"),
    }
    with bench.start_over(files).suite() as (suite, tree):
        run = suite.run(tree, TestRequest(select=(new,), cover=("src/main/java/app/Limits.java",)))
        lacking = suite.run(changed(suite, tree, {new: files[new].replace("clamp(", "absent(")}))
    assert outcomes(run) == {f"{new}::clamps": "passed"}
    assert run.coverage["src/main/java/app/Limits.java"].called == {4}
    assert lacking.load_errors["src/test"].cause is Cause.MISSING_SYMBOL


def test_the_test_parts_of_a_pom_are_harness():
    library = "<groupId>a</groupId><artifactId>a</artifactId><version>%s</version>"
    surefire = (
        "<build><plugins><plugin><artifactId>maven-surefire-plugin</artifactId></plugin></plugins></build>"
    )
    old = module("app", library % 1).encode()
    new = module("app", library % 2, JUNIT).replace("</project>", f"{surefire}</project>").encode()
    old_harness = build_files.splice_pom(new, old)
    assert b"junit" not in old_harness
    assert b"surefire" not in old_harness
    old_source = build_files.splice_pom(old, new)
    assert b"surefire" in old_source
    assert build_files.pom_edit_kinds(old_source, new) == {EditKind.DEPENDENCIES}
    assert build_files.pom_edit_kinds(old, old.replace(b">8<", b">9<")) == {EditKind.CODE}


def test_the_test_parts_of_a_gradle_script_are_harness():
    old = b"dependencies {\n  api 'a:a:1'\n}\n"
    new = b"dependencies {\n  api 'a:a:2'\n  testImplementation 'b:b:1'\n}\ntest {\n  exclude '**/Old*'\n}\n"
    assert build_files.splice_gradle(new, old) == old.replace(b"a:1", b"a:2")
    assert build_files.splice_gradle(old, new) == new.replace(b"a:2", b"a:1")
    assert build_files.gradle_edit_kinds(old, old.replace(b"a:1", b"a:2")) == {EditKind.DEPENDENCIES}
