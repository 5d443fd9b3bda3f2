from hypothesis import given
from hypothesis import strategies as st
from prompt_toolkit.formatted_text import fragment_list_to_text
from prompt_toolkit.utils import get_cwidth

from supervisor.cli.terminal.markup import TerminalMarkup


def shown(text, width=80):
    markup = TerminalMarkup()
    return "\n".join(fragment_list_to_text(markup.finish_line(line, width)) for line in text.split("\n"))


def test_marks_become_styles():
    assert TerminalMarkup().finish_line("a **b** `c`", 80) == [
        ("", "a "),
        ("class:strong", "b"),
        ("", " "),
        ("class:code", "c"),
    ]
    assert shown("## Title") == "Title"


def test_arithmetic_is_not_emphasis():
    assert shown("2**3**4 and 5 ** 6 ** 7") == "2**3**4 and 5 ** 6 ** 7"


def test_code_is_left_exactly_as_it_is():
    code = "````\n# not a heading\n```\nf(**a, b**) and `a very long line` of code\n````"
    assert shown(f"{code}\n**done**", width=20) == f"{code}\ndone"


def test_a_list_item_wraps_under_its_text():
    assert shown("- one two three four", width=12) == "- one two\n  three\n  four"


@given(st.lists(st.text("abcé日本", min_size=1, max_size=5), min_size=1, max_size=40), st.integers(12, 60))
def test_wrapping_keeps_every_word_and_fits(words, width):
    wrapped = shown(" ".join(words), width)
    assert wrapped.split() == words
    assert all(get_cwidth(row) < width for row in wrapped.split("\n"))
