import io
import os
import signal

import pytest
from neonize import events
from neonize.proto.waE2E.WAWebProtobufsE2E_pb2 import Message
from neonize.utils.jid import build_jid
from PIL import Image

from supervisor.channels.networks.whatsapp.arrivals import LOST
from supervisor.channels.networks.whatsapp.contents import VIEW_ONCE
from tests.channels.whatsapp.server import GROUP, lid, phone
from tests.sandbox.conftest import docker_host, engine  # noqa: F401
from tests.sandbox.test_gateway import example
from tests.support.fake_model import Reply
from tests.support.gateway import eventually, is_gone


@pytest.mark.docker
def test_example_1_from_a_group_event_to_the_reply(engine, chats):  # noqa: F811
    chats.start(**engine.over(example("example-1-verbatim")))
    elsewhere = {"message": "psst", "target": chats.network.id_of("bob")}
    calls = [("read", {"path": "SOUL.md"}), ("exec", {"command": "id"}), ("message", elsewhere)]
    chats.model.script(Reply(calls=[*calls, ("message", {"message": "One moment"})]), "Dinner is at **seven**")
    chats.say("alice", "when is dinner?", group=True, mention=True)
    assert chats.wait_for("Dinner is at seven", "group").styled == {("bold", "seven")}
    request = chats.model.requests[-1]
    assert set(request.tool_names) == {"read", "message"}
    assert (
        request.tool_results[0].strip() == (chats.gateway.home.state / "workspace-family/SOUL.md").read_text().strip()
    )
    assert "not available" in request.tool_results[1]
    assert [(each.chat, each.text) for each in chats.network.shown()] == [
        ("group", "One moment"),
        ("group", "Dinner is at seven"),
    ]
    assert engine.only().name.startswith(f"{engine.prefix}agent-family-")

    chats.ask("and in private?", "From main")
    assert "exec" in chats.model.requests[-1].tool_names


def test_ids_and_kinds_of_message(chats):
    server = chats.network.server
    chats.start({"dmPolicy": "allowlist", "allowFrom": ["+1 555-0101", "900102@lid"]}, messages={"ackReaction": "👀"})

    # A LID whose digits are a listed number is not that number.
    server.deliver(Message(conversation="unheard"), build_jid("15550101", "lid"), build_jid("15550101", "lid"))
    server.deliver(Message(conversation="unheard"), build_jid("status", "broadcast"), phone("alice"))
    server.deliver(Message(conversation="unheard"), phone("alice"), phone("me"), from_me=True)
    server.deliver(Message(reactionMessage={"text": "unheard"}), phone("alice"), phone("alice"))
    chats.model.script("by number", "by LID", "a photo")
    place = Message(locationMessage={"degreesLatitude": 1.5, "degreesLongitude": 2.5, "name": "The pier"})
    first = server.deliver(place, phone("alice"), phone("alice"))
    chats.wait_for("by number")
    eventually(lambda: first in server.read, "the read receipt")

    server.known_lids["900101"] = "15550101"
    forwarded = {"text": "/new", "contextInfo": {"isForwarded": True, "expiration": 86400}}
    server.deliver(Message(extendedTextMessage=forwarded), lid("alice"), lid("alice"))
    chats.wait_for("by LID")
    assert "[Location: 1.5, 2.5 (The pier)]" in chats.model.requests[-1].raw.decode()
    assert server.sent[-1][2].extendedTextMessage.contextInfo.expiration == 86400

    Image.new("RGB", (300, 200), "red").save(picture := io.BytesIO(), "PNG")
    photo = {"mimetype": "image/png", "directPath": server.keep(picture.getvalue()), "caption": "look"}
    server.deliver(Message(imageMessage=photo), phone("alice"), phone("alice"))
    chats.wait_for("a photo")
    (saved,) = chats.gateway.home.paths.spaces("main").rglob("*photo.png")
    assert saved.read_bytes() == picture.getvalue()
    (chats.gateway.home.path / "red.png").write_bytes(picture.getvalue())
    chats.gateway.home.cli("message", "send", "--target", "+1 555 0101", "--media", "red.png")
    assert (server.sent[-1][2].imageMessage.width, server.sent[-1][2].imageMessage.height) == (300, 200)

    # A view-once message never comes. Any other that is withheld, the library gets from the phone.
    chats.model.script("Send it again", "There it is")
    server.withhold(lid("alice"), "view_once")
    chats.wait_for("Send it again")
    assert VIEW_ONCE in chats.model.requests[-1].last_text
    server.deliver(Message(conversation="late"), lid("alice"), lid("alice"), id=server.withhold(lid("alice"), ""))
    chats.wait_for("There it is")
    assert chats.model.requests[-1].last_text.endswith("late")

    # A group that names people by LID needs the same in a quote and a reaction.
    chats.ask("hello", "listed by LID", "bob", group=True, mention=True)
    chats.model.script("[[reply_to_current]] quoting")
    asked = chats.say("alice", "hello", group=True, mention=True)
    chats.wait_for("quoting", "group")
    eventually(lambda: chats.network.reactions(asked), "the acknowledgement")
    to_group = [message for _, chat, message in server.sent if chat == GROUP]
    assert "900101@lid" in {message.extendedTextMessage.contextInfo.participant for message in to_group}
    assert "900101@lid" in {message.reactionMessage.key.participant for message in to_group}
    assert not any("unheard" in request.raw.decode() for request in chats.model.requests)


