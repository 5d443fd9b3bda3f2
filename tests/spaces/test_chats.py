"""Spaces as people meet them in a chat: attachments, and files sent back."""

import re

from tests.channels.conftest import telegram  # noqa: F401
from tests.spaces.household import under_both_enforcers
from tests.support.fake_model import Reply
from tests.support.gateway import eventually


@under_both_enforcers
def test_an_attachment_opens_and_is_sent_only_in_its_own_chat(telegram, enforcer):  # noqa: F811
    chats, model, home = telegram, telegram.model, telegram.gateway.home
    root = {"commands": {"ownerAllowFrom": ["telegram:1001"]}, "clawherd": {"confinement": {"enforcer": enforcer}}}
    chats.start({"groupAllowFrom": ["1001", "1002"]}, **root)
    ways = {"alice": ("alice", {}), "bob": ("bob", {}), "group": ("alice", {"group": True, "mention": True})}
    saved = {}
    for chat, (person, how) in ways.items():
        chats.ask("Keep this.", "Kept.", person, file=("letter.txt", "text/plain", f"canary-{chat}".encode()), **how)
        saved[chat] = re.search(r"saved as (.+?)\]", model.requests[-1].last_text)[1]
    assert len(list(home.workspace.glob("media/inbound/*"))) == 1

    for chat, (person, how) in ways.items():
        calls = [("message", {"action": "send", "media": path}) for path in saved.values()]
        calls += [call for path in saved.values() for call in (("read", {"path": path}), ("pdf", {"pdf": path}))]
        model.script(Reply(calls=calls), "\n".join(["Here.", *(f"MEDIA: {path}" for path in saved.values())]))
        chats.say(person, "Send them all.", **how)
        eventually(lambda chat=chat: sum(bool(each.file) for each in chats.shown(chat)) == 2)
        chats.wait_for_rest()
        assert {each.file[1] for each in chats.shown(chat) if each.file} == {f"canary-{chat}".encode()}
        assert set(re.findall(r"canary-(\w+)", model.requests[-1].raw.decode())) == {chat}
