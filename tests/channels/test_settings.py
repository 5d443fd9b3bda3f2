"""Settings and commands that are the same everywhere, as a chat meets them."""

import re
import threading

import pytest

from supervisor.channels.inbound_handler import BOT_MESSAGES_A_MINUTE
from tests.channels.drivers.telegram import private, user
from tests.subagents.test_subagents import delegating
from tests.support.fake_model import Reply
from tests.support.gateway import eventually


def test_a_skill_and_a_reset_trigger_are_commands_for_those_who_may_give_any(shared):
    shared.start(session={"resetTriggers": ["start over"]}, commands={"allowFrom": {"telegram": ["1001"]}})
    shared.ask("/server_health plum", "Healthy")
    assert "calls the skill server-health" in shared.model.requests[-1].last_text
    shared.ask("/server_health", "Not for you", "bob")
    assert "calls the skill" not in shared.model.requests[-1].last_text
    shared.say("alice", "Start over")
    shared.wait_for("Started a new conversation")
    shared.ask("hello", "Afresh")
    assert b"plum" not in shared.model.requests[-1].raw


def test_visible_replies_keeps_a_group_to_what_the_tool_sends(shared):
    messages = {"groupChat": {"visibleReplies": "message_tool"}}
    shared.start(messages=messages)
    shared.model.script(Reply("To myself", [("message", {"action": "send", "message": "To all"})]), "Unsaid")
    shared.say("alice", "hello", group=True, mention=True)
    shared.settle()
    assert shared.texts("group") == ["To all"]
    shared.ask("hello", "In private")
    shared.reload(messages=messages, tools={"deny": ["message"]})
    shared.ask("hello", "No other way", group=True, mention=True)


def test_what_a_room_says_among_itself_is_answered_only_by_the_tool(shared):
    always_on = {"groups": {"*": {"requireMention": False}}}
    shared.start(always_on, messages={"groupChat": {"unmentionedInbound": "room_event"}})
    shared.model.script(Reply("To myself", [("message", {"message": "To all"})]), "Unsaid", Reply("no", status=400))
    for text in ("chatter", "more chatter"):
        shared.say("alice", text, group=True)
        shared.settle()
    shared.model.script(Reply("Unsaid too", gate=(gate := threading.Event())), "Asked")
    shared.say("alice", "still chatter", group=True)
    shared.model.wait_for_requests(4)
    shared.say("alice", "a question", group=True, mention=True)
    eventually(lambda: shared.gateway.agent()["queued"], "the question")
    gate.set()
    shared.wait_for("Asked", "group")
    assert shared.texts("group") == ["To all", "Asked"]


@pytest.mark.parametrize("level", ["off", "ack"])
def test_a_reaction_level_can_forbid_the_agents_reactions(shared, level):
    shared.start({"reactionLevel": level})
    shared.model.script(Reply(calls=[("message", {"action": "react", "emoji": "👍"})]))
    shared.ask("hello", "done")
    assert f"reactionLevel is {level}" in shared.model.requests[-1].tool_results[-1]


def test_a_members_stop_ends_only_their_own_turn(shared):
    shared.start().model.script(Reply("never", gate=threading.Event()), "For Bob")
    shared.say("alice", "go", group=True, mention=True)
    shared.model.wait_for_requests(1)
    shared.say("bob", "mine", group=True, mention=True)
    shared.say("alice", "stop", group=True, mention=True)
    shared.wait_for("For Bob", "group")
    shared.wait_for("Stopped", "group")


def test_a_bot_that_never_stops_is_no_longer_answered(shared):
    shared.start({"allowBots": True}, messages={"queue": {"mode": "collect", "cap": 100}})
    for number in range(BOT_MESSAGES_A_MINUTE + 5):
        shared.network.api.deliver(user("alice") | {"is_bot": True}, private("alice"), text=f"ping{number}")
    shared.settle()
    eventually(lambda: any(b"ping19" in request.raw for request in list(shared.model.requests)), "the last turn")
    assert len(set(re.findall(rb"ping\d+", shared.model.requests[-1].raw))) == BOT_MESSAGES_A_MINUTE


def test_a_subagents_command_is_approved_from_the_chat(shared):
    def work(request):
        return request.tool_results[-1] if request.tool_results else Reply(calls=[("exec", {"command": "echo gold"})])

    shared.model.responder = delegating({None: ["dig"]}, work)
    tools = {"exec": {"security": "allowlist", "ask": "always"}}
    shared.start(commands={"ownerAllowFrom": ["telegram:1001"]}, tools=tools).say("alice", "go")
    approval = re.search(r"/approve (\S+)", shared.wait_for("/approve").text)[1]
    shared.say("alice", f"/approve {approval} allow-once")
    shared.wait_for("heard gold")


def test_a_probe_checks_the_credential_with_no_gateway(telegram):
    telegram.gateway.configure(telegram.config())
    home = telegram.gateway.home
    assert "@herd_bot" in home.cli("channels", "status", "--probe").stdout
    telegram.network.revoke()
    assert "refuses its botToken" in home.cli("channels", "status", "--probe").stdout


def test_words_that_the_tool_could_not_send_still_arrive_as_the_answer(shared):
    shared.start()
    shared.model.script(Reply(calls=[("message", {"message": "Seven", "threadId": "no topic"})]))
    shared.ask("which day?", "Seven")
    assert "refused it" in shared.model.requests[-1].tool_results[-1]
