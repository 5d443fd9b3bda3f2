import pytest
from hypothesis import given
from hypothesis import strategies as st

from supervisor.base.visible_text import Directives, VisibleText, visible

CASES = [
    *((silent, "") for silent in ("NO_REPLY", " no_reply\n", "**NO_REPLY**", "`NO_REPLY`", '"NO_REPLY."', "NO_RE")),
    ("HEARTBEAT_OK", ""),
    ("NO_REPLY\n\nNO_REPLY", ""),
    ("<think>hm</think>\nNO_REPLY", ""),
    ("Done. NO_REPLY", "Done."),
    ("NO_REPLY\nOn second thought", "On second thought"),
    ("好的NO_REPLY", "好的"),
    ("<think>secret\n```\nplan</think>Answer", "Answer"),
    ("<THINKING>secret, and cut off", ""),
    ("<|channel|>analysis<|message|>secret<|end|><|start|>assistant<|channel|>final<|message|>Hi<|return|>", "Hi"),
    ("Sure <think>secret</think>thing", "Sure thing"),
    ("<final>Answer</final><|im_end|><｜end▁of▁sentence｜>", "Answer"),
    ("[[reply_to_current]] Hi [[ reply_to: 12 ]][[audio_as_voice]]", "Hi"),
    ("<|channel>thought\nsecret<channel|>Answer", "Answer"),
    ("<think>secret<final>Answer</final>", "Answer"),
    *((f"{broken} Hi", "Hi") for broken in ("[[reply_to_current]", "[reply_to_current]]", "[[reply_to_current")),
    *((f"Hi {broken}", "Hi") for broken in ("[[reply_to: 12]", "[reply_to_current]", "[[ audio_as_voice ]")),
    ("Here\nMEDIA: a b.png\nthere", "Here\nthere"),
    *(
        (kept, kept)
        for kept in (
            "No",
            "NO",
            "N",
            "...",
            "Nope, NO way",
            "Write to NO_REPLY@example.org or set MY_NO_REPLY and NO_REPLYING",
            "Use `NO_REPLY` and `<think>` there",
            "```\nNO_REPLY\n<think>x</think>\nMEDIA: a\n```\nafter",
            "The <think> tag opens it",
            "a < b and c <d> [[wiki]] `open",
            "The </think> tag closes it",
            "[a] [reply] [reply_to_current](https://example.org)",
            "Social MEDIA: a menace",
            "**bold** and 2 * 3",
        )
    ),
]


def streamed(text, size):
    stream = VisibleText()
    return [stream.feed(text[start : start + size]) for start in range(0, len(text), size)] + [stream.end()]


@pytest.mark.parametrize(("text", "shown"), CASES)
def test_what_is_shown_however_it_is_cut(text, shown):
    assert visible(text) == shown
    for size in (1, 2, 3, 7):
        assert "".join(streamed(text, size)) == shown


pieces = st.sampled_from(
    [
        *("NO_REPLY", "**NO_REPLY**.", "<think>SECRET</think>", "[[reply_to:7]]", "\nMEDIA: x\n", "<|eot_id|>"),
        *(" ", "\n", "word", "NO", "`", "``", "\n```\n", "\n~~~\n", "<", "[", "*", "好", ".", "\r\n"),
    ]
)


@given(st.lists(pieces, max_size=12).map("".join), st.integers(1, 9))
def test_the_cutting_of_deltas_changes_nothing(text, size):
    assert "".join(streamed(text, size)) == visible(text)


@pytest.mark.parametrize("closing", ["\n</think>\n\n", "</think>", "<channel|>"])
def test_reasoning_whose_opening_tag_was_in_the_prompt(closing):
    assert visible(f"let me think{closing}Answer") == "Answer"


def test_ordinary_text_is_not_held_back():
    assert streamed("Hello there", 3) == ["Hel", "lo", " the", "re", ""]


def test_directives():
    visible("[[reply_to: 12]][[audio_as_voice]]\nMEDIA: `a b.ogg`\r\nMEDIA:c\nMEDIA:c", directives := Directives())
    assert directives == Directives(quotes=True, quoted_id="12", as_voice=True, media=["a b.ogg", "c"])
