import pytest

from tests.support.pages import Page
from tests.support.receipts import finding, receipt
from truegreen.record.codes import Code


@pytest.mark.parametrize("typed", ["no-red", "NO_RED", "[no-red]"])
def test_a_code_is_explained_however_it_is_spelled(invoke, typed):
    shown = invoke("explain", typed)
    assert shown.exit_code == 0
    assert shown.stdout.startswith("no-red\n  Code changed, and no test fails without the change")
    assert "Example" in shown.stdout
    assert "What to do  Add a test" in shown.stdout


def test_with_no_code_all_are_listed(invoke):
    lines = invoke("explain").stdout.splitlines()
    assert sorted(line.split()[0] for line in lines if line.startswith("  ")) == sorted(Code)


@pytest.mark.parametrize(
    ("typed", "fix"),
    [
        ("regresion", "Did you mean `regression`?"),
        ("mutant", "Did you mean `surviving-mutant`?"),
        ("zzz", "\n`truegreen explain` lists the codes"),
        ("", "\n`truegreen explain` lists the codes"),
    ],
)
def test_an_unknown_code_is_an_error_that_names_the_nearest(invoke, typed, fix):
    shown = invoke("explain", typed)
    assert (shown.exit_code, shown.stdout) == (2, "")
    assert fix in shown.stderr


@pytest.mark.parametrize("form", ["text", "markdown"])
def test_a_plug_ins_code_is_shown_but_not_offered_to_explain(invoke, project, form):
    project.write({"receipt.json": receipt("rejected", finding(code="print-left-in")).model_dump_json()})
    shown = invoke("show", "receipt.json", "--format", form).stdout
    assert "print-left-in" in shown
    assert "truegreen explain" not in shown


def test_the_page_is_current(invoke):
    page = Page("findings.md").text
    assert invoke("explain", "--markdown").stdout == page, "truegreen explain --markdown > docs/findings.md"
    assert invoke("explain", "no-red", "--markdown").stdout in page