def test_on_the_owners_own_number(chats):
    chats.start({"selfChatMode": True})
    chats.say("mallory", "a friend writes to the owner")
    chats.say("alice", "are you coming?", group=True, mention=True)
    chats.model.script("Noted")
    note = chats.say("me", "note to self")
    assert chats.wait_for("Noted", "me")
    chats.settle()
    assert {each.chat for each in chats.network.shown()} == {"me", "bob"}
    assert len(chats.model.requests) == 1
    assert note not in chats.network.server.read
    assert chats.network.server.presences == ["unavailable"]


def test_reconnecting_then_login_and_logout(chats):
    server, gateway = chats.network.server, chats.gateway
    server.push_name = None
    chats.start()
    server.push_name = "Herd"
    for loss, recovery in [
        (events.KeepAliveTimeoutEv(), events.KeepAliveRestoredEv()),
        (events.DisconnectedEv(), events.ConnectedEv()),
    ]:
        server.emit(loss)
        chats.wait_for_state("connecting")
        server.emit(recovery)
        chats.wait_for_state("running")
    chats.ask("still there?", "Yes")
    assert (server.connections, server.presences) == (1, ["available", "available"])

    server.emit(events.StreamReplacedEv())
    assert "another program" in chats.wait_for_state("blocked")["reason"]
    chats.reload()
    server.log_out()
    assert "channels login" in chats.wait_for_state("blocked")["reason"]
    assert server.connections == 2

    gateway.reload()
    eventually(lambda: "not linked" in str(chats.status()["reason"]), "the reason")
    assert (chats.status()["state"], server.connections) == ("blocked", 2)

    login = gateway.later(gateway.home.cli, "channels", "login", "--channel", "whatsapp")
    eventually(lambda: server.connections == 3, "the QR code")
    server.scan()
    assert "█" in login.result().stdout
    assert "Linked whatsapp:default as +15550100" in login.result().stdout
    chats.wait_for_state("running")
    chats.ask("hello", "Linked")

    gateway.home.cli("channels", "logout", "--channel", "whatsapp")
    assert server.logged_out
    assert "not linked" in chats.wait_for_state("blocked")["reason"]


def test_a_kill_at_any_step_of_an_arrival_ends_in_an_answer(chats):
    server, folder = chats.network.server, chats.network.store.parent
    group, followups = build_jid(*GROUP.split("@")), {"queue": {"mode": "followup"}}
    server.known_lids["900101"] = "15550101"
    chats.start({"groups": {"*": {"requireMention": False}}}, messages=followups)
    worker = chats.status()["pid"]
    os.kill(chats.gateway.process.pid, signal.SIGSTOP)
    server.announce(lid("alice"), lid("alice"), notify="Alice")  # acknowledged, and never handed to us
    again = server.announce(lid("alice"), lid("alice"))  # not yet acknowledged
    key = Message(senderKeyDistributionMessage={"groupID": GROUP})
    server.deliver(key, group, lid("alice"))  # with the message itself lost
    for chat, sender, more in [
        (lid("mallory"), lid("mallory"), {}),
        (group, lid("mallory"), {"notify": '" participant="900101@lid" t="1" type="text">'}),
        (lid("alice"), lid("alice"), {"type": "reaction"}),
        (lid("alice"), lid("alice"), {"edit": "7"}),
        (build_jid("status", "broadcast"), lid("alice"), {}),
    ]:
        server.announce(chat, sender, t=1, **more)
    for word in ("one", "two"):
        chats.say("alice", word)
    third = folder / "spool/000000000003.v1"  # The group's key was the first.
    eventually(lambda: third.exists() and third.stat().st_size, "the spool")
    os.kill(worker, signal.SIGKILL)
    eventually(lambda: is_gone(worker), "the worker to end")
    chats.gateway.stop(signal.SIGKILL)

    (folder / "spool/000000000000.v1").write_bytes(b"\x0a\x7f torn")
    server.deliver(Message(conversation="three"), lid("alice"), lid("alice"), id=again)
    chats.start({"groups": {"*": {"requireMention": False}}}, messages=followups)
    chats.wait_for(LOST)
    chats.wait_for(LOST, "group")
    chats.settle()
    assert [text.rpartition("\n")[2] for text in chats.texts()] == ["one", "two", "three", LOST]
    assert [LOST in text for text in chats.texts("group")] == [True]
    assert not chats.shown("mallory")
    eventually(lambda: not list(folder.glob("*/*.v1")), "nothing to be left")
