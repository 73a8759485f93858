import codecs

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from truegreen.workspace import EditError, decode, replace_text, rewrite

ENCODINGS = [
    (b"", "utf-8"),
    (codecs.BOM_UTF8, "utf-8"),
    (b"", "latin-1"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
    (b"", "utf-16-le"),
    (codecs.BOM_UTF32_LE, "utf-32-le"),
]
LONG = "".join(f"value_{number} = {number}\n" for number in range(200))

lines = st.text("ab \té\f", max_size=6)
texts = st.lists(st.tuples(lines, st.sampled_from(["\n", "\r\n"])).map("".join), max_size=6).map("".join)
plain_texts = st.lists(lines, max_size=4).map("\n".join)
quick = settings(max_examples=120)


@pytest.mark.parametrize(("mark", "encoding"), ENCODINGS)
@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_new_lines_take_the_encoding_and_ending_of_the_file(mark, encoding, ending):
    def saved(text):
        return mark + text.replace("\n", ending).encode(encoding)

    before, after = "café\nx = 1\nend\n", "café\nx = 2\ny = 'ü'\nend\n"
    assert decode(saved(before)) == before
    assert replace_text(saved(before), "x = 1\n", "x = 2\ny = 'ü'\n") == saved(after)
    assert rewrite(saved(before), after) == saved(after)


def test_mixed_endings_stay_with_their_lines():
    data = b"a\r\nb\nc\r\nd\n"
    assert replace_text(data, "c", "c\nx") == b"a\r\nb\nc\r\nx\r\nd\n"
    assert replace_text(data, "a\nb\nc\n", "b\ny\nc\n") == b"b\ny\nc\r\nd\n"
    assert rewrite(data, "first\na\nb\nc\nd\nlast\n") == b"first\r\na\r\nb\nc\r\nd\nlast\n"


def test_a_declared_encoding_is_used():
    data = "# coding: koi8-r\nname = 'да'\n".encode("koi8-r")
    assert replace_text(data, "да", "нет") == "# coding: koi8-r\nname = 'нет'\n".encode("koi8-r")


@quick
@given(texts, texts, texts, plain_texts, st.sampled_from(ENCODINGS))
def test_an_edit_leaves_every_other_byte(before, middle, after, new, saved_as):
    mark, encoding = saved_as
    head, tail = mark + f"é {before}".encode(encoding), after.encode(encoding)
    data, old = head + f"<{middle}>".encode(encoding) + tail, f"<{middle}>".replace("\r\n", "\n")
    result = replace_text(data, old, new)
    assert result.startswith(head) and result.endswith(tail)
    assert decode(result) == decode(data).replace(old, new)


@quick
@given(texts, plain_texts, st.sampled_from(ENCODINGS))
def test_what_is_written_is_what_is_read(text, content, saved_as):
    mark, encoding = saved_as
    data = mark + f"é {text}".encode(encoding)
    assert rewrite(data, decode(data)) == data
    assert decode(rewrite(data, content)) == content


@quick
@given(st.binary(max_size=30), st.text(max_size=4), st.text(max_size=4))
def test_any_input_gives_bytes_or_a_refusal(data, old, new):
    try:
        assert replace_text(data, old, new) != data
    except EditError as error:
        assert str(error).strip()


@quick
@given(st.lists(st.integers(0, 3), min_size=1, max_size=5), st.permutations(["\t", "  ", "    "]))
def test_indentation_sent_in_another_style_comes_out_in_the_files(depths, units):
    def indented(unit, word):
        return "".join(f"{unit * depth}{word}{number}\n" for number, depth in enumerate(depths))

    assume(len(set(depths)) > 1)
    theirs, ours = units[:2]
    result = replace_text(indented(theirs, "old").encode(), indented(ours, "old"), indented(ours, "new"))
    assert result == indented(theirs, "new").encode()


@pytest.mark.parametrize(
    ("data", "old", "new", "expected"),
    [
        (
            b"def f():\n\treturn 1\n",
            "    return 1",
            "    if x:\n        y()",
            b"def f():\n\tif x:\n\t\ty()\n",
        ),
        (b"if a:\n    b\n    c\n", "b\nc\n", "b\nif d:\n    c\n", b"if a:\n    b\n    if d:\n        c\n"),
        (b"if a:\n        b\n", "    b", "    b\n    c", b"if a:\n        b\n        c\n"),
        (b"a  \nb\n", "a\nb\n", "a\nc\n", b"a  \nc\n"),
    ],
)
def test_a_unique_match_that_differs_in_indentation_is_applied(data, old, new, expected):
    assert replace_text(data, old, new) == expected


@pytest.mark.parametrize(
    ("data", "old", "new", "message"),
    [
        (b"x = 1\ny\nx = 1\n", "x = 1", "x = 2", "at lines 1, 3"),
        (b"\tx\ny\n\tx\n", "  x", "  z", "at lines 1, 3"),
        (b"aaa", "aa", "b", "more than once"),
        (b"x\n" * 50, "x", "y", "10 and more"),
        (b"x\n", "x", "x", "nothing would change"),
        (b"\tx\n", "    x", "\tx", "nothing would change"),
        (b"x\n", "", "y", "old text is empty"),
        (b"a\nreturn total + 1\n", "return totl + 1", "z", "closest lines are:\n2: return total \\+ 1"),
        (b"z\nif a:\n    b\nc\n", "if a:\n    b\n    c\n", "d", "closest lines are:\n2: if a:"),
        (b"a\n", "something else", "z", "read the file again"),
        (b"\x89PNG\0\0\0\r", "PNG", "JPG", "binary"),
        (b"caf\xe9\n", "caf", "\u2603", "latin-1"),
    ],
)
def test_refusals_say_why(data, old, new, message):
    with pytest.raises(EditError, match=message):
        replace_text(data, old, new)


@pytest.mark.parametrize(
    "comment",
    [
        "# rest unchanged",
        "# ... rest of the file unchanged ...",
        "// ... existing code ...",
        "    ...  # the remaining functions stay the same",
        "/* other methods omitted for brevity */",
        "<!-- everything else as before -->",
        "# (rest of code)",
    ],
)
def test_a_comment_cannot_stand_in_for_the_rest(comment):
    lazy = f"{LONG[:108]}{comment}\n"
    with pytest.raises(EditError, match="201 lines would become 11"):
        rewrite(LONG.encode(), lazy)
    with pytest.raises(EditError, match="stands in"):
        replace_text(LONG.encode(), LONG, lazy)


def test_honest_rewrites_are_not_taken_for_lazy_ones():
    comment = "# the rest of the file is unchanged\n"
    for before, after in [
        (LONG, "# Keep the rest.\nx = 1\n"),
        (LONG, LONG + comment),
        (LONG + comment, comment),
    ]:
        assert rewrite(before.encode(), after) == after.encode()


def test_empty_and_new_files():
    assert rewrite(codecs.BOM_UTF8 + b"x\r\n", "") == rewrite(None, "") == b""
    assert rewrite(None, "é\r\n") == "é\r\n".encode()
    assert replace_text(b"", "", "x\n") == b"x\n"
    with pytest.raises(EditError, match="not a valid character"):
        rewrite(None, "\ud800")
