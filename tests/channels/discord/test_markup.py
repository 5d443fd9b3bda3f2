import pytest
from hypothesis import given
from hypothesis import strategies as st

from supervisor.channels.networks.discord.markup import written
from supervisor.channels.text.markdown import parse_markdown
from supervisor.channels.text.rich import Rich, Span
from tests.channels.discord.rendering import rendered


@given(st.lists(st.sampled_from([*"a *_~|`\\#>-[]()\n", "<@1>", "<#2>", "-# ", "```"]), max_size=20).map("".join))
def test_plain_text_is_shown_as_it_is(text):
    assert rendered(written(Rich(text))) == (text, set())


@pytest.mark.parametrize(
    ("markdown", "expected"),
    [
        ("https://a.example/x_y_z", "https://a.example/x_y_z"),
        ("[docs](https://a.example/x_y)", "[docs](<https://a.example/x_y>)"),
        ("[mail](mailto:a@b.example)", "mail (mailto:a@b.example)"),
        ("``a`b``", "`` a`b ``"),
        ("````\n```\n````", "```\n`\u200b``\n```"),
        ("> a\n> b", "> a\n> b"),
    ],
)
def test_links_and_code(markdown, expected):
    assert written(parse_markdown(markdown)) == expected


def test_styles_that_touch_stay_apart():
    touching = Rich("ab", (Span("bold", 0, 1), Span("italic", 1, 2)))
    assert rendered(written(touching))[1] == {("bold", "a"), ("italic", "b")}
