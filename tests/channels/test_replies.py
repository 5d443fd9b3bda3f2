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


def test_blocks_arrive_once_and_in_order_around_a_tool_call(shared):
    shared.start(agents=blocks())
    code = [f"step_{number}()" for number in range(30)]
    resume = threading.Event()
    before = Reply(["First paragraph.\n\n", "- milk\n- eggs"], [READ], stall_after=3, resume=resume, reasoning="SECRET")
    shared.model.script(before, "```py\n" + "\n".join(code) + "\n```\n\nThe last word. NO_REPLY")
    shared.say("alice", "/verbose on")
    shared.say("alice", "go")
    shared.wait_for("First paragraph.")
    eventually(lambda: shared.network.api.called("sendChatAction"), "typing")
    resume.set()
    shared.wait_for("The last word.")
    shared.settle()
    shown = shared.shown()[1:]
    assert [each.text for each in shown[:2]] == ["First paragraph.", "• milk\n• eggs"]
    assert re.fullmatch(r"🛠️ read AGENTS.md", shown[2].text)
    assert [line for each in shown[3:] for kind, text in each.styled if kind == "pre" for line in text.split()] == code
    assert len(shown) > 5
    assert shown[-1].text.endswith("The last word.")
    assert not re.search("SECRET|NO_|```", str(shared.network.api.calls))


def test_break_modes_coalescing_and_the_switch_of_a_channel(shared):
    text = "First paragraph.\n\nSecond paragraph.\n\nThe end"

    def messages(account=None, **root):
        shared.reload(account, **root)
        before = len(shared.texts())
        shared.model.script(text)
        shared.say("alice", "go")
        shared.settle()
        return shared.texts()[before:]

    assert messages() == [text]
    assert messages(agents=blocks(blockStreamingBreak="message_end")) == text.split("\n\n")
    merged = messages(agents=blocks(blockStreamingCoalesce={"minChars": 30, "maxChars": 40, "idleMs": 60_000}))
    assert merged == ["First paragraph.\n\nSecond paragraph.", "The end"]
    assert messages({"blockStreaming": False}, agents=blocks()) == [text]
    assert messages({"chunkMode": "newline", "responsePrefix": "[bot]"})[0] == "[bot] First paragraph."


def test_a_preview_grows_into_the_answer_or_is_withdrawn(shared):
    shared.start({"streaming": {"mode": "partial"}})
    api, resume = shared.network.api, threading.Event()
    shared.model.script(Reply(["So far NO_", "REPLY", " " + "and on. " * 600, "End"], stall_after=2, resume=resume))
    shared.say("alice", "go")
    preview = shared.wait_for("So far")
    assert preview.text == "So far"
    resume.set()
    shared.wait_for("End")
    first, second = shared.shown()
    assert first.id == preview.id
    assert f"{first.text} {second.text}".split() == ("So far " + "and on. " * 600 + "End").split()

    shared.model.script(Reply(["Half a thought", "."], stall_after=2))
    shared.say("alice", "again")
    shared.wait_for("Half a thought")
    shared.say("alice", "/stop")
    eventually(lambda: len(api.sent) == 3 and "Half" not in str(shared.texts()), "the preview to go")

    resume = threading.Event()
    shared.model.script(Reply(["Deleted meanwhile", ", so sent anew"], stall_after=2, resume=resume))
    shared.say("alice", "once more")
    shared.wait_for("Deleted meanwhile")
    api.sent.pop()
    resume.set()
    assert shared.wait_for("anew").text == "Deleted meanwhile, so sent anew"


def test_silence_and_failures(shared):
    shared.start()
    shared.model.script(SILENT_REPLY)
    shared.say("alice", "no need to answer")
    shared.settle()
    assert shared.texts() == []

    shared.model.script(Reply("no such model", status=400))
    shared.say("alice", "fail")
    assert "no such model" in shared.wait_for("could not be answered").text

    shared.model.script(f"Look\nMEDIA: {shared.gateway.home.config}\nMEDIA: https://example.org/a.png")
    shared.say("alice", "send me the config")
    shared.wait_for("https://example.org/a.png")
    assert "could not be attached" in shared.texts()[-2]
    assert not any(each.file for each in shared.shown())

    shared.network.api.faults["sendMessage"].append(Refusal("bot was blocked by the user", 403))
    shared.model.script("lost")
    shared.say("alice", "blocked")
    shared.wait_for("could not be delivered")
    assert any("blocked by the user" in warning for warning in shared.gateway.status()["warnings"])


