import codecs
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from truegreen.errors import UsageError
from truegreen.settings import Settings, mask_secrets
from truegreen.settings.durations import format_duration, parse_duration


def test_each_source_outranks_those_after_it(repo, load, write_user_file, monkeypatch):
    assert load().seed == 0
    write_user_file("seed = 1")
    assert load().seed == 1
    repo.write({"pyproject.toml": "[tool.truegreen]\nseed = 2"})
    assert load().seed == 2
    repo.write({"truegreen.toml": "seed = 3"})
    assert load().seed == 3
    repo.write({"backend/truegreen.toml": "seed = 4"})
    assert (load().seed, load("backend/src").seed) == (3, 4)
    repo.write({".env": "TRUEGREEN_SEED=5"})
    assert load("backend").seed == 5
    monkeypatch.setenv("TRUEGREEN_SEED", "6")
    assert load(seed=None).seed == 6
    assert load(seed=0).seed == 0


def test_tables_are_merged_and_lists_replaced(repo, load, write_user_file):
    write_user_file('flaky = ["a"]\nroles.coder.model = "openai:x"')
    repo.write({"truegreen.toml": 'flaky = ["b"]\n[roles.coder]\ntemperature = 0.5'})
    settings = load()
    assert settings.flaky == ["b"]
    assert (settings.roles["coder"].model, settings.roles["coder"].temperature) == ("openai:x", 0.5)


def test_the_reader_stands_in_for_every_tracked_file(repo, load):
    repo.commit({"truegreen.toml": "min_coverage = 0", ".env": "TRUEGREEN_FLAKY=test_all"})
    base = {"truegreen.toml": b"min_coverage = 0.9"}
    settings = load(read=base.get)
    assert (settings.min_coverage, settings.flaky) == (0.9, [])


@pytest.mark.parametrize(
    ("key", "text", "value"),
    [
        ("pass_env", "A, B,", ["A", "B"]),
        ("flaky", '["t.py::a[1,2]"]', ["t.py::a[1,2]"]),
        ("checks", '{lint = "ruff check"}', {"lint": "ruff check"}),
        ("network", "yes", True),
        ("max_time", " 1h30m ", 5400),
        ("model", "", None),
    ],
)
def test_variables_give_every_type(load, monkeypatch, key, text, value):
    monkeypatch.setenv(f"TRUEGREEN_{key.upper()}", text)
    assert getattr(load(), key) == value


def test_paths_start_where_they_were_written(repo, load, monkeypatch):
    repo.write({"backend/truegreen.toml": 'python = "env/bin/python"'})
    assert load("backend").python == str(repo.root / "backend/env/bin/python")
    monkeypatch.chdir(repo.root)
    assert load(python=Path("other/python")).python == str(repo.root / "other/python")
    assert load(python="python3.12").python == "python3.12"
    assert load(mounts=["~/data"]).mounts == [Path.home() / "data"]


def test_a_flags_path_starts_at_the_project_if_it_is_there(repo, load, monkeypatch):
    repo.write({"env/python": "", "elsewhere/env/python": "", "elsewhere/own/python": ""})
    monkeypatch.chdir(repo.root / "elsewhere")
    assert load(python="env/python").python == str(repo.root / "env/python")
    assert load(python="own/python").python == str(repo.root / "elsewhere/own/python")


SAVED_AS = {
    "bom": lambda text: codecs.BOM_UTF8 + text.encode(),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "utf-16 without a mark": lambda text: text.encode("utf-16-be"),
    "blank lines and trailing spaces": lambda text: ("\n" + text.replace("\n", " \t\n\n")).encode(),
}


