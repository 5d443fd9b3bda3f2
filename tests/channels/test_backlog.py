"""However much is sent during a turn, all of it reaches the agent, whole."""

import threading
from itertools import pairwise

from agentproc.protocol.turns import Attachment
from supervisor.base.envelope import OPERATOR
from supervisor.gateway.turns.batching import MAX_BATCH_CHARS, MAX_RUN_BYTES, MAX_WAITING_BYTES, fitting
from supervisor.gateway.turns.run import Reply as NoReply
from supervisor.gateway.turns.run import Submission, new_input
from tests.support.fake_model import Reply
from tests.support.gateway import eventually


def test_sixty_long_texts_and_thirty_documents(telegram):
    gateway, model = telegram.start_with_owner().gateway, telegram.model
    model.script(Reply("first", gate=(go := threading.Event())))
    model.responder = lambda request: "noted"
    telegram.say("alice", "work")
    model.wait_for_requests(1)
    texts = [f"<{number}> {'word ' * 400}</{number}>" for number in range(60)]
    files = [bytes([number]) * (MAX_WAITING_BYTES // 24) for number in range(30)]
    for text in texts:
        telegram.say("alice", text)
    for number, data in enumerate(files):
        telegram.say("alice", f"file {number}", file=(f"{number}.bin", "application/octet-stream", data))
    telegram.say("alice", "the last")
    telegram.say("alice", "/status")
    telegram.wait_for("Queue:")
    go.set()
    eventually(lambda: "the last" in model.requests[-1].last_text, "the last message")
    heard = "\n".join(model.requests[-1].texts("user"))
    positions = [heard.index(text) for text in texts]
    assert positions == sorted(positions)
    sizes = [len("".join(request.texts("user"))) for request in model.requests]
    assert max(later - earlier for earlier, later in pairwise(sizes)) < 1.2 * MAX_BATCH_CHARS
    assert sorted(path.read_bytes() for path in (gateway.home.workspace / "media/inbound").iterdir()) == files


def test_a_run_never_outgrows_a_frame_and_always_takes_one():
    def message(size):
        given = new_input("x")
        given.attachments = [Attachment("a", "", bytes(size))]
        return Submission("main", "key", given, OPERATOR, NoReply())

    third, huge = message(MAX_RUN_BYTES // 3), message(MAX_RUN_BYTES + 1)
    assert fitting([third] * 5) == [third] * 2
    assert fitting([third] * 5, [third]) == [third]
    assert (fitting([huge, third]), fitting([huge], [third])) == ([huge], [])
