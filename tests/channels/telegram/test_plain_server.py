"""A Bot API server that has only the three methods that a bot needs, and fills in no more than it must."""

import json

import pytest

from supervisor.channels.networks.telegram.messages import incoming, parse_message
from supervisor.channels.networks.telegram.objects import User
from tests.channels.drivers.telegram import GROUP, private, user
from tests.channels.telegram.bot_api import Refusal
from tests.support.fake_model import Reply


@pytest.mark.parametrize("others", ["missing", "bare"])
def test_it_still_gets_every_answer(telegram, others):
    api = telegram.network.api
    api.token, api.me, strict = "test-token", {"id": 4242, "username": "herd_bot"}, api.handle

    def plain(path, parameters):
        method = path.rpartition("/")[2]
        if method in ("getMe", "getUpdates"):
            return strict(path, parameters)
        if method == "sendMessage":
            sent = json.loads(strict(path, parameters))["result"]
            result = True if others == "bare" else {"message_id": sent["message_id"]}
            return json.dumps({"ok": True, "result": result}).encode()
        if others == "missing":
            raise Refusal("Not Found", 404)
        return b'{"ok":true,"result":true}'

    api.handle = plain
    telegram.start_with_owner()
    api.deliver({"id": 1666}, private("mallory"), text="hello", date=1)
    telegram.wait_for("Pairing code", "mallory")

    (telegram.gateway.home.workspace / "a.png").write_bytes(b"\x89PNG")
    telegram.model.script(Reply("word " * 1000 + "end\nMEDIA: a.png"), "In the group")
    api.deliver({"id": 1001}, {"id": 1001}, text="hello")
    telegram.wait_for("end")
    api.deliver({"id": 1001}, GROUP, text="are you there, @herd_bot?")
    telegram.wait_for("In the group", "group")
    telegram.settle()
    assert " ".join(telegram.texts()).count("word") == 1000
    assert ("no sendDocument" in telegram.texts()[-1]) == (others == "missing")


def test_a_field_that_is_malformed_costs_only_itself():
    def text_of(**content):
        given = {"message_id": 5, "date": 100, "from": user("alice"), "chat": GROUP, "poll": {"id": "1"}} | content
        return incoming(parse_message(given), User(4242, True, "Herd"), 0).text

    assert text_of(text="hello") == text_of(caption="hello") == "hello"
    assert "could not be read" in text_of()
    assert parse_message({"message_id": 5, "text": "no chat"}) is None
