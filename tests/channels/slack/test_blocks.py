from hypothesis import given
from hypothesis import strategies as st

from supervisor.channels.networks.slack.blocks import blocks
from supervisor.channels.text.markdown import parse_markdown
from tests.channels.drivers.slack import rendered
from tests.channels.slack.server import is_valid

PIECES = [
    "a",
    " ",
    "\n",
    "\n\n",
    "**b**",
    "*c*",
    "`d`",
    "\n```\ne\n```\n",
    "\n> f\n",
    "[g](https://h.example)",
    "<!here>",
]


def test_links_quotes_and_code_keep_their_places():
    text, styled = rendered(blocks(parse_markdown("See [this](https://a.example), https://b.example.\n\n> q\n\nend")))
    assert text.split() == ["See", "this,", "https://b.example.", "q", "end"]
    assert styled == {("link", "this"), ("link", "https://b.example"), ("quote", "q")}


@given(st.lists(st.sampled_from(PIECES), min_size=1, max_size=12).map("".join))
def test_any_text_makes_a_valid_block_with_the_same_words(markdown):
    rich = parse_markdown(f"{markdown} z")
    assert is_valid(blocks(rich)[0])
    assert rendered(blocks(rich))[0].split() == rich.text.split()
