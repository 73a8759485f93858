import pytest

from truegreen.languages.javascript.grammar import JavaScriptGrammar
from truegreen.languages.syntax.structure import same_code


@pytest.mark.parametrize(
    ("gap", "same"), [("  ", True), ("\n", False), ("\r\n", False), ("\r", False), ("\u2028", False)]
)
def test_a_line_break_after_return_is_a_change_of_code(gap, same):
    before, after = (f"function f() {{ return{space}1 }}".encode() for space in (" ", gap))
    assert same_code(JavaScriptGrammar(), "a.js", before, after) is same