def test_steering_and_a_second_person_during_a_slow_tool(shared):
    shared.start(commands={"ownerAllowFrom": [f"telegram:{shared.network.id_of('alice')}"]})
    workspace = shared.gateway.home.workspace
    wait = ("exec", {"command": "touch began; until test -e go; do sleep 0.02; done; echo waited"})
    shared.model.script(Reply(calls=[wait]), "For Bob", "For Alice")
    shared.say("alice", "a slow task")
    eventually((workspace / "began").exists, "the tool")
    shared.say("alice", "in blue, please")
    shared.say("bob", "a private matter")
    shared.wait_for("For Bob", "bob")
    (workspace / "go").touch()
    shared.wait_for("For Alice")
    shared.settle()
    _, bobs, alices = shared.model.requests
    assert [role for role, _ in alices.turns[-2:]] == ["tool", "user"]
    assert alices.raw.count(b"in blue") == 1
    assert b"private matter" not in alices.raw
    assert b"slow task" not in bobs.raw
    assert shared.texts() == ["For Alice"]


def test_a_burst_is_one_turn_and_a_repeated_delivery_none(shared):
    shared.start({"replyToMode": "first"}, messages={"inbound": {"debounceMs": 1000}, "queue": {"mode": "followup"}})
    api = shared.network.api
    shared.model.script("All three")
    routed = shared.gateway.log.count("telegram from 1001 goes to")
    with api._changed:
        first, *_ = (shared.say("alice", word) for word in ("one", "two", "three"))
        repeats = [update["message"] for update in api.updates]
    assert shared.wait_for("All three").reply_to == first
    for message in repeats:
        api.redeliver(message)
    shared.settle()
    (request,) = shared.model.requests
    assert request.last_text.endswith("one\ntwo\nthree")
    assert shared.gateway.log.count("telegram from 1001 goes to") == routed + 1


def test_a_command_is_approved_from_the_chat_by_its_owner_only(shared):
    owner = f"telegram:{shared.network.id_of('alice')}"
    shared.start(commands={"ownerAllowFrom": [owner]}, tools={"exec": {"security": "allowlist", "ask": "always"}})
    shared.model.script(Reply(calls=[("exec", {"command": "echo approved > out.txt"})]), "Ran it")
    shared.say("alice", "run it")
    approval = re.search(r"/approve (\S+)", shared.wait_for("/approve").text)[1]
    shared.say("bob", f"/approve {approval} allow-once")
    eventually(lambda: shared.texts("bob"), "a refusal")
    assert not (shared.gateway.home.workspace / "out.txt").exists()
    shared.say("alice", f"/approve {approval} allow-once")
    shared.wait_for("Ran it")
    assert (shared.gateway.home.workspace / "out.txt").read_text() == "approved\n"


def test_activation_and_a_session_that_may_not_send(shared):
    deny = {"action": "deny", "match": {"channel": "telegram", "keyPrefix": "telegram:direct:1001"}}
    shared.start(commands={"ownerAllowFrom": ["tg:1002"]}, session={"sendPolicy": {"rules": [deny]}})
    shared.say("alice", "/activation always", group=True)
    shared.wait_for("Only an owner", "group")
    shared.say("bob", "/activation@herd_bot always", group=True)
    shared.wait_for("now always", "group")
    shared.ask("no mention", "Heard", group=True)
    shared.say("alice", "in private")
    shared.settle()
    assert (len(shared.model.requests), shared.texts()) == (2, [])
    shared.say("bob", "/activation mention", group=True)
    shared.wait_for("now mention", "group")
