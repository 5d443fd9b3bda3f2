"""What is particular to Telegram."""

import asyncio
import io
import json
import socket

import pytest
from PIL import Image
from telegram import Message, User
from telegram.error import TelegramError

from supervisor.channels.connector import Account
from supervisor.channels.errors import TryLater
from supervisor.channels.networks.telegram.connector import TelegramConnector
from supervisor.channels.networks.telegram.messages import incoming
from supervisor.channels.networks.telegram.network import TelegramConfig
from tests.channels.drivers.telegram import FORUM, GROUP, private, user
from tests.channels.telegram.bot_api import Refusal
from tests.support.gateway import eventually

ME = User(4242, "Herd", is_bot=True, username="herd_bot")
FILE = {"file_id": "f", "file_unique_id": "u"}


def read(chat=GROUP, me=ME, **content):
    return incoming(
        Message.de_json({"message_id": 5, "date": 100, "from": user("alice"), "chat": chat} | content), me, 0
    )


def mention(offset, length):
    return [{"type": "mention", "offset": offset, "length": length}]


@pytest.mark.parametrize(
    ("content", "text", "mentions_me"),
    [
        ({"text": "@Herd_Bot, /new", "entities": mention(0, 9)}, "/new", True),
        ({"text": "😀 @herd_bot", "entities": mention(3, 9)}, "😀 @herd_bot", True),
        ({"text": "@herd_bot", "entities": mention(0, 9)}, "@herd_bot", True),
        ({"text": "@herd_bot2 hi", "entities": mention(0, 10)}, "@herd_bot2 hi", False),
        ({"text": "/model@HERD_bot a/b"}, "/model a/b", True),
        (
            {"text": "/new", "forward_origin": {"type": "hidden_user", "date": 1, "sender_user_name": "x"}},
            "[Forwarded]\n/new",
            False,
        ),
        ({"location": {"latitude": 1.5, "longitude": 2.5}}, "[Location: 1.5, 2.5]", False),
    ],
)
def test_text_and_mentions(content, text, mentions_me):
    message = read(**content)
    assert (message.text, message.mentions_me) == (text, mentions_me)


def test_what_is_no_message_to_us():
    assert read(text="/new@other_bot") is None
    assert read(new_chat_members=[user("bob")]) is None


def test_topics_senders_and_stamps():
    assert read(text="x", message_thread_id=3).chat.thread_id is None
    assert read(FORUM, text="x").chat.thread_id == "1"
    assert read(text="x", sender_chat=GROUP).sender.id == str(GROUP["id"])
    assert read(text="x").stamp != read(me=User(1, "New", is_bot=True, username="new_bot"), text="x").stamp
    (voice,) = read(voice=FILE | {"duration": 3, "mime_type": "audio/ogg"}).media
    assert voice.is_voice


def test_a_webhook_a_rival_poller_and_the_general_topic(telegram):
    api = telegram.network.api
    api.webhook = True
    telegram.start({"groups": {"*": {"requireMention": False}}})
    assert {"new", "stop", "activation"} <= {entry["command"] for entry in api.menu}
    telegram.model.script("In general")
    api.faults["sendMessage"].append(Refusal("Not Found", 404))
    api.deliver(user("alice"), FORUM, text="hello")
    assert telegram.wait_for("In general", "group").text == "In general"
    api._end_poll()
    assert "another program" in telegram.wait_for_state("connecting")["reason"]


@pytest.mark.parametrize("scheme", ["http", "socks5"])
def test_a_proxy_that_is_down_costs_no_repeat(scheme, tmp_path):
    async def check(port):
        proxy = f"{scheme}://127.0.0.1:{port}"
        config = TelegramConfig(bot_token="1:a", api_root=f"http://127.0.0.1:{port}", proxy=proxy)
        connector = TelegramConnector(Account("default", config, tmp_path, tmp_path))
        with pytest.raises(TelegramError) as failure:
            await connector.check()
        return connector.classify(failure.value)

    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        meaning = asyncio.run(check(deaf.getsockname()[1]))
    assert type(meaning) is TryLater


def test_an_album_is_one_turn_and_a_stranger_costs_no_download(shared):
    shared.start({"mediaMaxMb": 0.01})
    api, picture = shared.network.api, io.BytesIO()
    Image.new("RGB", (40, 30), "red").save(picture, "JPEG")

    def photo(data):
        return [api.upload(b"thumbnail") | {"width": 4, "height": 3}, api.upload(data) | {"width": 40, "height": 30}]

    api.deliver(user("mallory"), private("mallory"), photo=photo(b"trap"))
    shared.model.script("Nice")
    with api._changed:
        caption = {"caption": "@herd_bot look", "caption_entities": mention(0, 9)}
        for data, more in ((picture.getvalue(), caption), (picture.getvalue(), {}), (b"x" * 20_000, {})):
            api.deliver(user("alice"), GROUP, photo=photo(data), media_group_id="album", **more)
    shared.wait_for("Nice", "group")
    (request,) = shared.model.requests
    assert request.last_text.count("saved as") == len(api.called("getFile")) == 2
    assert "over the limit" in request.last_text
    assert json.dumps(request.body).count("data:image/") == 2


def test_more_formatting_than_one_message_takes(shared):
    shared.start()
    shared.model.script(" ".join(f"[{number}](https://e.org/{number})" for number in range(150)) + " **end**")
    shared.say("alice", "links")
    eventually(lambda: "end" in "".join(shared.texts()))
    assert "https://e.org/149" in str(shared.network.api.sent)
