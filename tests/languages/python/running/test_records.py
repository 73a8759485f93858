"""Whatever comes down the line, the host neither breaks nor calls a test green that did not pass."""

import json
import os
import time
from types import SimpleNamespace

from hypothesis import given, settings
from hypothesis import strategies as st

from truegreen.languages.python.connection import Connection
from truegreen.languages.python.failures import Explainer
from truegreen.languages.python.outcome import run_of
from truegreen.languages.python.records import parse_record
from truegreen.languages.python.transcript import Transcript
from truegreen.languages.results import Outcome, TestRequest

TESTS = st.sampled_from(["test_a.py::test_a", "test_a.py::test_b[\n]", "é.py::test_c"])
PATHS = st.sampled_from(["test_a.py", "", "/etc/passwd", "../up.py", "gone.py"])
NUMBERS = st.integers(-2, 10**12)
ERRORS = st.fixed_dictionaries(
    {
        "kind": st.sampled_from(["AssertionError", "ModuleNotFoundError", "SyntaxError", ""]),
        "message": st.text(max_size=5),
        "frames": st.lists(
            st.tuples(PATHS, NUMBERS, st.sampled_from(["", "f"]), NUMBERS, NUMBERS), max_size=2
        ),
        "module": st.sampled_from([None, "(", "a.b"]),
    }
)
RECORDS = st.one_of(
    st.fixed_dictionaries({"record": st.just("start"), "test": TESTS}),
    st.fixed_dictionaries(
        {"record": st.just("result"), "test": TESTS, "outcome": st.sampled_from(Outcome)},
        optional={"error": ERRORS, "seconds": st.floats()},
    ),
    st.fixed_dictionaries({"record": st.just("collected"), "tests": st.lists(TESTS)}),
    st.fixed_dictionaries({"record": st.just("load_error"), "path": PATHS, "error": ERRORS}),
    st.fixed_dictionaries({"record": st.just("aborted"), "error": ERRORS}),
    st.fixed_dictionaries({"record": st.sampled_from(["result", "done", "other", 1]), "test": st.none()}),
).map(lambda record: json.dumps(record).encode())
LINES = st.lists(RECORDS | RECORDS.map(lambda line: line[:-1]) | st.binary(max_size=8), max_size=10)


@settings(max_examples=150)
@given(LINES)
def test_green_needs_a_start_and_a_pass_and_no_worse_word(bench, lines):
    tree = bench.tree({"test_a.py": "def test_a(): pass"})
    records = [record for line in lines if (record := parse_record(line))]
    transcript = Transcript()
    for record in records:
        transcript.add_record(record)
    run = run_of(
        tree, TestRequest(), transcript, Explainer(bench.python._sandbox_config, bench.python.kind, tree)
    )
    for test in run.green:
        own = [record for record in records if getattr(record, "test", None) == test]
        outcomes = [record.outcome for record in own if record.record == "result"]
        assert len(own) > len(outcomes) > 0
        assert all(outcome.green for outcome in outcomes)
    assert set(run.red) <= run.failures.keys()
    assert run.model_validate_json(run.model_dump_json()) == run


@settings(max_examples=50)
@given(LINES, st.integers(1, 200))
def test_records_are_the_same_however_the_bytes_arrive(lines, size):
    data = b"".join(line + b"\n" for line in lines)
    reading, writing = os.pipe()
    with open(reading, "rb") as stdout, open(writing, "wb", buffering=0) as sandbox:
        connection, heard = Connection(SimpleNamespace(stdout=stdout)), []
        for start in range(0, len(data), size):
            sandbox.write(data[start : start + size])
            heard += iter(lambda: connection.receive(time.monotonic()), None)
    assert heard == [record for line in data.split(b"\n") if (record := parse_record(line))]