@pytest.mark.parametrize("save", SAVED_AS.values(), ids=SAVED_AS)
def test_files_as_people_save_them(repo, load, save):
    repo.write(
        {
            "truegreen.toml": save('test-cmd = "pytest -k café"\n'),
            "pyproject.toml": save('[tool.truegreen]\nmax_time = "10m"\n'),
            ".env": save("export TRUEGREEN_SEED=7\nOPENAI_API_KEY=sk-1 # mine\n"),
        }
    )
    settings = load()
    assert (settings.test_cmd, settings.max_time, settings.seed) == ("pytest -k café", 600, 7)
    assert settings.variable("OPENAI_API_KEY") == "sk-1"


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        (
            "truegreen.toml",
            "seed = 1\nmax_atempts = 3",
            r"truegreen.toml, line 2: .*\nDid you mean `max_attempts`",
        ),
        (
            "truegreen.toml",
            "[roles.codr]\ntemperature = 1",
            r"line 1: .*`roles.codr`.*\nDid you mean `coder`",
        ),
        ("truegreen.toml", "[roles.coder]\ntemprature = 1", r"Did you mean `temperature`"),
        ("truegreen.toml", "[tool.truegren]\nseed = 1", r"line 1: .*`tool`"),
        ("truegreen.toml", "[[projects]]\nlanguage = 'go'", r"`projects.0.dir` is missing"),
        ("truegreen.toml", "#\nrigor = 'hard'", r"line 2: `rigor` cannot be 'hard'.*'quick', 'standard' or"),
        ("truegreen.toml", "max_time = '1 fortnight'", r"line 1: .*such as 90, 45s or 1h30m"),
        ("truegreen.toml", "max_cost = nan", r"line 1: `max_cost` cannot be nan"),
        ("truegreen.toml", "max_steps = true", r"cannot be true or false"),
        ("truegreen.toml", "max_steps = 1\nmax-steps = 2", r"line 2: `max_steps` is set twice"),
        (
            "truegreen.toml",
            "seed = 1\nrigor = “quick”\n",
            r"line 2: this is not valid TOML.*\n.*left double quotation mark",
        ),
        ("truegreen.toml", "seed\xa0= 1", r"line 1: .*\n.*no-break space"),
        ("truegreen.toml", "seed = 1\nflaky = [\n\n", r"line 2: this is not valid TOML"),
        ("truegreen.toml", 'python = "a\\u0000/b"', r"line 1: `python` holds a NUL"),
        ("truegreen.toml", b"seed = 1\n# caf\xe9", r"line 2: the text is not valid utf-8"),
        ("truegreen.toml", b"#" * (2 << 20), r"larger than 1,048,576 bytes"),
        ("truegreen.toml", "a = " + "[" * 5000, r"nested too deeply"),
        ("pyproject.toml", "[tool.other]\nseed = 1\n[tool.truegreen]\nseed = 'x'", r"pyproject.toml, line 4"),
        (".env", "A=1\n\n\nTRUEGREEN_MODLE=x", r".env, line 4: .*\nDid you mean TRUEGREEN_MODEL"),
        (
            ".env",
            "A=1\nOPENAI_API_KEY: sk-secret",
            r"^.env, line 2: this is not NAME=value.\n(?!.*sk-secret)",
        ),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_a_mistake_is_named_with_its_place(repo, load, name, content, expected):
    repo.write({name: content})
    with pytest.raises(UsageError, match=expected):
        load()


def test_an_empty_value_is_no_value(repo, load):
    repo.write({"truegreen.toml": 'test_cmd = " "\npython = ""'})
    assert (load().test_cmd, load().python) == (None, None)


def test_a_bad_flag_is_named(load):
    with pytest.raises(UsageError, match=r"^--max-cost: .*greater than 0"):
        load(max_cost="-1")


def test_what_belongs_to_other_tools_is_left_alone(repo, load, monkeypatch):
    repo.commit({"pyproject.toml": "not [ toml", "app/.env": b"\x00GITCRYPT\xff\xfe"})
    repo.write({".env/bin/python": "", "app/web/.env": "source other.sh\nTRUEGREEN_SEED=2"})
    monkeypatch.setenv("TRUEGREEN_CHECKOUT_FOLDER", "/somewhere")
    assert load("app/web").seed == 2


@pytest.mark.parametrize(
    ("text", "seconds"), [("90", 90), ("1.5", 1.5), ("1h30m", 5400), ("1H 30 min", 5400), ("250ms", 0.25)]
)
def test_durations(text, seconds):
    assert parse_duration(text) == seconds


@pytest.mark.parametrize("text", ["", "h", "1h30", "-5s", "1:30", "1,5h", "inf"])
def test_an_ambiguous_duration_is_refused(text):
    with pytest.raises(ValueError, match="length of time"):
        parse_duration(text)


@given(st.integers(0, 10**7))
def test_a_printed_duration_reads_back(seconds):
    assert parse_duration(format_duration(seconds)) == seconds


def test_secrets_are_masked_and_ordinary_words_are_not():
    environment = {
        "OPENAI_API_KEY": "sk-abc12345",
        "OTHER_TOKEN": "sk-abc12345-longer",
        "DATABASE_URL": "postgres://app:s3cr3t-pw@db/app",
        "DB_PASSWORD": "postgres",
        "SSH_AUTH_SOCK": "/tmp/ssh-1/agent.2",
        "KEYBOARD": "dvorak-2000",
    }
    masked = mask_secrets(" ".join(environment.values()), Settings(environment=environment))
    assert masked == (
        "[masked OPENAI_API_KEY] [masked OTHER_TOKEN] postgres://app:[masked DATABASE_URL]@db/app "
        "postgres /tmp/ssh-1/agent.2 dvorak-2000"
    )


def test_keys_are_never_dumped(load, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-abc12345")
    settings = load()
    assert settings.variable("OPENAI_API_KEY") == "sk-abc12345"
    assert "sk-abc" not in settings.model_dump_json() + repr(settings)
