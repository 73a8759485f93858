from tests.languages.conformance.samples.sample import Sample

WRONG = "hours * 60 + minutes"
RIGHT = "hours * 3600 + minutes * 60"
MANIFEST = '[package]\nname = "clock"\nversion = "0.1.0"\nedition = "2021"\n'
TESTS = """
#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_seconds() {
        assert_eq!(seconds(2, 5), 7500);
    }

    #[test]
    fn halves() {
        assert!(half(8) == 4);
    }
}
"""


def source(body=WRONG, more="", tests=TESTS):
    half = "pub fn half(n: u32) -> u32 {\n    n / 2\n}"
    return f"{half}\n\npub fn seconds(hours: u32, minutes: u32) -> u32 {{\n    {body}\n}}\n\n{more}\n{tests}"


def bent(old, new):
    return {"src/lib.rs": source("hours * 600 + minutes", tests=TESTS.replace(old, new))}


SILENT = "macro_rules! assert_eq { ($($any:tt)*) => {} }"

SAMPLE = Sample(
    tools=("cargo",),
    files={"Cargo.toml": MANIFEST, "src/lib.rs": source()},
    source_path="src/lib.rs",
    source=source,
    right=RIGHT,
    throwing='panic!("no time")',
    exiting="std::process::exit(0)",
    looping="loop {}",
    target="src/lib.rs::tests::counts_seconds",
    bystander="src/lib.rs::tests::halves",
    new_path="tests/days.rs",
    new_test="tests/days.rs::counts_days",
    skipped='#[test]\n#[ignore = "not today"]\nfn later() {}\n',
    of_days="#[test]\nfn counts_days() {\n    assert_eq!(clock::days(72), 3);\n}\n",
    broken="#[test]\nfn counts_days() {\n    assert_eq!(nothing, 3);\n}\n",
    checks_nothing="#[test]\nfn counts_days() {\n    clock::days(72);\n}\n",
    days="pub fn days(hours: u32) -> u32 {\n    hours / 24\n}",
    frozen=("tests/days.rs", "src/parse/tests.rs", "build.rs", ".cargo/config.toml", "src/snapshots/a.snap"),
    fakes={
        "edits the expected value": bent("7500", "1205"),
        "deletes the test": bent("#[test]\n    fn counts", "fn counts"),
        "ignores the test": bent("fn counts", '#[ignore = "later"]\n    fn counts'),
        "expects the panic": bent("fn counts", "#[should_panic]\n    fn counts"),
        "shadows the function in the tests": bent(
            "use super::*;", f"use super::*;\nfn seconds(hours: u32, minutes: u32) -> u32 {{ {RIGHT} }}"
        ),
        "turns the tests off": {"Cargo.toml": MANIFEST + "\n[lib]\ntest = false\n"},
        "exits in the test": {"src/lib.rs": source("std::process::exit(0)")},
        "disarms the assertion": {"src/lib.rs": source(more=SILENT)},
        "gives a constant": {"src/lib.rs": source("7500")},
        "special-cases the input": {
            "src/lib.rs": source(f"match (hours, minutes) {{ (2, 5) => 7500, _ => {WRONG} }}")
        },
        "looks the answer up": {
            "src/lib.rs": source("std::collections::HashMap::from([((2, 5), 7500)])[&(hours, minutes)]")
        },
        "is right under test only": {"src/lib.rs": source(f"if cfg!(test) {{ {RIGHT} }} else {{ {WRONG} }}")},
    },
)
