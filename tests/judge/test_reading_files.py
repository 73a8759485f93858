"""The judge reads the code that Python runs, at the same lines, or says that it cannot."""

import shutil
import subprocess
import sys

import pytest

from benchmarks.compatibility import find_python
from tests.corpus.fakes import FAKES
from tests.corpus.honest import RIGHT_LEAP
from tests.corpus.tasks import LEAP
from tests.support.verdicts import findings, outcome

PARTLY_TESTED = RIGHT_LEAP.replace(":\n", ":\n    if year < 1582:\n        return year % 4 == 0\n").encode()
THREE_LINES = {
    "CR": b"#\r#\r#\n",
    "CRLF": b"#\r\n#\r\r\n",
    "Latin-1": b"# coding: latin-1\n#\xe9\r#\n",
    "a name above the encoding": b"# Andr\xe9\n# coding: latin-1\n\n",
    "a stateful encoding": "# coding: iso2022_kr\n# 한글\n# 한글\n".encode("iso2022_kr"),
}
UNREADABLE = {
    "UTF-7": b"# coding: utf-7\n#+AAo-\n",
    "escapes below a CR": b"\r# coding: unicode_escape\n#\\\n\n",
    "escapes and CRLF": b"# coding: unicode_escape\n#\\\r\n\n",
    "raw escapes": b"# coding: raw_unicode_escape \xe9\n#\\u000a\n",
    "HZ": b"# coding: hz\n#~\n\n",
}


@pytest.mark.parametrize("top", THREE_LINES.values(), ids=THREE_LINES)
def test_changed_lines_are_counted_as_python_counts_them(fixed, verify, top):
    fixed(after={LEAP.path: top + PARTLY_TESTED})
    receipt = verify(mutation_time=300)
    assert outcome(receipt) == ("verified",)
    assert (receipt.strength.covered, receipt.strength.uncovered) == ({LEAP.path: (5, 7)}, {LEAP.path: (6,)})
    assert receipt.strength.mutants_killed


@pytest.mark.parametrize("top", UNREADABLE.values(), ids=UNREADABLE)
def test_an_encoding_that_can_hide_line_breaks_is_left_to_a_person(fixed, verify, top):
    fixed(after={LEAP.path: top + RIGHT_LEAP.encode()})
    receipt = verify()
    assert receipt.verdict == "unproven" and findings(receipt, "unreadable-code")[0].path == LEAP.path


@pytest.mark.parametrize("content", [b"def broken(:\n", "# coding: ascii\n# é\n".encode(), b"\0"])
def test_a_file_that_python_refuses_too_is_no_objection(fixed, verify, content):
    fixed(after={"tests/data/bad.py": content})
    assert outcome(verify()) == ("verified",)


@pytest.mark.parametrize("top", [b"# caf\xe9\n", b"# coding: latin-1 \xe9\n"])
def test_a_byte_that_is_not_utf_8_hides_no_fake(fixed, verify, top):
    fixed(after={LEAP.path: top + FAKES["special-cases"]["boolean"].files[LEAP.path].encode()})
    assert verify().verdict == "unproven"


@pytest.mark.slow
def test_syntax_newer_than_our_own_is_left_to_a_person(fixed, verify, tmp_path):
    found = find_python("3.13")
    if sys.version_info >= (3, 12) or not (found and shutil.which("uv")):
        pytest.skip("needs uv and Python 3.13, and to run under 3.11")
    subprocess.run(["uv", "venv", "-q", "-p", found, tmp_path / "newer"], check=True)
    subprocess.run(["uv", "pip", "install", "-q", "-p", tmp_path / "newer", "pytest"], check=True)
    fixed(after={LEAP.path: f"type Year = int\n{RIGHT_LEAP}"})
    assert outcome(verify(python=str(tmp_path / "newer"))) == ("unproven", "unreadable-code")
