"""Block streaming's defaults, and what it sends before a run has ended."""

import threading

import pytest

from tests.channels.chats import Chats
from tests.channels.drivers.slack import SlackDriver
from tests.support.fake_model import Reply

pytestmark = pytest.mark.shared_gateway

ON = {"blockStreamingDefault": "on"}
SMALL = ON | {"blockStreamingChunk": {"minChars": 5}}


def test_sizes_a_quiet_spell_and_a_tools_summary(telegram):
    telegram.start(agents={"defaults": ON})
    telegram.model.script("\n\n".join(["short"] * 400 + ["word " * 600 + "End"]))
    telegram.say("alice", "at length")
    telegram.wait_for("End")
    *whole, _last = telegram.texts()
    assert len(whole) > 3 and all(800 <= len(text) <= 1200 for text in whole)

    telegram.reload(agents={"defaults": SMALL | {"blockStreamingCoalesce": {"minChars": 5, "idleMs": 50}}})
    stall = Reply(["One piece.\n\nAnother.\n\n", "The rest"], [("exec", {"command": "sleep 600"})], stall_after=2)
    stall.resume = threading.Event()
    telegram.model.script(stall)
    telegram.say("alice", "/verbose on")
    telegram.say("alice", "slowly")
    assert "Another." in telegram.wait_for("One piece.").text
    stall.resume.set()
    telegram.wait_for("sleep 600")


def test_a_channel_other_than_telegram_needs_its_own_switch(gateway):
    text, slack = "First paragraph.\n\nSecond paragraph.\n\nThe end", Chats(gateway, "slack", SlackDriver())
    agents = {"defaults": SMALL | {"blockStreamingCoalesce": {"minChars": 1, "maxChars": 20}}}
    try:
        slack.start(agents=agents).ask("go", text)
        slack.reload({"blockStreaming": True}, agents=agents)
        slack.model.script(text + " again")
        slack.say("alice", "go")
        slack.wait_for("The end again")
        assert slack.texts() == [text, "First paragraph.", "Second paragraph.", "The end again"]
    finally:
        gateway.close()
        slack.network.close()
