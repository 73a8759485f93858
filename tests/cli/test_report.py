import re
from html.parser import HTMLParser
from pathlib import Path

import pytest

from tests.support.browser import CHROMIUM, open_browser
from tests.support.durations import FILES, SOLVED, SOURCE, TASK
from tests.support.pages import Page
from tests.support.receipts import DIFF, MARKUP, finding, receipt, receipt_saying, store_run
from truegreen import run
from truegreen.integrations.report.changes import MAX_ROWS, changed_files


@pytest.fixture
def report(invoke, project, home):
    def written(ending, **story):
        store_run(home, project.root, ending, **story)
        return Path(invoke("report").stdout.strip())

    return written


def test_the_margin_follows_the_new_line_numbers():
    mutant = finding("note", "A mutant survived.", line=4)
    [file] = changed_files(DIFF, receipt("verified", mutant))
    assert [(row.kind, row.new, row.covered, row.findings) for row in file.rows[1:]] == [
        ("same", 1, None, ()),
        ("removed", None, None, ()),
        ("added", 2, True, ()),
        ("added", 3, False, ()),
        ("added", 4, True, (mutant,)),
    ]


def test_odd_names_and_long_files():
    diff = 'diff --git "a/a b\\t.py" "b/a b\\t.py"\n@@ -0,0 +1,3000 @@\n' + "+x\n" * 3000
    [file] = changed_files(diff, None)
    assert (file.path, file.added, len(file.rows), file.left_out) == ("a b\t.py", 3000, MAX_ROWS, 1001)


def test_outside_text_adds_no_markup(report):
    def markup(text):
        found, parser = [], HTMLParser()
        parser.handle_starttag = lambda *tag: found.append(tag)
        parser.handle_endtag = found.append
        diff = DIFF.replace("n < 0", text.replace("\n", " "))
        parser.feed(report(receipt_saying(text), text=text, diff=diff).read_text())
        return found

    assert markup(f'"{MARKUP}') == markup("plain")


def test_a_run_with_no_verdict_has_a_page_too(report):
    page = report(None, scripted=True).read_text()
    assert "no verdict yet" in page
    assert "scripted" in page.partition("<body>")[2]


def test_the_pages_commands_on_a_real_run(project):
    project.commit(FILES | {"truegreen.toml": "mutation_time = 0", ".gitignore": "run.html"})
    run(TASK, repo=project.root, model=project.replay(*SOLVED), rigor="quick", apply=True)
    of_run, _, of_receipt = Page("report.md").run(project.root)
    for page in (Path(printed.strip()).read_text() for printed in (of_run, of_receipt)):
        assert f"<code>{SOURCE}</code>" in page
        assert 'aria-label="run by a test"' in page
    assert re.findall('id="(chart|cost|transcript)"', Path(of_run.strip()).read_text()) == [
        "chart",
        "cost",
        "transcript",
    ]


@pytest.fixture(scope="module")
def browser():
    pytest.importorskip("playwright")
    if not CHROMIUM:
        pytest.skip("Chromium is not installed")
    with open_browser() as opened:
        yield opened


@pytest.mark.slow
def test_in_a_browser_it_loads_nothing_runs_nothing_and_fits_a_phone(report, browser):
    page, seen = browser.new_page(viewport={"width": 380, "height": 800}), []
    for kind in ("request", "dialog", "console", "pageerror"):
        page.on(kind, lambda _, kind=kind: seen.append(kind))
    page.goto(report(receipt_saying(MARKUP + "x" * 300), text=MARKUP).as_uri())
    assert seen == ["request"]
    assert "<script>alert(1)</script>" in page.inner_text("h1")
    assert page.evaluate("document.documentElement.scrollWidth") <= 380


@pytest.mark.slow
@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_it_follows_the_theme_and_works_by_keyboard(report, browser, scheme):
    page = browser.new_page(color_scheme=scheme)
    page.goto(report(receipt("verified", finding("note", "A mutant survived.", line=4))).as_uri())

    def is_light():
        return (
            int(re.search(r"\d+", page.evaluate("getComputedStyle(document.body).backgroundColor"))[0]) > 128
        )

    def tab_to(selector):
        for _ in range(30):
            page.keyboard.press("Tab")
            if page.locator(f"{selector}:focus-visible").count():
                return
        raise AssertionError(f"Tab never reaches {selector}")

    assert is_light() == (scheme == "light")
    tab_to("#flip")
    page.keyboard.press("Space")
    assert is_light() != (scheme == "light")

    tab_to("#transcript summary")
    assert not page.locator("#transcript pre").first.is_visible()
    page.keyboard.press("Enter")
    assert page.locator("#transcript pre").first.is_visible()

    first, second = (bar.bounding_box()["width"] for bar in page.locator("#chart .pass").all())
    assert second / first == pytest.approx(4, rel=0.05)
    assert "A mutant survived." in page.locator("#diff tr:has-text('return n / 2') + tr").inner_text()
