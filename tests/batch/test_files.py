"""Batch files as people save them."""

import json

import pytest

from truegreen.errors import UsageError
from truegreen.integrations.batch import records
from truegreen.integrations.batch.tasks import Defaults, read_tasks

RECORDS = [
    {"id": "a", "repo": "one", "task": "Accept “é”\u2028too", "max_cost": 1, "tests": "tests/test_a.py"},
    {"id": 2, "repo": "one", "head": "fix", "second": ["other"], "task": None},
    {"repo": "one"},
]
LINES = [json.dumps(record, ensure_ascii=False) for record in RECORDS]
PLAIN = "\n".join(LINES) + "\n"
SWE_BENCH = {
    "instance_id": "acme__tool-7",
    "repo": "acme/tool",
    "base_commit": "abc123",
    "problem_statement": "It breaks.",
    "patch": "the answer",
    "test_patch": "the answer",
    "hints_text": "the answer",
    "FAIL_TO_PASS": '["the answer"]',
}


@pytest.fixture
def read(tmp_path):
    (tmp_path / "one").mkdir()

    def tasks(content, flags=None, **defaults):
        path = tmp_path / "tasks.jsonl"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_tasks(path, Defaults(tmp_path, flags or {}, **defaults))

    return tasks


def test_a_line_overrides_the_flags_and_its_paths_start_at_the_file(read, tmp_path):
    run, verify, unnamed = read(PLAIN, {"max_cost": "2", "rigor": "quick", "model": None})
    assert (run.command, run.repo, run.tests) == ("run", str(tmp_path / "one"), ("tests/test_a.py",))
    assert run.settings == {"max_cost": 1, "rigor": "quick"}
    assert (verify.id, verify.command, verify.second, verify.task) == ("2", "verify", ("other",), None)
    assert read(LINES[2])[0].id == unnamed.id


@pytest.mark.parametrize(
    "content",
    [
        PLAIN.encode("utf-8-sig"),
        PLAIN.replace("\n", "\r\n").encode("utf-16"),
        PLAIN.encode("utf-16-le"),
        PLAIN.replace("\n", "\r"),
        PLAIN.rstrip(),
        "\n\n" + PLAIN.replace("\n", " \t\xa0\n\n  "),
        "# nightly\n" + PLAIN.replace("\n", "  // a note\n"),
        "".join(f"\ufeff{line}\n" for line in LINES),
        json.dumps(RECORDS, indent=2),
        "\n".join(json.dumps(record, indent=2) for record in RECORDS),
        PLAIN.replace("max_cost", "Max-Cost "),
    ],
    ids=range(11),
)
def test_every_way_to_save_it_gives_the_same_tasks(read, content):
    assert read(content) == read(PLAIN)


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ('{"id": "b", "task": "cut', "not valid JSON"),
        ("{'id': 'b'}", "column 2"),
        ('"text"', "not a JSON object"),
        ("[" * 100_000, "recursion"),
        ('{"id": "b", "id": "c"}', "`id` is given twice"),
        ('{"id": "a"}', "line 1 has the same id"),
        ('{"tsak": "x"}', "Did you mean `task`?"),
        ('{"max_cots": 1}', "Did you mean `max_cost`?"),
        ('{"max_cost": NaN}', "`max_cost` cannot be"),
        ('{"task": " "}', "the request is empty"),
        ('{"task": null}', "the request is empty"),
        ('{"max_cost": 1}', "the request is empty"),
        ('{"task": "x", "head": "main"}', "`run` takes no `head`"),
        ('{"command": "heal"}', "'run' or 'verify'"),
        ('{"repo": "gone"}', "gone is not a folder"),
        ('{"repo": "a\\u0000b"}', "is not a folder"),
        ('{"model": "replay:gone.jsonl"}', "there is no file"),
        ('{"sandbox": "none"}', "--trust"),
        ('{"setup": "make"}', "--trust"),
        ('{"base_url": "http://127.0.0.1:1"}', "--trust"),
        ('{"instance_id": "x", "repo": "a/b"}', "no `base_commit`"),
        (json.dumps(SWE_BENCH), "git clone https://github.com/acme/tool"),
        (json.dumps(SWE_BENCH | {"repo": "../one"}), "OWNER/NAME"),
    ],
    ids=lambda value: value[:24],
)
def test_a_bad_line_is_named_with_its_cause(read, line, said):
    with pytest.raises(UsageError) as raised:
        read(f"{LINES[0]}\r\n\r\n{line}\r\n")
    assert "tasks.jsonl, line 3: " in str(raised.value) and said in str(raised.value)


@pytest.mark.parametrize(
    ("content", "said"),
    [("\n# nothing\n", "holds no tasks"), (f"[{LINES[0]},", "closing `]`"), (b'{"id": "\xe9"}', "UTF-8")],
)
def test_a_bad_file_is_named(read, content, said):
    with pytest.raises(UsageError, match=said):
        read(content)


def test_a_file_over_the_limit_is_refused(read, monkeypatch):
    monkeypatch.setattr(records, "MAX_FILE_BYTES", 50)
    with pytest.raises(UsageError, match="larger than 50 bytes"):
        read(PLAIN)


def test_a_trusted_file_may_set_anything(read):
    assert read('{"setup": "make"}', trusted=True)[0].settings == {"setup": "make"}


@pytest.mark.parametrize("folder", ["acme/tool", "acme__tool"])
def test_a_swe_bench_record_gives_its_request_and_none_of_its_answer(read, tmp_path, folder):
    (tmp_path / folder / ".git").mkdir(parents=True)
    (task,) = read(json.dumps(SWE_BENCH), clones=tmp_path)
    assert (task.id, task.task, task.base) == ("acme__tool-7", "It breaks.", "abc123")
    assert task.repo == str(tmp_path / folder) and "the answer" not in repr(task)
