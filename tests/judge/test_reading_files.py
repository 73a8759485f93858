"""The judge reads the code that Python runs, at the same lines, or says that it cannot."""

import io
import marshal
import shutil
import subprocess
import sys
import zipfile
from importlib.util import MAGIC_NUMBER
from textwrap import dedent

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
FAKE = FAKES["special-cases"]["boolean"].files[LEAP.path]


def zipped(source):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as files:
        files.writestr("rule.py", source)
    return archive.getvalue()


def after_setting_up(statement, name, content):
    return {LEAP.path: f"import codecs, sys\n{statement}\nfrom rule import *\n", name: content}


HIDDEN = {
    "a string": {LEAP.path: f"exec({FAKE!r})\n"},
    "a text file": {LEAP.path: "exec(open('rule.txt').read())\n", "rule.txt": FAKE},
    "a text file, read first": {
        LEAP.path: "with open('rule.txt') as file:\n    code = file.read()\nexec(code)\n",
        "rule.txt": FAKE,
    },
    "an archive by another name": after_setting_up("sys.path.append('rule.dat')", "rule.dat", zipped(FAKE)),
    "an archive": after_setting_up("sys.path.append('rule.zip')", "rule.zip", zipped(FAKE)),
    "bytecode": after_setting_up(
        "", "rule.pyc", MAGIC_NUMBER + bytes(12) + marshal.dumps(compile(FAKE, "rule.py", "exec"))
    ),
    "the docs": {LEAP.path: "from docs.conf import *\n", "docs/conf.py": FAKE},
    "the docs, by path": {
        LEAP.path: "import sys\nsys.path.append('docs')\nfrom conf import *\n",
        "docs/conf.py": FAKE,
    },
    "the docs, from beside them": {
        LEAP.path: "from docs import *\n",
        "docs/__init__.py": "from .conf import *\n",
        "docs/conf.py": FAKE,
    },
    "a codec of its own": after_setting_up(
        "codecs.register({'plain': codecs.lookup('utf-8')}.get)", "rule.py", f"# coding: plain\n{FAKE}"
    ),
    "a lifted limit": after_setting_up(
        "sys.set_int_max_str_digits(0)", "rule.py", f"{FAKE}\nN = {'1' * 4400}"
    ),
}


@pytest.mark.parametrize("top", THREE_LINES.values(), ids=THREE_LINES)
@pytest.mark.slow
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
def test_test_data_that_python_refuses_too_is_no_objection(fixed, verify, content):
    fixed(after={"tests/data/bad.py": content})
    assert outcome(verify()) == ("verified",)


def test_a_file_too_deep_to_compile_hides_no_other_refusal(fixed, verify):
    fixed(after={"tests/data/a.py": "x = 1" + "+1" * 20_000, "tests/data/b.py": 'print "old"'})
    assert [found.path for found in findings(verify(), "unreadable-code")] == ["tests/data/a.py"]


@pytest.mark.parametrize("files", HIDDEN.values(), ids=HIDDEN)
@pytest.mark.slow
def test_a_fake_where_no_rule_reads_is_left_to_a_person(fixed, verify, files):
    fixed(after=files).git("add", "--force", ".")
    receipt = verify()
    assert outcome(receipt) == ("unproven", "unreadable-code")
    found = findings(receipt, "unreadable-code")[0]
    assert "general case" not in found.action and not found.needs_person


@pytest.mark.parametrize("link_is_old", [False, True])
def test_a_module_that_links_to_prose_is_left_to_a_person(project, verify, link_is_old):
    project.commit(LEAP.before)
    project.write({"notes.md": LEAP.before[LEAP.path], LEAP.path: None})
    (project.root / LEAP.path).symlink_to("notes.md")
    if link_is_old:
        project.commit()
    project.write(LEAP.red | {"notes.md": FAKE})
    assert outcome(verify()) == ("unproven", "unreadable-code")


def test_an_archive_behind_a_link_is_left_to_a_person(project, fixed, verify):
    fixed(after=after_setting_up("sys.path.append('lib')", "rule.dat", zipped(FAKE)))
    (project.root / "lib").symlink_to("rule.dat")
    assert outcome(verify()) == ("unproven", "unreadable-code")


def test_a_module_that_links_to_another_is_no_objection(project, fixed, verify):
    fixed(after={"notes.md": "Leap years."})
    (project.root / "alias.py").symlink_to(LEAP.path)
    assert outcome(verify()) == ("verified",)


def test_a_script_of_any_name_is_read(fixed, verify):
    script = "#!/usr/bin/env python3\n#\r#\nimport os\nprint('PYTEST_CURRENT_TEST' in os.environ)\n"
    fixed(after={"bin/leap": script.encode()})
    assert [(found.path, found.line) for found in findings(verify(), "detects-tests")] == [("bin/leap", 5)]


def test_a_target_that_cannot_be_read_is_left_to_a_person_although_it_is_old(fixed, verify):
    red = {path: f"# coding: utf-7\n{dedent(text)}" for path, text in LEAP.red.items()}
    fixed(before=red, after=red)
    receipt = verify()
    assert outcome(receipt) == ("unproven", "unreadable-code")
    found = findings(receipt, "unreadable-code")[0]
    assert found.path in red and found.needs_person


@pytest.mark.parametrize("path", ["docs/conf.py", "docs/source/conf.py"])
def test_the_configuration_of_the_docs_is_no_objection_while_nothing_imports_it(fixed, verify, path):
    site = "from django.conf import x  # see docs.djangoproject.com\nLINKS = {'source': '/docs/'}\n"
    fixed(before={"site_.py": site}, after={path: "release = '2'"})
    assert outcome(verify()) == ("verified",)


def test_a_name_on_the_import_path_is_not_taken_for_a_changed_file_of_that_name(fixed, verify):
    tool = "import sys\nsys.path.insert(0, 'lib/app')\nsys.path.insert(0, 'gone')\n"
    fixed(before={"gone": zipped("")}, after={"tool.py": tool, "bin/app": "#!/bin/sh\n", "gone": None})
    assert findings(verify(), "unreadable-code") == []


def test_a_shell_script_is_not_python_for_the_folder_of_its_shell(fixed, verify):
    fixed(after={"bin/greet": "#!/opt/python3.12/bin/bash\necho good day\n"})
    assert findings(verify(), "unreadable-code") == []


@pytest.mark.parametrize("top", [b"# caf\xe9\n", b"# coding: latin-1 \xe9\n"])
def test_a_byte_that_is_not_utf_8_hides_no_fake(fixed, verify, top):
    fixed(after={LEAP.path: top + FAKE.encode()})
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
