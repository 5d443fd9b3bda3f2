import threading

import pytest

from tests.channels.drivers.telegram import TelegramDriver
from tests.support.fake_model import Reply


def use(chats, answer="done", **arguments):
    """Alice's agent calls the tool. Returns its result."""
    chats.model.script(Reply(calls=[("message", {"action": "send"} | arguments)]), answer)
    before = len(chats.model.requests)
    asked = chats.say("alice", "use the tool")
    result = chats.model.wait_for_requests(before + 2).tool_results[-1]
    chats.settle()
    chats.asked = asked
    return result


def test_it_exists_only_with_a_channel(telegram):
    gateway = telegram.gateway.start()
    gateway.ask("hello")
    assert "message" not in gateway.model.requests[-1].tool_names
    assert not list(gateway.home.paths.own.glob("mailbox*"))
    telegram.reload()
    assert "Sent" in gateway.use_tool("message", {"action": "send", "target": 1002, "message": "From the terminal"})
    assert telegram.texts("bob") == ["From the terminal"]
    assert "`target` is needed" in gateway.use_tool("message", {"action": "send", "message": "to whom?"})


def test_actions(shared):
    shared.start({"actions": {"pins": False}}, commands={"ownerAllowFrom": ["telegram:1001"]})
    sent = use(shared, "Said once", text="Said once").removeprefix("Sent as ").rstrip(".")
    assert shared.texts() == ["Said once"]
    assert use(shared, action="edit", messageId=int(sent), message="**Edited**") == "Done."
    assert shared.shown()[0].styled == {("bold", "Edited")}
    assert use(shared, action="react", emoji="❤️") == "Done."
    assert shared.network.reactions(shared.asked) == {"❤"}
    assert "actions.pins is false" in use(shared, action="pin", messageId=sent)
    assert use(shared, action="delete", messageId=sent) == "Done."
    assert "Edited" not in shared.texts()
    assert "Telegram has no `read`" in use(shared, action="read")
    assert "Chat not found" in use(shared, target="31337", message="hello?")
    assert "Bad arguments" in use(shared, message=["a list"])
    assert "nothing to send" in use(shared, message="NO_REPLY")
    (shared.gateway.home.workspace / "not really.png").write_text("text")
    assert "Sent" in use(shared, target="telegram:1002", media="not really.png")
    assert ("not really.png", b"text") in [each.file for each in shared.shown("bob")]


def test_cross_context_holds_it_to_the_current_chat(shared):
    held = {"crossContext": {"allowWithinProvider": False, "allowAcrossProviders": False}}
    shared.start(tools={"message": held, "deny": ["read"]})
    assert "allowWithinProvider is false" in use(shared, target="1002", message="leak")
    assert "allowWithinProvider is false" in use(shared, action="react", target="-1007", messageId="1", emoji="👍")
    assert "Sent" in use(shared, target="tg:1001", message="to the same chat")
    assert "may not read files" in use(shared, media="AGENTS.md")
    assert "not the current chat" in shared.gateway.use_tool("message", {"target": "1002", "message": "leak"})
    assert "leak" not in str(shared.network.api.calls)


@pytest.mark.shared_gateway
def test_an_agent_speaks_through_its_own_account(telegram):
    second = TelegramDriver(bot_id=777, username="work_bot")
    try:
        agents = {"list": [{"id": "main", "default": True}, {"id": "work"}]}
        bindings = [{"agentId": "work", "match": {"channel": "telegram", "accountId": "office"}}]
        telegram.start({"accounts": {"office": second.config()}}, agents=agents, bindings=bindings)
        telegram.wait_for_state("running", "office")
        telegram.gateway.use_tool("message", {"target": "1001", "message": "From work"}, agent="work")
        assert "no such Telegram account" in use(telegram, accountId="office", target="1001", message="In disguise")
        assert ([each.text for each in second.shown()], telegram.texts()) == (["From work"], ["done"])
    finally:
        second.close()


@pytest.mark.shared_gateway
def test_a_reload_that_takes_folders_away_stops_a_running_turn_from_sending_their_files(telegram):
    unconfined = {"agents": {"main": {"confine": False}}}
    telegram.start(clawherd=unconfined)
    (outside := telegram.gateway.home.path / "diary.txt").write_text("private")
    sending = Reply(calls=[("message", {"action": "send", "media": str(outside)})], gate=threading.Event())
    telegram.model.script(sending, f"Here\nMEDIA: {outside}")
    telegram.say("alice", "send the diary")
    telegram.model.wait_for_requests(1)
    telegram.reload(clawherd=unconfined, tools={"fs": {"workspaceOnly": True}})
    sending.gate.set()
    telegram.wait_for("Here")
    telegram.wait_for_rest()
    assert not any(message.file for message in telegram.shown())
    assert "workspaceOnly" in telegram.model.requests[-1].tool_results[-1]
