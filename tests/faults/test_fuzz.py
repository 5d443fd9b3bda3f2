"""Sound input with pieces cut, moved and replaced: a parser takes it or refuses it, and fails in no other way.

The chunker's own properties are in `tests/channels/test_chunker.py`.
"""

import json
import os
import re
from contextlib import suppress

import msgspec
import trio
from hypothesis import given, settings
from hypothesis import strategies as st

from agentproc.protocol.frames import Call, CallFailed, FrameReader, ProtocolError, encode_frame, pack, unpack
from agentproc.protocol.sessions import ReadHistory, ReadMessages
from agentproc.protocol.tools import CallTool
from agentproc.sessions.recall.scaffolding import strip_scaffolding
from agentproc.sessions.store import SessionStore
from agentproc.tools.patch_format import apply_hunks, parse_patch
from tests.sessions.helpers import (
    KEY,
    add,
    agent_spec,
    ask,
    assert_acceptable,
    linked,
    reloaded,
    reply,
    result,
    texts,
    user,
    write_session,
)

fuzz = settings(max_examples=int(os.environ.get("CLAWHERD_FUZZ_EXAMPLES", 100)))
JSON = st.recursive(
    st.none() | st.booleans() | st.integers(-(2**70), 2**70) | st.floats() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["type", "text", "id"]), inner),
    max_leaves=3,
)


@st.composite
def mangled(draw, sound):
    noise = st.binary(max_size=4) if isinstance(sound, bytes) else st.text(max_size=4)
    pieces = st.builds(lambda start, size: sound[start : start + size], st.integers(0, len(sound)), st.integers(0, 40))
    data = sound
    for _ in range(draw(st.integers(1, 4))):
        start = draw(st.integers(0, len(data)))
        data = data[:start] + draw(noise | pieces) + data[start + draw(st.integers(0, 20)) :]
    return data


def places(value):
    """Each container within `value`, with each of its keys."""
    for key in list(value) if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from places(value[key])


@fuzz
@given(mangled(encode_frame(Call(1, "CallTool", pack(CallTool("run", "a/b", "cron", {"a": [1, "é"]}))))[4:]))
def test_frames(payload):
    with suppress(ProtocolError):
        (frame,) = FrameReader().feed(len(payload).to_bytes(4) + payload)
        assert not isinstance(frame, Call) or isinstance(unpack(frame.body, CallTool).name, str)


PATCH = """*** Begin Patch
*** Update File: f
*** Move to: g
@@ one
 two
-three
+3
@@
 five
+six
*** End of File
*** Add File: h
+new
*** End Patch"""


@fuzz
@given(mangled(PATCH), st.just("one\ntwo\nthree\nfour\nfive\n") | mangled("\ufeffone\r\ntwo\r\nthree\r\n\r\nfive"))
def test_patches(patch, text):
    with suppress(CallFailed):
        for file in parse_patch(patch):
            signs = [sign for hunk in file.hunks for sign, _ in hunk.lines]
            growth = apply_hunks(text + "\n", file).count("\n") - text.count("\n") - 1
            assert growth == signs.count("+") - signs.count("-")


@fuzz
@given(st.data())
def test_transcripts(tmp_path_factory, data):
    state = tmp_path_factory.mktemp("state")
    spec, entries = agent_spec(state), linked([user("a", "1"), reply("b", "c1"), result("c1"), reply("c")])
    entries.append({"type": "compaction", "id": "k", "parentId": "m3", "summary": "s", "firstKeptEntryId": "m0"})
    entries = json.loads(msgspec.json.encode(entries))
    for container, key in data.draw(st.lists(st.sampled_from(list(places(entries))), max_size=3)):
        container[key] = data.draw(JSON | st.sampled_from(["m1", "k", "leaf", "user", "toolCall", "\ud800"]))
    path = write_session(state / "agents" / "main" / "sessions", entries, sessionStartedAt=0, updatedAt=0)
    if data.draw(st.booleans()):
        sound = path.read_bytes()
        start = data.draw(st.integers(0, 1000))
        path.write_bytes(sound[:start] + data.draw(st.binary(max_size=9)) + sound[start + 5 :])

    async def go_on():
        await ask(store := SessionStore(spec), ReadHistory(KEY))
        await ask(store, ReadMessages(KEY))
        await add(store, user("more"), reply("still here"))
        return (await reloaded(spec)).messages

    assert_acceptable(messages := trio.run(go_on))
    assert texts(messages[-2:]) == ["more", "still here"]


LEAKY = (
    'a <think>b</think> `c` <tool_call>{"name": "d"}</tool_call>\n```\n<think>\n```\n<|im_end|> <｜end▁of▁sentence｜>'
    '[Tool Call: e (ID: 1)]\nArguments: {"f": 1}\n<function_calls><invoke name="g"></invoke></function_calls>'
    "<relevant-memories>h</relevant-memories></minimax:tool_call> i"
)


@fuzz
@given(mangled(LEAKY))
def test_the_history_cleaner_only_takes_away(text):
    remaining = iter(text)
    assert all(character in remaining for character in strip_scaffolding(text) if not character.isspace())


def test_chat_commands(gateway):
    gateway.start()
    names = re.findall(r"^- /(\w+):", gateway.say("/help").text, re.MULTILINE)
    sound = ["collect debounce:2s cap:25 drop:old", "acme/deep-2@work", "abcd allow-once", "kill #1", "high", "on"]
    odd = ["9" * 5000, "cap:" + "9" * 5000, "debounce:1e999", "debounce:nan", "cap:²", "#²", "-1", "\0"]
    arguments = st.one_of(*map(mangled, sound), st.sampled_from(odd))

    @fuzz
    @given(st.sampled_from(names) | st.just("queue"), arguments)
    def check(name, argument):
        outcome = gateway.say(f"/{name} {argument}")
        assert outcome.answer
        assert "internal error" not in outcome.answer

    check()
    assert "still here" in gateway.say("still here").answer
