"""Who is asked about a command, who may answer, and what "always" covers."""

import json

from supervisor.features.approvals.requests import ListApprovals
from tests.channels.drivers.telegram import PEOPLE
from tests.support.fake_model import Reply
from tests.support.gateway import eventually

ALICE, BOB = (f"telegram:{PEOPLE[name]}" for name in ("alice", "bob"))
ASKING = {"tools": {"exec": {"mode": "ask"}}}
HOUSEHOLD = {"commands": {"ownerAllowFrom": [ALICE]}, "clawherd": {"people": {"Bob": {"ids": [BOB]}}}, **ASKING}
OPEN = {"dmPolicy": "open", "allowFrom": [PEOPLE["alice"], PEOPLE["bob"], "*"], "groups": {"*": {}}}


def begin(chats, person, command, group=False):
    chats.wait_for_rest()
    chats.forget()
    chats.model.script(Reply(calls=[("exec", {"command": command})]), "finished")
    chats.say(person, "do it", group=group, mention=group)


def result(chats, chat):
    chats.wait_for("finished", chat)
    return chats.model.requests[-1].tool_results[-1]


def is_asked_about(chats, person, command, group=False):
    """The request, which is then denied."""
    begin(chats, person, command, group)
    request = chats.wait_for("/approve")
    chats.network.press("alice", request, "Deny")
    assert "denied" in result(chats, "group" if group else person)
    return request


def test_the_owner_is_asked_and_always_covers_one_command_of_one_person(telegram, home):
    telegram.start(OPEN, **HOUSEHOLD)
    begin(telegram, "bob", "uname -s")
    request = telegram.wait_for("/approve")
    for fact in ("Bob (member)", "a direct chat on telegram", "uname -s", "this command, in this folder, for Bob"):
        assert fact in request.text
    assert not telegram.wait_for("owner has been asked", "bob").buttons
    telegram.network.press("bob", request, "Allow once")
    telegram.wait_for("may not answer")
    telegram.say("bob", request.buttons["Allow once"])
    telegram.wait_for("may not answer", "bob")
    telegram.network.press("alice", request, "Always allow")
    assert "Linux" in result(telegram, "bob")

    begin(telegram, "bob", "uname -s")
    assert "Linux" in result(telegram, "bob") and not telegram.texts()
    is_asked_about(telegram, "bob", "uname -a")
    assert "the group telegram:-1007" in is_asked_about(telegram, "bob", "uname -s", group=True).text
    is_asked_about(telegram, "alice", "uname -s")
    assert not any("has been asked" in text for text in telegram.texts())
    assert "main" not in json.loads((home.state / "exec-approvals.json").read_text())["agents"]

    for group in (False, True):
        begin(telegram, "mallory", "uname -s", group)
        assert "a guest cannot ask" in result(telegram, "group" if group else "mallory") and not telegram.texts()

    (remembered,) = home.json("approvals", "get")["remembered"]
    assert remembered["for"] == "Bob" and remembered["command"].endswith("&& uname -s")
    home.cli("approvals", "revoke", remembered["id"])
    assert "no remembered command" in home.cli("approvals", "revoke", "--for", "Bob", status=1).stderr
    is_asked_about(telegram, "bob", "uname -s")

    first, *later = home.json("approvals", "history")
    assert (first["askedBy"], first["decision"], len(later)) == ("Bob (member)", "allow-always", 4)
    assert first["decidedBy"] == f"{ALICE} (owner) in a direct chat on telegram"

    begin(telegram, "bob", "echo " + "long " * 1000)
    assert telegram.wait_for("/approve").buttons and telegram.texts()[-1].startswith("Within")
    telegram.say("bob", "/stop")
    assert not telegram.wait_for("ended unanswered").buttons
    eventually(lambda: not telegram.gateway.call(ListApprovals()))
    telegram.model.unused_replies.clear()


def test_with_no_owner_the_answer_is_a_quick_no(telegram):
    telegram.start(**ASKING)
    telegram.model.script(Reply(calls=[("exec", {"command": "uname"})]), "finished")
    telegram.say("bob", "do it")
    assert "commands.ownerAllowFrom" in result(telegram, "bob")
