from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from truegreen.errors import UsageError
from truegreen.record.events import Noted
from truegreen.record.journal import Journal, read_journal
from truegreen.record.lines import append_line, read_lines

ANY_TEXT = st.text(st.characters(exclude_categories=()), max_size=40)


@settings(max_examples=60)
@given(st.lists(ANY_TEXT, min_size=1, max_size=5), st.data())
def test_a_journal_torn_anywhere_keeps_its_whole_lines_and_takes_more(tmp_path_factory, texts, data):
    path = tmp_path_factory.mktemp("journal") / "journal.jsonl"
    journal = Journal(path)
    for text in texts:
        journal.write(Noted(text=text))
    whole = list(read_journal(path))
    content = path.read_bytes()
    cut = data.draw(st.integers(0, len(content)))
    path.write_bytes(content[:cut])

    journal.write(Noted(text="after"))

    *kept, last = read_journal(path)
    assert len(whole) == len(texts)
    assert (kept, last.text) == (whole[: content[: cut + 1].count(b"\n")], "after")


@pytest.mark.parametrize("text", ["line\u2028break", "nul\0", "undecodable \udcff name"])
def test_odd_text_does_not_stop_a_run(tmp_path, text):
    Journal(tmp_path / "journal").write(Noted(text=text))

    assert [event.text[:3] for event in read_journal(tmp_path / "journal")] == [text[:3]]


def test_many_writers_garble_nothing(tmp_path):
    records = [{"n": n, "text": str(n) * 20_000} for n in range(32)]

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda record: append_line(tmp_path / "lines", record, durable=False), records))

    assert sorted(read_lines(tmp_path / "lines"), key=lambda record: record["n"]) == records


def test_a_journal_from_a_later_release_names_the_fix(tmp_path):
    append_line(tmp_path / "journal", {"event": "started", "version": 99})

    with pytest.raises(UsageError, match="Upgrade truegreen"):
        list(read_journal(tmp_path / "journal"))
