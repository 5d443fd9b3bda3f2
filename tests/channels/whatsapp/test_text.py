import pytest
from hypothesis import given
from hypothesis import strategies as st

from supervisor.base.errors import UserError
from supervisor.channels.networks.whatsapp.marks import marked
from supervisor.channels.networks.whatsapp.network import NETWORK
from supervisor.channels.text.markdown import parse_markdown
from supervisor.channels.text.rich import Rich, Span
from tests.channels.drivers.whatsapp import interpreted


@pytest.mark.parametrize(
    ("markdown", "sent"),
    [
        ("**bold**, *italic*, ~~gone~~", "*bold*, _italic_, ~gone~"),
        ("`a * b * c` and `**x**`", "`a * b * c` and `**x**`"),
        ("```py\nx = a ** b ** c\n  y\n```", "```x = a ** b ** c\n  y```"),
        ("``a`b``", "```a`b```"),
        ("***both***", "_*both*_"),
        ("**two\nlines**", "*two*\n*lines*"),
        ("un**believ**able", "unbelievable"),
        ("[the menu](https://example.org/a_b_c)", "the menu (https://example.org/a_b_c)"),
        ("> one\n> two", "> one\n> two"),
        ("> ```\n> a\n> b\n> ```", "```a\nb```"),
    ],
)
def test_marks(markdown, sent):
    assert marked(parse_markdown(markdown)) == sent


@given(st.sampled_from(["code", "pre"]), st.text("ab *_~", min_size=1).filter(lambda text: text == text.strip()))
def test_code_is_unchanged(kind, code):
    styled = set()
    assert interpreted(marked(Rich(code, (Span(kind, 0, len(code)),))), styled) == code
    assert styled == {(kind, code)}


@pytest.mark.parametrize(
    ("target", "chat_id"),
    [
        ("+1 (555) 010-0101", "+15550100101"),
        ("0015550101", "+15550101"),
        ("15550101:3@s.whatsapp.net", "+15550101"),
        ("900101@lid", "900101@lid"),
        ("group:1203-1600000000@G.US", "1203-1600000000@g.us"),
    ],
)
def test_targets(target, chat_id):
    assert NETWORK.address(target).chat_id == NETWORK.address(chat_id).chat_id == chat_id


@pytest.mark.parametrize("target", ["Alice", "0171 5550101", "status@broadcast", ""])
def test_what_is_no_target(target):
    with pytest.raises(UserError, match="country code"):
        NETWORK.address(target)
