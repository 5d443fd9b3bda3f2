import secrets

import pytest

from tests.channels.driver import Shown
from tests.channels.drivers.matrix import homeserver
from tests.channels.matrix.homeserver import User
from tests.support.fake_model import Reply
from tests.support.gateway import eventually

pytestmark = pytest.mark.synapse


def bodies(chats, room):
    events = chats.network.people["alice"].events(room, chats.network.bot)
    return [event["content"]["body"] for event in events if "body" in event["content"]]


def test_invitations_aliases_and_history(chats):
    bot, alice, bob = chats.network.bot, chats.network.people["alice"], chats.network.people["bob"]
    chats.say("alice", "before the first start")
    name = secrets.token_hex(4)
    alias = f"#{name}:localhost"
    account = {"autoJoin": "allowlist", "autoJoinAllowlist": [alias], "groups": {alias: {"autoReply": True}}}
    chats.start(account)
    unlisted = alice.create_room(bot, name=alias)
    alice.send(unlisted, "in a room that only claims the name")
    listed = alice.create_room(bob, room_alias_name=name)
    alice.send(listed, "before the invitation")
    chats.model.script("Joined")
    alice.call("POST", f"/rooms/{listed}/invite", {"user_id": bot.id})
    alice.send(listed, "welcome")
    eventually(lambda: bodies(chats, listed) == ["Joined"], "the answer")
    (request,) = chats.model.requests
    assert "before the" not in request.raw.decode()
    assert unlisted not in bot.rooms()

    chats.model.script("Joined too")
    chats.reload(account | {"autoJoin": "always"})
    eventually(lambda: bodies(chats, unlisted) == ["Joined too"], "the older invitation")

    # With a third person in it, a room is no direct chat any more.
    alice.call("POST", f"/rooms/{unlisted}/invite", {"user_id": bob.id})
    alice.send(unlisted, "my private matters")
    chats.settle()
    assert len(chats.model.requests) == 2


def test_a_long_absence_and_malformed_events(chats):
    alice, room = chats.network.people["alice"], chats.network.rooms["alice"]
    chats.start()
    assert chats.gateway.stop() == 0
    chats.say("alice", "the oldest")
    for number in range(52):
        alice.send(room, {"number": number}, "org.example.noise")
    for broken in ({"m.relates_to": {"m.in_reply_to": 7}}, {"formatted_body": 7}, {"file": [], "info": 3}):
        alice.send(room, {"msgtype": "m.text", "body": "malformed"} | broken)
    alice.send(room, {"algorithm": "m.megolm.v1.aes-sha2", "ciphertext": 1}, "m.room.encrypted")
    alice.send(room, {"msgtype": "m.notice", "body": "from a bot"})
    chats.model.script("Caught up")
    chats.network.relay.spoil["/messages"] = "outage"
    chats.start()
    chats.wait_for("Caught up")
    chats.settle()
    (request,) = chats.model.requests
    assert "the oldest" in request.last_text
    assert chats.status()["restarts"] == 0

    assert chats.gateway.stop() == 0
    (chats.gateway.home.paths.own / "channels/matrix/default/sync.json").write_text('{"version": 2}')
    chats.gateway.start()
    assert "newer clawherd" in chats.wait_for_state("blocked")["reason"]


@pytest.mark.parametrize("chats", [True], ids=["whole"], indirect=True)
def test_actions_and_threads(chats):
    bot, alice, room = chats.network.bot, chats.network.people["alice"], chats.network.rooms["alice"]
    chats.start()
    first, second = chats.ask("one", "A first draft").id, chats.ask("two", "A mistake").id
    actions = [
        {"action": "edit", "messageId": first, "message": "A **better** draft"},
        {"action": "delete", "messageId": second},
        {"action": "pin", "messageId": first},
        *({"action": "react", "messageId": first, "emoji": emoji} for emoji in "👍👍🎉"),
        {"action": "react", "messageId": first, "emoji": "🎉", "remove": True},
        {"action": "read"},
    ]
    chats.model.script(*(Reply(calls=[("message", action)]) for action in actions), "Done")
    chats.say("alice", "tidy up")
    chats.wait_for("Done")
    assert chats.texts() == ["A better draft", "Done"]
    assert chats.network.reactions(first) == {"👍"}
    assert alice.call("GET", f"/rooms/{room}/state/m.room.pinned_events") == {"pinned": [first]}
    assert "tidy up" in chats.model.requests[-1].tool_results[-1]

    sent = Shown(chats.say("bob", "list.bin", group=True, file=("list.bin", "application/x-list", b"4 eggs")), "group")
    chats.ask("what is this?", "A list", group=True, mention=True, quote=sent)
    assert chats.files_in_spaces("*list.bin") == [b"4 eggs"]
    assert not list(chats.gateway.home.workspace.rglob("*list.bin"))
    as_element_x = {"msgtype": "m.text", "body": f"[{bot.id}](https://matrix.to/#/{bot.id}) /whoami"}
    alice.send(chats.network.rooms["group"], as_element_x | {"m.mentions": {"user_ids": [bot.id]}})
    chats.wait_for("Owner", "group")

    dm = {"sessionScope": "per-room"}
    chats.reload({"threadReplies": "always", "dm": dm | {"threadReplies": "off"}})
    chats.model.script("In a new thread")
    asked = chats.say("alice", "a question", group=True, mention=True)
    assert chats.wait_for("In a new thread", "group").thread == asked
    assert not chats.ask("in the first room", "Flat").thread
    bot.join(other := alice.create_room(bot))
    chats.model.script("Apart")
    alice.send(other, "in the second room")
    eventually(lambda: bodies(chats, other) == ["Apart"], "the answer")
    assert "in the first room" not in chats.model.requests[-1].raw.decode()


def test_adding_an_account(request, gateway, home):
    bot = User(homeserver(request), "bot")
    gateway.configure({})
    add = ("channels", "add", "--channel", "matrix", "--homeserver", bot.url)
    assert "Invalid username or password" in home.cli(*add, "--user-id", bot.id, "--password", "no", status=1).stderr
    assert "credential" in home.cli(*add, "--access-token", "wrong", status=1).stderr
    assert bot.id in home.cli(*add, "--access-token", bot.token).stdout
