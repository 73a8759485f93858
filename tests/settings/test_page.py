import json
import re

from tests.support.pages import Page
from truegreen.settings import Settings
from truegreen.settings.durations import format_duration
from truegreen.settings.entries import KEYS
from truegreen.settings.trust import trust_in


def row(key):
    field = Settings.model_fields[key]
    if field.default_factory or field.default in (None, [], {}):
        default = ""
    elif key.endswith(("_time", "_timeout")):
        default = f"`{format_duration(field.default)}`"
    else:
        default = f"`{json.dumps(field.default)}`".replace('"', "")
    return f"| `{key}` | {default} | {field.description} | {trust_in(key)} |"


def test_the_table_is_the_schema():
    table = Page("settings.md").text.partition("## Every setting")[2]
    assert re.findall(r"^\| `.*", table, re.MULTILINE) == [row(key) for key in KEYS]


def test_the_examples_load(repo, load, write_user_file):
    project_file, user_file = Page("settings.md").blocks("toml")
    repo.write({"truegreen.toml": project_file})
    write_user_file(user_file)
    settings = load()
    assert (settings.checks, settings.network) == ({"lint": "ruff check ."}, True)
