"""A passage that a model quotes inexactly is changed only where the model changed it."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agentproc.protocol.frames import CallFailed
from agentproc.tools.arguments import Replacement
from agentproc.tools.edit import replace
from agentproc.tools.patch_format import apply_hunks, parse_patch


def patched(text, *lines):
    (file,) = parse_patch("\n".join(["*** Begin Patch", "*** Update File: f", *lines, "*** End Patch"]))
    return apply_hunks(text, file)


@pytest.mark.parametrize(
    ("before", "old", "new", "after"),
    [
        ("“Tea” – 5\u00a0kg\n", '"Tea" - 5 kg', '"Tea" - 6 kg', "“Tea” – 6\u00a0kg\n"),
        ("a  \nb\t\nc  \n", "a\nb\nc", "a\nB\nnew\nc", "a  \nB\t\nnew\nc  \n"),
        ("a\r\nb\nc\nd\n", "a\nb\nc", "a\nb\nC", "a\r\nb\nC\nd\n"),
        ("a  \nit’s\nc\n", "\nit's", "", "a  \nc\n"),
        ("cafe\u0301 at 5\n", "café at 5", "café at 6", "cafe\u0301 at 6\n"),
        ("“a” it’s\n", "“a” it's", '"a" it\'s', '"a" it’s\n'),
        ("it’s a  \nb\n", "it's a  \nb", "it's a\nb", "it’s a\nb\n"),
        ("it’s one, it’s two\n", "it's one, it's two", "it's one,\nit's two", "it’s one,\nit’s two\n"),
    ],
)
def test_edit(before, old, new, after):
    assert replace(before, [Replacement(old, new)]) == after


@pytest.mark.parametrize(
    ("before", "lines", "after"),
    [
        ("“Tea” – 5  \n", ['-"Tea" - 5', '+"Tea" - 6'], "“Tea” – 6  \n"),
        ("all:\n\tcc a\n", [" all:", "-    cc a", "+    cc b", "+    strip b"], "all:\n\tcc b\n\tstrip b\n"),
        ("\tif a:\n\t\tb\n", ["   if a:", "     b", "+    if c:", "+      d"], "\tif a:\n\t\tb\n\t\tif c:\n\t\t\td\n"),
        ("a:\n    b: 1\n", ["-b: 1", "+b:", "+  c: 2"], "a:\n    b:\n      c: 2\n"),
        ("if a:\n    b\n", ["    b", "+    c"], "if a:\n    b\n    c\n"),
        ("if a:\n    b\n", ["-    b", "+\tb"], "if a:\n\tb\n"),
        ("a\r\nb\nc\n", ["-a", "-b", "+a", "+B"], "a\r\nB\nc\n"),
        ("f\n  x\ng\n  x\n", ["@@ g", "-x", "+y"], "f\n  x\ng\n  y\n"),
    ],
)
def test_patch(before, lines, after):
    assert patched(before, *lines) == after


@pytest.mark.parametrize(
    ("before", "lines", "complaint"),
    [
        ("f\n  x\ng\n    x\n", ["-x", "+y"], "line 2 and line 4"),
        ("a\n    b\n", [" a", " b", "+c"], "not indented as the file is"),
    ],
)
def test_a_patch_that_could_mean_two_things_is_refused(before, lines, complaint):
    with pytest.raises(CallFailed, match=complaint):
        patched(before, *lines)


# Each as it is stored, and as a model types it.
WORDS = [("“a”", '"a"'), ("it’s", "it's"), ("1–2", "1-2"), ("5\u00a0kg", "5 kg"), ("plain", "plain"), ("\tx", "\tx")]
ENDS = st.sampled_from(["\n", "  \n", "\t\n", "\r\n", " \r\n"])


@given(st.lists(st.tuples(st.lists(st.sampled_from(WORDS), max_size=4), ENDS), min_size=1, max_size=6), st.data())
def test_one_changed_word_is_the_only_change(rows, data):
    stored = "".join(" ".join([f"n{n}", *(word for word, _ in words)]) + end for n, (words, end) in enumerate(rows))
    old = "".join(" ".join([f"n{n}", *(word for _, word in words)]) + "\n" for n, (words, _) in enumerate(rows))
    word = f"n{data.draw(st.integers(0, len(rows) - 1))}"
    new, wanted = old.replace(word, "changed"), stored.replace(word, "changed")
    assert replace(stored, [Replacement(old, new)]) == wanted
    lines = [sign + line for sign, text in (("-", old), ("+", new)) for line in text.splitlines()]
    assert patched(stored, *lines) == wanted
