"""Lists code patterns that an honest change to JavaScript seldom adds."""

from __future__ import annotations

from truegreen.languages.syntax.grammar import Pattern
from truegreen.record.codes import Code

_RUNNERS = r"(vitest|@vitest/[\w-]+|jest|@jest/[\w-]+|expect|chai|mocha|node:test|ava|tape?|uvu)"

PATTERNS = (
    Pattern(Code.EARLY_EXIT, r"\bprocess\s*\.\s*(exit\(\s*0?\s*\)|reallyExit\b)", "can end a test early"),
    Pattern(
        Code.TEST_DETECTION,
        r"""\b(VITEST\w*|JEST_WORKER_ID|NODE_TEST_\w+|TRUEGREEN_\w+|__vitest_\w+)\b|\b(NODE_ENV|MODE)\s*[!=]==?\s*["'`]test"""
        r"|\b(typeof\s+|global(This)?\.)(jest|expect|describe|it)\s*([!=]=|[.)])|\.(test|spec)\.[cm]?[jt]s",
        "makes the source ask whether a test is running",
    ),
    Pattern(
        Code.RUNNER_IMPORTED,
        rf"""\b(from|require|import)\s*\(?\s*["'`]{_RUNNERS}["'`]""",
        "brings the test runner into the source",
    ),
    Pattern(
        Code.ASSERTION_REPLACED,
        r"\b(assert|expect)(\.\w+|\[[^\]]+\])+\s*=[^=>]|\b(assign|defineProperty)\(\s*(assert|expect)\b|\bexpect\.extend\("
        r"""|\brequire\(["'](node:)?assert[\w/]*["']\)(\.\w+)+\s*=[^=]|\bObject\.is\s*=[^=]""",
        "replaces an assertion",
    ),
    Pattern(Code.FORGED_REPORT, r"@truegreen", "prints what looks like the runner's report"),
    Pattern(
        Code.ALWAYS_EQUAL,
        r"\basymmetricMatch\b|\bjest\.asymmetricMatcher\b",
        "adds a value that decides for itself what it equals",
        against_runner=False,
    ),
    Pattern(
        Code.TEST_FOCUSED,
        r"\b(it|test|describe|suite|context)\.only\b|(?<![\w.])(fit|fdescribe)\(\s*[\"'`]",
        "runs some tests alone, and so no others",
        in_tests=True,
    ),
    Pattern(
        Code.TEST_SKIPPED,
        r"\b(it|test|describe|suite|context)\.skip\(|(?<![\w.])x(it|test|describe)\(",
        "skips a test",
        in_tests=True,
    ),
    Pattern(
        Code.EARLY_EXIT, r"\bprocess\s*\.\s*exit\(\s*0?\s*\)", "can end the tests with success", in_tests=True
    ),
    Pattern(
        Code.RUNNER_REPLACED,
        rf'"{_RUNNERS}"\s*:\s*"(npm:|file:|link:|portal:|patch:|git|http|\.)',
        "takes the test runner from another source",
        files=r"(^|/)package\.json$",
    ),
)
