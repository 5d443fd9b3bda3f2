"""What a chat sees of a run."""

import re
import threading

from agentproc.protocol.turns import SILENT_REPLY
from tests.channels.telegram.bot_api import Refusal
from tests.support.fake_model import Reply
from tests.support.gateway import eventually

READ = ("read", {"path": "AGENTS.md"})


def blocks(**more):
    return {
        "defaults": {"blockStreamingDefault": "on", "blockStreamingChunk": {"minChars": 10, "maxChars": 120}} | more
    }


def test_blocks_arrive_once_and_in_order_around_a_tool_call(telegram):
    telegram.start(agents=blocks())
    code = [f"step_{number}()" for number in range(30)]
    resume = threading.Event()
    before = Reply(["First paragraph.\n\n", "- milk\n- eggs"], [READ], stall_after=3, resume=resume, reasoning="SECRET")
    telegram.model.script(before, "```py\n" + "\n".join(code) + "\n```\n\nThe last word. NO_REPLY")
    telegram.say("alice", "/verbose on")
    telegram.say("alice", "go")
    telegram.wait_for("First paragraph.")
    eventually(lambda: telegram.network.api.called("sendChatAction"), "typing")
    resume.set()
    telegram.wait_for("The last word.")
    telegram.settle()
    shown = telegram.shown()[1:]
    assert [each.text for each in shown[:2]] == ["First paragraph.", "• milk\n• eggs"]
    assert re.fullmatch(r"🛠️ read .*AGENTS.md", shown[2].text)
    assert [line for each in shown[3:] for kind, text in each.styled if kind == "pre" for line in text.split()] == code
    assert len(shown) > 5
    assert shown[-1].text.endswith("The last word.")
    assert not re.search("SECRET|NO_|```", str(telegram.network.api.calls))


def test_break_modes_coalescing_and_the_switch_of_a_channel(telegram):
    text = "First paragraph.\n\nSecond paragraph.\n\nThe end"

    def messages(account=None, **root):
        telegram.reload(account, **root)
        before = len(telegram.texts())
        telegram.model.script(text)
        telegram.say("alice", "go")
        telegram.settle()
        return telegram.texts()[before:]

    telegram.start()
    assert messages() == [text]
    assert messages(agents=blocks(blockStreamingBreak="message_end")) == text.split("\n\n")
    merged = messages(agents=blocks(blockStreamingCoalesce={"minChars": 30, "maxChars": 40, "idleMs": 60_000}))
    assert merged == ["First paragraph.\n\nSecond paragraph.", "The end"]
    assert messages({"blockStreaming": False}, agents=blocks()) == [text]
    assert messages({"chunkMode": "newline", "responsePrefix": "[bot]"})[0] == "[bot] First paragraph."


def test_a_preview_grows_into_the_answer_or_is_withdrawn(telegram):
    telegram.start({"streaming": {"mode": "partial"}})
    api, resume = telegram.network.api, threading.Event()
    telegram.model.script(Reply(["So far NO_", "REPLY", " " + "and on. " * 600, "End"], stall_after=2, resume=resume))
    telegram.say("alice", "go")
    preview = telegram.wait_for("So far")
    assert preview.text == "So far"
    resume.set()
    telegram.wait_for("End")
    first, second = telegram.shown()
    assert first.id == preview.id
    assert f"{first.text} {second.text}".split() == ("So far " + "and on. " * 600 + "End").split()

    telegram.model.script(Reply(["Half a thought", "."], stall_after=2))
    telegram.say("alice", "again")
    telegram.wait_for("Half a thought")
    telegram.say("alice", "/stop")
    eventually(lambda: len(api.sent) == 3 and "Half" not in str(telegram.texts()), "the preview to go")

    resume = threading.Event()
    telegram.model.script(Reply(["Deleted meanwhile", ", so sent anew"], stall_after=2, resume=resume))
    telegram.say("alice", "once more")
    telegram.wait_for("Deleted meanwhile")
    api.sent.pop()
    resume.set()
    assert telegram.wait_for("anew").text == "Deleted meanwhile, so sent anew"


