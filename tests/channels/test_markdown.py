import gc

import pytest
import regex
from hypothesis import given
from hypothesis import strategies as st

from supervisor.channels.text.breaks import units
from supervisor.channels.text.markdown import parse_markdown
from supervisor.channels.text.marks import Markup, hugged, quoted
from supervisor.channels.text.rich import split


class Tags(Markup):
    def escape(self, text):
        return text.replace("<", "&lt;")

    def code(self, span, text):
        return self.wrap(span, text)

    def wrap(self, span, inner):
        return f"<{f'{span.kind} {span.value}'.strip()}>{inner}</>"


@pytest.mark.parametrize(
    ("markdown", "written"),
    [
        ("# Title **x**\ntext", "<bold>Title x</>\n\ntext"),
        ("***both*** ~~no~~ `a*b`", "<italic><bold>both</></> <strike>no</> <code>a*b</>"),
        ("<b>html</b> snake_case_name 2 * 3", "&lt;b>html&lt;/b> snake_case_name 2 * 3"),
        ("3. a\n   - b\n4. c", "3. a\n  • b\n4. c"),
        ("> one\n> > two", "<quote>one\n\ntwo</>"),
        ("[site](https://e.org/a) [f](notes.md)", "<link https://e.org/a>site</> f (notes.md)"),
        ("[1]: https://e.org", "[1]: https://e.org"),
        ("```py\n  x\n```", "<pre py>  x</>"),
        ('```"><b\nx\n```', "<pre>x</>"),
        ("|a|bb|\n|-|-|\n|ccc|**d**|", "<pre>a   | bb\n--- | --\nccc | d</>"),
        ("line\r\nnext", "line\nnext"),
        ("42.", "42."),
        *((same, same) for same in ("2*3*4", "2**3 + 2**4", "(1+2)*3 = 3*(2+1)", "Lehrer*innen und Schüler*innen")),
        ("**M**onday *(so)* **5** *x*", "<bold>M</>onday <italic>(so)</> <bold>5</> <italic>x</>"),
        ("3. Mai: Arzt\n17. Mai: Oma", "3. Mai: Arzt\n17. Mai: Oma"),
        ("1. a\n1. b", "1. a\n2. b"),
        ("-", "-"),
        ("#", "#"),
        ("C:\\Users\\me and https://e.org/a_b_c", "C:\\Users\\me and https://e.org/a_b_c"),
        ("**注意：**这里", "<bold>注意：</>这里"),
        (">" * 300 + " deep", ">" * 300 + " deep"),
    ],
)
def test_markdown_as_a_network_writes_it(markdown, written):
    assert Tags().write(parse_markdown(markdown)).rstrip() == written


def test_a_long_text_leaves_the_garbage_collector_nothing_to_do():
    section = "# Title\n\nSome **bold** and [a link](https://e.org).\n\n- one\n- *two*\n\n|a|b|\n|-|-|\n|c|d|\n\n"
    parse_markdown(section)
    gc.collect()
    gc.disable()
    try:
        parse_markdown(section * 100)
        assert gc.collect() < 2000  # Other threads make a little.
    finally:
        gc.enable()


def test_plain_text_keeps_the_addresses_of_links():
    rich = parse_markdown("**see [here](https://e.org)** or <https://e.org/b>, *now*")
    assert Tags().write(rich.with_addresses()) == "<bold>see here (https://e.org)</> or https://e.org/b, <italic>now</>"
    assert rich.plain().spans == ()


def test_marks_hug_their_words_on_every_line():
    assert (hugged("*", " a \n\nb"), quoted("a\nb")) == (" *a* \n\n*b*", "> a\n> b")


def test_one_message_for_each_paragraph_but_code_stays_whole():
    parts = split(parse_markdown("one\n\n```\na\n\nb\n```\n\ntwo"), 100, lambda rich: len(rich.text), by_paragraph=True)
    assert [part.text for part in parts] == ["one", "a\n\nb", "two"]


pieces = st.sampled_from(
    [
        "word ",
        "**b c** ",
        "*i* ",
        "`<<<` ",
        "\n",
        "\n\n",
        "\n```\n",
        "\n- ",
        "\n> ",
        "👩‍👩‍👧",
        "好。",
        "[l](https://e.org) ",
        "<",
    ]
)


@given(st.lists(pieces, max_size=60).map("".join), st.integers(70, 200))
def test_split_parts_fit_and_keep_every_character_with_its_style(markdown, limit):
    def size(rich):
        return units(Tags().write(rich))

    def styled(rich):
        found = (each for each in regex.finditer(r"\X", rich.text) if each[0].strip())
        return [
            (each[0], {span.kind for span in rich.spans if span.start <= each.start() < span.end}) for each in found
        ]

    whole = parse_markdown(markdown)
    parts = list(split(whole, limit, size))
    assert all(part.text.strip() and size(part) <= limit for part in parts)
    assert [each for part in parts for each in styled(part)] == styled(whole)
