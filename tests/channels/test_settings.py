"""Settings and commands that are the same everywhere, as a chat meets them."""

import re

from supervisor.channels.reception import BOT_MESSAGES_A_MINUTE
from tests.channels.drivers.telegram import private, user
from tests.subagents.test_subagents import delegating
from tests.support.fake_model import Reply
from tests.support.gateway import eventually


def test_a_skill_and_a_reset_trigger_are_commands_for_those_who_may_give_any(telegram):
    telegram.start(session={"resetTriggers": ["start over"]}, commands={"allowFrom": {"telegram": ["1001"]}})
    telegram.ask("/server_health plum", "Healthy")
    assert "calls the skill server-health" in telegram.model.requests[-1].last_text
    telegram.ask("/server_health", "Not for you", "bob")
    assert "calls the skill" not in telegram.model.requests[-1].last_text
    telegram.say("alice", "Start over")
    telegram.wait_for("Started a new conversation")
    telegram.ask("hello", "Afresh")
    assert b"plum" not in telegram.model.requests[-1].raw


def test_visible_replies_keeps_a_group_to_what_the_tool_sends(telegram):
    messages = {"groupChat": {"visibleReplies": "message_tool"}}
    telegram.start(messages=messages)
    telegram.model.script(Reply("To myself", [("message", {"action": "send", "message": "To all"})]), "Unsaid")
    telegram.say("alice", "hello", group=True, mention=True)
    telegram.settle()
    assert telegram.texts("group") == ["To all"]
    telegram.ask("hello", "In private")
    telegram.reload(messages=messages, tools={"deny": ["message"]})
    telegram.ask("hello", "No other way", group=True, mention=True)


def test_a_bot_that_never_stops_is_no_longer_answered(telegram):
    telegram.start({"allowBots": True}, messages={"queue": {"mode": "collect", "cap": 100}})
    for number in range(BOT_MESSAGES_A_MINUTE + 5):
        telegram.network.api.deliver(user("alice") | {"is_bot": True}, private("alice"), text=f"ping{number}")
    telegram.settle()
    eventually(lambda: any(b"ping19" in request.raw for request in list(telegram.model.requests)), "the last turn")
    assert len(set(re.findall(rb"ping\d+", telegram.model.requests[-1].raw))) == BOT_MESSAGES_A_MINUTE


def test_a_subagents_command_is_approved_from_the_chat(telegram):
    def work(request):
        return request.tool_results[-1] if request.tool_results else Reply(calls=[("exec", {"command": "echo gold"})])

    telegram.model.responder = delegating({None: ["dig"]}, work)
    tools = {"exec": {"security": "allowlist", "ask": "always"}}
    telegram.start(commands={"ownerAllowFrom": ["telegram:1001"]}, tools=tools).say("alice", "go")
    approval = re.search(r"/approve (\S+)", telegram.wait_for("/approve").text)[1]
    telegram.say("alice", f"/approve {approval} allow-once")
    telegram.wait_for("heard gold")


def test_a_probe_checks_the_credential_with_no_gateway(telegram):
    telegram.gateway.configure(telegram.config())
    home = telegram.gateway.home
    assert "@herd_bot" in home.cli("channels", "status", "--probe").stdout
    telegram.network.revoke()
    assert "refuses its botToken" in home.cli("channels", "status", "--probe").stdout


def test_words_that_the_tool_could_not_send_still_arrive_as_the_answer(telegram):
    telegram.start()
    telegram.model.script(Reply(calls=[("message", {"message": "Seven", "threadId": "no topic"})]))
    telegram.ask("which day?", "Seven")
    assert "refused it" in telegram.model.requests[-1].tool_results[-1]
