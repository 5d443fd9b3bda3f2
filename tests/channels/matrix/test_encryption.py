import os
import re
import signal
from contextlib import closing

import nio
import pytest

from supervisor.channels.networks.matrix.timeline import UNREADABLE
from tests.channels.matrix.homeserver import PASSWORD
from tests.channels.matrix.phone import ENCRYPTED, Phone
from tests.support.gateway import eventually

pytestmark = pytest.mark.synapse


@pytest.fixture
def phone(chats, tmp_path):
    with closing(Phone(chats.network.people["alice"], tmp_path / "phone")) as phone:
        yield phone


def encrypted_room(chats, phone):
    room = phone.user.create_room(chats.network.bot, initial_state=ENCRYPTED, is_direct=True)
    eventually(lambda: room in chats.network.bot.rooms(), "the account to join")
    return room


def test_an_encrypted_room_across_restarts(chats, phone):
    bot, model, home = chats.network.bot, chats.model, chats.gateway.home
    account = {"accessToken": None, "userId": bot.id, "password": PASSWORD, "autoJoin": "always"}
    chats.start_with_owner(account)
    room = encrypted_room(chats, phone)
    chats.network.relay.spoil["/sendToDevice/"] = "outage"
    model.script("first secret")
    phone.say(room, "my secret")
    answer = phone.wait_for("first secret")
    assert "my secret" in model.requests[-1].last_text
    assert not chats.network.relay.spoil

    content = bytes(range(256)) * 40
    (home.workspace / "reply.bin").write_bytes(content[::-1])
    model.script("MEDIA: reply.bin")
    phone.send_file(room, "notes.bin", content)
    file = phone.wait_for("reply.bin")
    assert phone.open(file) == content[::-1] != phone.user.download(file.url)
    assert (home.workspace / re.search(r"saved as (.+?)\]", model.requests[-1].last_text)[1]).read_bytes() == content

    os.kill(chats.status()["pid"], signal.SIGKILL)
    chats.network.fail_next_send("lost-answer")
    model.script("after a kill")
    phone.say(
        room, {"msgtype": "m.text", "body": "why?", "m.relates_to": {"m.in_reply_to": {"event_id": answer.event_id}}}
    )
    phone.wait_for("after a kill")
    assert "first secret" in model.requests[-1].last_text

    chats.settle()
    assert chats.gateway.stop() == 0
    phone.client.invalidate_outbound_session(room)
    phone.say(room, "under a new key, while you were away")
    model.script("😀" * 3000 + " end")
    chats.start_with_owner(account)
    eventually(lambda: phone.sync() or phone.received[-1].body.endswith("end"), "the long answer")
    assert "under a new key" in model.requests[-1].last_text
    bodies = [event.body for event in phone.received]
    assert (bodies[:3], "".join(bodies).count("😀")) == (["first secret", "reply.bin", "after a kill"], 3000)
    assert {event["type"] for event in phone.user.events(room, bot)} == {"m.room.member", "m.room.encrypted"}
    assert len(bot.call("GET", "/devices")["devices"]) == 2  # the test's own, and one login


def test_a_key_that_comes_late_or_never_and_a_payload_that_lies(chats, phone):
    chats.start({"autoJoin": "always"})
    room = encrypted_room(chats, phone)
    phone.sync()
    phone.run(phone.client.joined_members(room))
    phone.run(phone.client.keys_claim(phone.client.get_missing_sessions(room)))

    def say_without_key(text):
        phone.client.invalidate_outbound_session(room)
        phone.client.olm.create_outbound_group_session(room)
        ((_, key),) = phone.client.olm.share_group_session_parallel(room, [chats.network.bot.id], True)
        phone.client.olm.outbound_group_sessions[room].shared = True
        phone.say(room, text)
        chats.settle()
        return key

    key = say_without_key("ahead of its key")
    assert not chats.model.requests
    chats.model.script("read at last")
    phone.user.call("PUT", "/sendToDevice/m.room.encrypted/late", key)
    phone.wait_for("read at last")
    assert "ahead of its key" in chats.model.requests[-1].last_text

    say_without_key("never to be read")
    assert chats.gateway.stop() == 0
    place = chats.gateway.home.paths.own / "channels/matrix/default/sync.json"
    place.write_text(re.sub(r'"until":[\d.]+', '"until":0', place.read_text()))
    chats.model.script("say it again")
    chats.start({"autoJoin": "always"})
    phone.wait_for("say it again")
    assert UNREADABLE in chats.model.requests[-1].last_text

    # A payload is not believed about the room.
    phone.client.invalidate_outbound_session(room)
    chats.model.script("before", "after")
    phone.say(room, "one")
    phone.wait_for("before")
    member = {"type": "m.room.member", "state_key": chats.network.id_of("bob"), "content": {"membership": "join"}}
    phone.user.send(room, phone.client.olm.group_encrypt(room, member), "m.room.encrypted")
    phone.user.send(room, phone.client.olm.group_encrypt(room, member | {"unsigned": 5}), "m.room.encrypted")
    phone.say(room, "this is still a direct chat")
    phone.wait_for("after")
    assert chats.status()["restarts"] == 0


def test_another_programs_device_is_left_alone(chats, tmp_path):
    bot, alice = chats.network.bot, chats.network.people["alice"]
    with closing(Phone(bot, tmp_path / "other")) as other:
        keys = other.client.olm.account.identity_keys
    bot.join(room := alice.create_room(bot, initial_state=ENCRYPTED))
    chats.start()
    chats.ask("in the clear", "That works")
    refusal = chats.gateway.home.cli("message", "send", "--target", room, "-m", "secret", status=1)
    assert "encryption is off" in refusal.stderr

    chats.gateway.reload(chats.config({"encryption": True}))
    assert "password" in chats.wait_for_state("blocked")["reason"]
    assert keys["ed25519"] in str(alice.call("POST", "/keys/query", {"device_keys": {bot.id: []}}))
    assert [event["type"] for event in alice.events(room, bot)] == ["m.room.member"]


def test_writing_first_makes_one_encrypted_room(chats, phone):
    bot = chats.network.bot
    bot.call("POST", f"/rooms/{chats.network.rooms['alice']}/leave", {})
    chats.start()
    for text in ("one", "two"):
        chats.gateway.home.cli("message", "send", "--target", phone.user.id, "-m", text)
    phone.sync()
    (room,) = phone.client.invited_rooms
    phone.user.join(room)
    phone.wait_for("two")
    assert not any(isinstance(event, nio.MegolmEvent) for event in phone.received)
