import re

import pytest
import regex
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from supervisor.channels.text.breaks import units
from supervisor.channels.text.chunker import Chunker
from tests.support.conformance import cases

FENCE_LINE = re.compile(r"^[ \t]*(?:`{3,}|~{3,})\w*[ \t\r]*$", re.MULTILINE)


def chunk(text, low, high, preference="paragraph", delta=None):
    chunker, size = Chunker(low, high, preference), delta or len(text) or 1
    fed = [block for start in range(0, len(text), size) for block in chunker.feed(text[start : start + size])]
    return fed + chunker.end()


def graphemes(text):
    return [each for each in regex.findall(r"\X", FENCE_LINE.sub("", text)) if each.strip()]


def check(text, blocks, high):
    assert [each for block in blocks for each in graphemes(block)] == graphemes(text)
    for block in blocks:
        assert block.strip()
        assert units(block) <= high
        assert MarkdownIt().parse(f"{block}\n\nafter")[-1].type == "paragraph_close", "a fence was left open"


@pytest.mark.parametrize("case", cases("chunking"))
def test_recorded_inputs(case):
    low, high = case.get("minChars") or 800, case.get("maxChars") or 1200
    blocks = chunk(case["text"], low, high, case.get("breakPreference") or "paragraph", case.get("deltaSize"))
    check(case["text"], blocks, high)


words = st.sampled_from(
    ["word", "a", "end.", "好的。", "لماذا؟", "👩‍👩‍👧", "e\u0301\u0301", "🇩🇪🇫🇷", "**b c**", "x" * 70, "`c d`"]
)
lines = st.builds(str.join, st.sampled_from([" ", " ", "-"]), st.lists(words, min_size=1, max_size=14))
prose = st.lists(lines, min_size=1, max_size=3).map("\n".join)
code = st.builds(
    lambda mark, body: f"{mark}py\n" + "\n".join(body) + f"\n{mark}",
    st.sampled_from(["```", "~~~", "````"]),
    st.lists(lines | st.just(""), min_size=1, max_size=8),
)
documents = st.builds(str.join, st.sampled_from(["\n\n", "\n", "\r\n\r\n"]), st.lists(prose | code, max_size=6))
preferences = st.sampled_from(["paragraph", "newline", "sentence"])


@given(documents, st.integers(1, 120), st.integers(30, 200), preferences, st.sampled_from([None, 1, 7]))
def test_nothing_is_lost_split_or_too_long(text, low, high, preference, delta):
    check(text, chunk(text, low, high, preference, delta), high)


@pytest.mark.parametrize("delta", [None, 1, 5])
@pytest.mark.parametrize(
    ("text", "first"),
    [
        ("one two three. four\nfive six\n\nseven eight nine ten eleven", "one two three. four\nfive six"),
        ("one two three. four\nfive six. seven eight nine ten eleven", "one two three. four"),
        ("one two three. four five six seven eight nine ten eleven", "one two three."),
        ("one two three four five six seven eight nine ten eleven", "one two three four five six seven eight"),
        ("一二三四五六七八九十一二。" + "三" * 40, "一二三四五六七八九十一二。"),
        ("كيف حالك اليوم؟ " + "كلمة " * 10, "كيف حالك اليوم؟"),
        ("hi\n\none two three. four five six seven eight nine ten eleven", "hi\n\none two three."),
        ("one two three four five **six. seven eight nine** ten", "one two three four five"),
        ("one two three\n```\na\n\nb\nc d e f g h i j k l m n\n```", "one two three"),
    ],
)
def test_the_best_break_wins(text, first, delta):
    assert chunk(text, 10, 40, delta=delta)[0] == first


def test_a_finished_paragraph_goes_out_at_once():
    chunker = Chunker(10, 1000)
    assert chunker.feed("A first paragraph.") == []
    assert chunker.feed("\n\n") == ["A first paragraph."]


def test_a_long_fence_is_reopened_with_its_language_and_indentation():
    blocks = chunk("```py\nif a:\n    one()\n    two()\n    three()\n```", 5, 30)
    assert blocks == ["```py\nif a:\n    one()\n```", "```py\n    two()\n```", "```py\n    three()\n```"]


@pytest.mark.parametrize("high", [1, 2, 5, 9])
def test_limits_too_small_for_a_fence_still_end(high):
    text = "👩‍👩‍👧 a\n```python\nxy\n```\nz"
    assert "xy" in "".join(chunk(text, 1, high)).replace("`", "").replace("\n", "")