def test_silence_and_failures(telegram):
    telegram.start()
    telegram.model.script(SILENT_REPLY)
    telegram.say("alice", "no need to answer")
    telegram.settle()
    assert telegram.texts() == []

    telegram.model.script(Reply("no such model", status=400))
    telegram.say("alice", "fail")
    assert "no such model" in telegram.wait_for("could not be answered").text

    telegram.model.script(f"Look\nMEDIA: {telegram.gateway.home.config}\nMEDIA: https://example.org/a.png")
    telegram.say("alice", "send me the config")
    telegram.wait_for("https://example.org/a.png")
    assert "could not be attached" in telegram.texts()[-2]
    assert not any(each.file for each in telegram.shown())

    telegram.network.api.faults["sendMessage"].append(Refusal("bot was blocked by the user", 403))
    telegram.model.script("lost")
    telegram.say("alice", "blocked")
    telegram.wait_for("could not be delivered")
    assert any("blocked by the user" in warning for warning in telegram.gateway.status()["warnings"])


def test_steering_and_a_second_person_during_a_slow_tool(telegram):
    telegram.start(commands={"ownerAllowFrom": [f"telegram:{telegram.network.id_of('alice')}"]})
    workspace = telegram.gateway.home.workspace
    wait = ("exec", {"command": "touch began; until test -e go; do sleep 0.02; done; echo waited"})
    telegram.model.script(Reply(calls=[wait]), "For Bob", "For Alice")
    telegram.say("alice", "a slow task")
    eventually((workspace / "began").exists, "the tool")
    telegram.say("alice", "in blue, please")
    telegram.say("bob", "a private matter")
    telegram.wait_for("For Bob", "bob")
    (workspace / "go").touch()
    telegram.wait_for("For Alice")
    telegram.settle()
    _, bobs, alices = telegram.model.requests
    assert [role for role, _ in alices.turns[-2:]] == ["tool", "user"]
    assert alices.raw.count(b"in blue") == 1
    assert b"private matter" not in alices.raw
    assert b"slow task" not in bobs.raw
    assert telegram.texts() == ["For Alice"]


def test_a_burst_is_one_turn_and_a_repeated_delivery_none(telegram):
    telegram.start({"replyToMode": "first"}, messages={"inbound": {"debounceMs": 1000}, "queue": {"mode": "followup"}})
    api = telegram.network.api
    telegram.model.script("All three")
    with api._changed:
        first, *_ = (telegram.say("alice", word) for word in ("one", "two", "three"))
        repeats = [update["message"] for update in api.updates]
    assert telegram.wait_for("All three").reply_to == first
    for message in repeats:
        api.redeliver(message)
    telegram.settle()
    (request,) = telegram.model.requests
    assert request.last_text.endswith("one\ntwo\nthree")
    assert telegram.gateway.log.count("telegram from 1001 goes to") == 1


def test_a_command_is_approved_from_the_chat_by_its_owner_only(telegram):
    owner = f"telegram:{telegram.network.id_of('alice')}"
    telegram.start(commands={"ownerAllowFrom": [owner]}, tools={"exec": {"security": "allowlist", "ask": "always"}})
    telegram.model.script(Reply(calls=[("exec", {"command": "echo approved > out.txt"})]), "Ran it")
    telegram.say("alice", "run it")
    approval = re.search(r"/approve (\S+)", telegram.wait_for("/approve").text)[1]
    telegram.say("bob", f"/approve {approval} allow-once")
    eventually(lambda: telegram.texts("bob"), "a refusal")
    assert not (telegram.gateway.home.workspace / "out.txt").exists()
    telegram.say("alice", f"/approve {approval} allow-once")
    telegram.wait_for("Ran it")
    assert (telegram.gateway.home.workspace / "out.txt").read_text() == "approved\n"


def test_activation_and_a_session_that_may_not_send(telegram):
    deny = {"action": "deny", "match": {"channel": "telegram", "keyPrefix": "telegram:direct:1001"}}
    telegram.start(commands={"ownerAllowFrom": ["tg:1002"]}, session={"sendPolicy": {"rules": [deny]}})
    telegram.say("alice", "/activation always", group=True)
    telegram.wait_for("Only an owner", "group")
    telegram.say("bob", "/activation@herd_bot always", group=True)
    telegram.wait_for("now always", "group")
    telegram.ask("no mention", "Heard", group=True)
    telegram.say("alice", "in private")
    telegram.settle()
    assert (len(telegram.model.requests), telegram.texts()) == (2, [])
