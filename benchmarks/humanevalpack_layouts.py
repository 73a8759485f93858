"""A HumanEvalPack task as a small project in each language, which needs no configuration and no download."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass

from benchmarks.humaneval import Record

# The tests use two functions of testify, which would have to be downloaded.
GO_ASSERT = """package assert

import (
	"reflect"
	"testing"
)

type Assertions struct{ t *testing.T }

func New(t *testing.T) *Assertions { return &Assertions{t} }

func (a *Assertions) Equal(want, got interface{}, _ ...interface{}) {
	a.t.Helper()
	if !reflect.DeepEqual(want, got) {
		a.t.Errorf("got %#v, want %#v", got, want)
	}
}
"""
GO_PACKAGES = "bytes crypto/md5 fmt math math/rand regexp sort strconv strings testing time"


@dataclass(frozen=True)
class Layout:
    data: str  # the name of its file
    files: Callable[[Record, str], dict[str, str]]  # from a task and a program, which may be empty
    tests: str
    command: str  # the toolchain's own, whose exit code is the second opinion
    opening: str = "declaration"  # the field that holds all of a program but its last function's body


def _python(task: Record, program: str) -> dict[str, str]:
    tests = re.sub(r"^check\(\w+\)\s*$", "", task["test"], flags=re.MULTILINE).strip()
    call = f"def test_solution():\n    check({task['entry_point']})\n"
    return {
        "pytest.ini": "[pytest]\npythonpath = .\n",
        "solution.py": program,
        "test_solution.py": f"from solution import *\n\n{tests}\n\n\n{call}",
    }


def _javascript(task: Record, program: str) -> dict[str, str]:
    """`console.assert` only prints, so it becomes an assertion."""
    declared = r"^(?:const|let|var|function) +(\w+)"
    names = ", ".join(re.findall(declared, task["declaration"], re.MULTILINE))
    tests = task["test"].replace("console.assert", "assert.ok")
    return {
        "package.json": '{"scripts": {"test": "node --test"}}\n',
        "solution.js": program and f"{program}\nmodule.exports = {{ {names} }}\n",
        "solution.test.js": (
            "const assert = require('node:assert')\nconst { test } = require('node:test')\n"
            f"const {{ {names} }} = require('./solution')\n\ntest('solution', () => {{\n{tests}\n}})\n"
        ),
    }


def _go_file(code: str, *imports: str) -> str:
    code = re.sub(r"^(package \w+|import \([^)]*\)|import \".*\")", "", code, flags=re.MULTILINE)
    bare = re.sub(r"//.*", "", code)
    used = [path for path in GO_PACKAGES.split() if re.search(rf"\b{path.rpartition('/')[2]}\.[A-Z]", bare)]
    return "package task\n\n" + "".join(f'import "{path}"\n' for path in [*used, *imports]) + code


def _go(task: Record, program: str) -> dict[str, str]:
    return {
        "go.mod": "module example.com/task\n\ngo 1.19\n",
        "tests/assert/assert.go": GO_ASSERT,
        "solution.go": _go_file(program),
        "solution_test.go": _go_file(task["test"], "example.com/task/tests/assert"),
    }


def _rust(task: Record, program: str) -> dict[str, str]:
    """Every declaration imports three crates. The few tasks that use them do not build, and are left out."""
    program = re.sub(r"^use (rand|regex|md5)\b.*\n", "", program, flags=re.MULTILINE)
    return {
        "Cargo.toml": '[package]\nname = "task"\nversion = "0.1.0"\nedition = "2021"\n',
        "src/lib.rs": f"{program}\n{task['test']}",
    }


LAYOUTS = {
    "python": Layout("python", _python, "test_solution.py", "python -m pytest -q"),
    "javascript": Layout("js", _javascript, "solution.test.js", "node --test"),
    "go": Layout("go", _go, "solution_test.go", "go test ./...", opening="prompt"),
    "rust": Layout("rust", _rust, "src/lib.rs", "cargo test"),
}
