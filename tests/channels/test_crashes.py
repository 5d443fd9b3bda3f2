"""Any process may die at any moment: every message still gets its answer or a notice, once and in order."""

import os
import random
import re
import signal
import threading
from collections import Counter
from contextlib import suppress

from supervisor.channels.requests import REPEAT_MARK
from tests.channels.drivers.telegram import user
from tests.support.fake_model import Reply
from tests.support.gateway import eventually

MESSAGES = 1000
CHATS = 20
WAVE = 40
PARKED = "set aside unanswered"


def use_a_tool_then_answer(request):
    number = re.search(r"question (\d+)", request.last_text)[1]
    if request.last_role == "user" and int(number) % 8 == 0:
        return Reply(calls=[("exec", {"command": f"echo {number} >> ran.txt"})])
    return Reply(f"answer {number}")


def test_a_thousand_messages_while_processes_are_killed(telegram):
    gateway, api, chance = telegram.gateway, telegram.network.api, random.Random(5)
    gateway.model.responder = use_a_tool_then_answer
    queue = {"mode": "followup", "cap": MESSAGES}
    telegram.start({"dmPolicy": "open", "allowFrom": ["*"]}, messages={"queue": queue})
    victims = ["agent"] * 14 + ["worker"] * 6 + ["supervisor"] * 5
    chance.shuffle(victims)

    def kill(victim):
        if victim == "supervisor":
            gateway.stop(signal.SIGKILL)
            gateway.start()
        else:
            with suppress(ProcessLookupError):
                os.kill(eventually(lambda: (gateway.agent() if victim == "agent" else telegram.status())["pid"]), 9)

    def outcomes(chat):
        return [message["text"] for message in list(api.sent) if message["chat"]["id"] == chat]

    def answered():
        texts = [message["text"] for message in list(api.sent)]
        parked = sum(PARKED in text and not text.startswith(REPEAT_MARK) for text in texts)
        return len({text.split()[-1] for text in texts if PARKED not in text}) + parked

    for wave, victim in enumerate(victims):
        for number in range(wave * WAVE, (wave + 1) * WAVE):
            chat = 1 + number % CHATS
            api.deliver(user("alice") | {"id": chat}, {"id": chat, "type": "private"}, text=f"question {number}")
        target = wave * WAVE + chance.randrange(WAVE // 2)
        eventually(lambda target=target: answered() >= target, f"{target} answers")
        kill(victim)
    eventually(lambda: answered() >= MESSAGES, "every answer")
    eventually(lambda: not telegram.status()["unsent"] and not api.updates, "an empty mailbox")

    for chat in range(1, CHATS + 1):
        asked = iter(range(chat - 1, MESSAGES, CHATS))
        previous = None
        for text in outcomes(chat):
            bare = text.removeprefix(f"{REPEAT_MARK}\n")
            if bare == text or bare != previous:
                number = next(asked)
                assert bare == f"answer {number}" or PARKED in bare, outcomes(chat)
            previous = bare
        assert next(asked, None) is None, outcomes(chat)
    runs = Counter((gateway.home.workspace / "ran.txt").read_text().split())
    assert max(runs.values()) == 1
    assert len(runs) > MESSAGES // 16
    marked = sum(message["text"].startswith(REPEAT_MARK) for message in api.sent)
    print(f"{len(api.sent)} sent, {marked} marked, {sum(PARKED in m['text'] for m in api.sent)} parked")


def test_killed_during_a_tool_and_just_before_the_send(telegram):
    gateway, api, workspace = telegram.gateway, telegram.network.api, telegram.gateway.home.workspace
    telegram.start()
    gateway.model.script(Reply(calls=[("exec", {"command": "echo ran >> ran.txt; sleep 600"})]), "All done")
    api.faults["sendMessage"].append(held := threading.Event())
    telegram.say("alice", "do it")
    eventually((workspace / "ran.txt").exists, "the tool")
    gateway.stop(signal.SIGKILL)
    gateway.start()
    eventually(lambda: api.called("sendMessage"), "the send")
    gateway.stop(signal.SIGKILL)
    held.set()
    gateway.start()
    telegram.settle()
    assert telegram.texts() == [f"{REPEAT_MARK}\nAll done"]
    assert (workspace / "ran.txt").read_text() == "ran\n"
    assert "outcome unknown" in gateway.model.requests[1].tool_results[0]
    assert len(gateway.model.requests) == 2


def test_a_message_that_keeps_crashing_is_parked_and_its_sender_told(telegram):
    gateway, never = telegram.gateway, threading.Event()
    telegram.start()
    gateway.model.script(*[Reply("late", gate=never)] * 3)
    telegram.say("alice", "/new poison")
    for attempt, victim in enumerate(("agent", "supervisor", "agent"), 1):
        assert gateway.model.wait_for_requests(attempt).last_text.endswith("poison")
        if victim == "agent":
            os.kill(gateway.agent()["pid"], signal.SIGKILL)
        else:
            telegram.say("bob", "/whoami")  # whose commit follows the one that counts this start
            eventually(lambda: telegram.texts("bob"))
            gateway.stop(signal.SIGKILL)
            gateway.start()
    telegram.wait_for(PARKED)
    telegram.ask("next", "Fine again")
    assert len(telegram.texts()) == 2
    assert len(gateway.home.transcripts()) == 1


def test_an_outage_delays_answers_and_keeps_their_order(telegram):
    api, gate = telegram.network.api, threading.Event()
    telegram.start(messages={"queue": {"mode": "followup"}})
    telegram.model.script(Reply("first", gate=gate), "second")
    telegram.say("alice", "one")
    telegram.say("alice", "two")
    eventually(lambda: not api.updates, "the acknowledgement")
    api.stop()
    assert telegram.wait_for_state("connecting")["reason"]
    gate.set()
    eventually(lambda: telegram.status()["unsent"] == 2, "both answers")
    assert telegram.gateway.stop() == 0
    telegram.gateway.start()
    api.start()
    telegram.wait_for("second")
    assert telegram.texts() == ["first", "second"]


def test_a_stream_that_a_crash_cut_off_is_marked_when_it_comes_again(telegram):
    defaults = {"blockStreamingDefault": "on", "blockStreamingChunk": {"minChars": 5}}
    telegram.start(agents={"defaults": defaults})
    look = Reply("Let me look.", calls=[("read", {"path": "AGENTS.md"})])
    telegram.model.script(look, Reply(["First part.\n\n", "Second", "."], stall_after=3), "Once more, whole.")
    telegram.say("alice", "go")
    telegram.wait_for("First part.")
    os.kill(telegram.gateway.agent()["pid"], signal.SIGKILL)
    telegram.wait_for("whole")
    assert telegram.texts() == ["Let me look.", "First part.", f"{REPEAT_MARK}\nOnce more, whole."]
