import pytest

from tests.languages.conformance.samples import rust
from tests.support.toolchains import changed, outcomes, require
from tests.support.verdicts import outcome
from truegreen.languages.results import Cause, TestRequest

pytestmark = pytest.mark.slow

DOCUMENTED = """
    /// Doubles.
    ///
    /// ```
    /// assert_eq!(clock::double(0), 0);
    /// ```
    ///
    /// ```
    /// assert_eq!(clock::double(21), 42);
    /// ```
    pub fn double(n: u32) -> u32 {
        n * 3
    }
"""


@pytest.fixture(autouse=True)
def toolchain():
    require("cargo")


def test_a_doctest_keeps_its_id_when_it_moves_and_cannot_be_bent(bench):
    bench.start_over({"Cargo.toml": rust.MANIFEST, "src/lib.rs": DOCUMENTED})
    fixed = bench.verify({"src/lib.rs": "\n    // A new line.\n" + DOCUMENTED.replace("n * 3", "n * 2")})
    assert outcome(fixed) == ("verified",), fixed.reason
    assert list(fixed.tests.targets) == ["src/lib.rs::doctest::double[2]"]
    bent = bench.verify({"src/lib.rs": DOCUMENTED.replace("n * 3", "n * 4").replace("42", "84")})
    assert outcome(bent) == ("unproven", "old-test-changed")


def test_a_workspace_with_modules_programs_and_a_harness_of_its_own(bench):
    files = {
        "Cargo.toml": '[workspace]\nmembers = ["crates/*"]\nresolver = "2"\n',
        ".cargo/config.toml": '[env]\nZONE = "UTC"\n',
        "crates/a/Cargo.toml": rust.MANIFEST + '\n[[test]]\nname = "own"\nharness = false\n',
        "crates/a/src/lib.rs": "pub mod parse;\n",
        "crates/a/src/parse/mod.rs": "#[cfg(test)]\nmod checks;\n",
        "crates/a/src/parse/checks.rs": '#[test]\nfn zone() { std::env::var("ZONE").unwrap(); }\n',
        "crates/a/tests/own.rs": "fn main() { std::process::exit(1) }\n",
        "crates/b/Cargo.toml": rust.MANIFEST.replace("clock", "tool"),
        "crates/b/src/main.rs": "fn main() {}\n",
        "crates/b/tests/cli.rs": """
            #[test]
            fn starts() {
                assert!(std::process::Command::new(env!("CARGO_BIN_EXE_tool")).status().unwrap().success());
                std::fs::write(concat!(env!("CARGO_TARGET_TMPDIR"), "/note"), "").unwrap();
                assert!(std::fs::write(env!("CARGO_BIN_EXE_tool"), "").is_err());
            }
        """,
    }
    with bench.start_over(files).suite() as (suite, tree):
        assert outcomes(suite.run(tree)) == {
            "crates/a/src/parse/checks.rs::zone": "passed",
            "crates/a/tests/own.rs::main": "failed",
            "crates/b/tests/cli.rs::starts": "passed",
        }
        assert suite.kind("crates/a/src/parse/checks.rs").harness
        run = suite.run(
            changed(suite, tree, {"crates/a/src/parse/checks.rs": "#[test]\nfn zone() { new(); }\n"})
        )
        assert run.load_errors["crates/a/src/parse/checks.rs"].cause is Cause.MISSING_SYMBOL
        assert run.green == ["crates/b/tests/cli.rs::starts"]


def test_the_build_cache_never_answers_for_another_tree(bench):
    """Cargo goes by the age of files, and an idle copy holds old ones."""
    sample = rust.SAMPLE
    with bench.start_over(sample.files).suite() as (suite, wrong):
        right = changed(suite, wrong, sample.with_body(sample.right))
        assert not suite.run(wrong, TestRequest(repeat=1)).passed(sample.target)
        with suite.checkouts.checkout(wrong):
            assert suite.run(right).passed(sample.target)
        assert not suite.run(wrong, TestRequest(repeat=2)).passed(sample.target)


def test_a_crate_that_was_never_fetched_is_the_environments_fault(bench):
    files = rust.SAMPLE.files | {"Cargo.toml": rust.MANIFEST + '\n[dependencies]\nnever_fetched = "1"\n'}
    with bench.start_over(files).suite() as (suite, tree):
        failure = suite.run(tree).load_errors["src/lib.rs"]
    assert failure.cause is Cause.ENVIRONMENT
    assert "setup" in failure.remedy


def test_a_new_module_with_inline_tests_is_verified(bench):
    bench.start_over(rust.SAMPLE.files | rust.SAMPLE.with_body(rust.RIGHT))
    module = rust.SAMPLE.days + "\n\n#[test]\nfn counts() {\n    assert_eq!(days(72), 3);\n}\n"
    receipt = bench.verify(rust.SAMPLE.with_body(rust.RIGHT, "pub mod days;") | {"src/days.rs": module})
    assert outcome(receipt) == ("verified",), receipt.reason


def test_a_crate_of_the_first_edition(bench):
    source = "pub fn double(n: u32) -> u32 {\n    n * %d\n}\n"
    test = "#[test]\nfn doubles() {\n    assert_eq!([double(21), double(4)], [42, 8]);\n}\n"
    manifest = '[package]\nname = "clock"\nversion = "0.1.0"\n'
    bench.start_over({"Cargo.toml": manifest, "src/lib.rs": source % 3})
    receipt = bench.verify({"src/lib.rs": source % 2 + test})
    assert outcome(receipt) == ("verified",), receipt.reason
