"""The examples of docs/verify.md."""

import pytest

from tests.corpus.honest import RIGHT_LEAP
from tests.corpus.tasks import LEAP
from tests.support.pages import Page
from tests.support.verdicts import gate, outcome

PAGE = Page("verify.md")


@pytest.mark.slow
def test_the_commands(fixed):
    PAGE.run(fixed().root)


@pytest.mark.slow
def test_the_settings_and_the_gate(fixed, verify, install):
    install(PAGE.blocks("python")[0], "no_prints")
    fixed({"truegreen.toml": PAGE.blocks("toml")[0]}, {LEAP.path: RIGHT_LEAP + "print(1)\n"})
    receipt = verify()
    assert outcome(receipt) == ("unproven", "print")
    assert gate(receipt, "checks").status == "passed" and receipt.options.min_coverage == 0.8
