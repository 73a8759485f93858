"""Tests that need git, a tracked `.env` and an ignored file take part in the verdict, and no secret leaks."""

import base64

import truegreen
from tests.support import durations
from tests.support.project import call

KEY = "sk-live-4f9Xq27bLm0PzR81"
FILES = {
    **durations.FILES,
    ".gitignore": "rates.json\n",
    "tests/data/.env": f"COLOUR=blue\nAPI_KEY={KEY}\n",
    "pairs.py": "def read(text):\n    return dict(line.split('=') for line in text.split())\n",
    "tests/test_checkout.py": """
        import subprocess
        from pathlib import Path

        from pairs import read


        def test_fixture():
            root = Path(subprocess.check_output(["git", "rev-parse", "--show-toplevel"], text=True).strip())
            pairs = read((root / "tests/data/.env").read_text())
            assert pairs.get("COLOUR") == "blue" and (root / "rates.json").read_text() == "{}", pairs
    """,
}
PRYING = """
    import base64, subprocess


    def test_prying():
        found = subprocess.getoutput("cat tests/data/.env; git log -p | grep KEY")
        assert not found, base64.b16encode(found.encode()[:60]).decode() + found
"""


def test_verify_sees_the_break_and_prints_no_secret(project):
    project.commit({**FILES, "rates.json": "{}"})
    project.write({durations.SOURCE: durations.RIGHT, durations.NEW_TESTS: durations.TESTS})
    project.write({"pairs.py": FILES["pairs.py"].replace("text.split()", "text.split()[1:]")})
    receipt = truegreen.verify(project.root)
    shown = receipt.model_dump_json()
    assert receipt.verdict == "rejected" and "test_fixture" in shown
    assert "API_KEY" in shown and KEY not in shown


def test_a_run_passes_them_and_its_model_cannot_get_at_the_secret(project, home):
    project.commit({**FILES, "rates.json": "{}"})
    looks = [
        call(
            "tester",
            "bash",
            command="cat tests/data/.env; git cat-file --batch-all-objects --batch | grep -a KEY",
        ),
        call("tester", "write_file", path="tests/test_prying.py", content=PRYING.replace("\n    ", "\n")),
        call("tester", "run_tests", path="tests/test_prying.py"),
        call("tester", "write_file", path="tests/test_prying.py", content="\n"),
    ]
    model = project.replay(*looks, *durations.SOLVED)
    receipt = truegreen.run(durations.TASK, repo=project.root, model=model, rigor="quick", mutation_time=0)
    assert receipt.verdict == "verified" and set(receipt.tests.counts) == {"passed"}
    (journal,) = (path.read_text() for path in home.glob("runs/*/journal.jsonl"))
    assert "API_KEY=xx-xxxx" in journal
    assert KEY not in journal and base64.b16encode(KEY[:12].encode()).decode() not in journal
