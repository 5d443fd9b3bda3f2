import socket
from contextlib import suppress

import pytest
import trio
import trio.testing
from hypothesis import given
from hypothesis import strategies as st

from agentproc.protocol.frames import (
    MAX_FRAME_BYTES,
    Call,
    CallFailed,
    Failed,
    FrameReader,
    Item,
    LinkClosed,
    ProtocolError,
    Request,
    encode_frame,
    pack,
    unpack,
)
from agentproc.protocol.link import MAX_OPEN_CALLS, Handlers, Link


class Count(Request[int, str]):
    to: int


class Flood(Request[bytes, None]):
    pass


class Wait(Request[None, None]):
    pass


def connect(nursery, handlers):
    ours, theirs = socket.socketpair()
    caller, callee = Link(ours), Link(theirs, handlers)
    nursery.start_soon(caller.serve)
    nursery.start_soon(callee.serve)
    return caller, callee


def counting():
    async def count(request, items):
        if request.to < 0:
            raise CallFailed("cannot count down", "invalid")
        for number in range(request.to):
            await items.send(number)
        return str(1 / request.to)

    handlers = Handlers()
    handlers.add_streaming(Count, count)
    handlers.add(Wait, lambda _: trio.sleep_forever())
    return handlers


async def test_items_arrive_in_order_before_the_result(nursery):
    caller, _ = connect(nursery, counting())
    seen = []
    assert await caller.call(Count(50_000), seen.append) == "2e-05"
    assert seen == list(range(50_000))


@pytest.mark.parametrize(
    ("request_", "kind", "text"),
    [(Count(-1), "invalid", "cannot count down"), (Count(0), "error", "internal error"), (Flood(), "unknown", "Flood")],
)
async def test_a_failed_call_leaves_the_link_working(nursery, request_, kind, text):
    caller, _ = connect(nursery, counting())
    with pytest.raises(CallFailed, match=text) as failure:
        await caller.call(request_)
    assert failure.value.kind == kind
    assert await caller.call(Count(1)) == "1.0"


async def test_cancelling_a_call_cancels_its_handler(nursery):
    caller, callee = connect(nursery, counting())
    async with trio.open_nursery() as calls:
        calls.start_soon(caller.call, Wait())
        await caller.call(Count(1))
        await trio.testing.wait_all_tasks_blocked(0.01)
        assert callee.busy
        calls.cancel_scope.cancel()
    await caller.call(Count(1))
    assert not callee.busy


async def test_open_calls_fail_when_the_other_side_closes(nursery):
    handlers = Handlers()

    async def hang_up(_):
        callee.close()

    handlers.add(Wait, hang_up)
    caller, callee = connect(nursery, handlers)
    with pytest.raises(LinkClosed):
        await caller.call(Wait())


async def test_a_sender_waits_for_a_side_that_does_not_read(nursery):
    sent = 0

    async def flood(_, items):
        nonlocal sent
        while True:
            await items.send(bytes(65536))
            sent += 65536

    handlers = Handlers()
    handlers.add_streaming(Flood, flood)
    ours, theirs = socket.socketpair()
    with ours:
        nursery.start_soon(Link(theirs, handlers).serve)
        ours.sendall(encode_frame(Call(1, "Flood", pack(Flood()))))
        await trio.testing.wait_all_tasks_blocked(0.05)
    assert 0 < sent < 8 << 20


@pytest.mark.parametrize(
    ("data", "reason"),
    [
        ((MAX_FRAME_BYTES + 1).to_bytes(4), "over the limit"),
        (b"\0\0\0\3abc", "malformed frame"),
        (encode_frame(Call(1, "Count", pack({"to": "three"}))), "malformed message"),
        (encode_frame(Call(0, "Wait", pack(Wait()))) * (MAX_OPEN_CALLS + 5), "calls at once"),
    ],
    ids=["oversized", "not-msgpack", "wrong-type", "too-many-calls"],
)
async def test_a_bad_frame_closes_the_link(data, reason):
    ours, theirs = socket.socketpair()
    with ours:
        ours.sendall(data)
        assert reason in await Link(theirs, counting()).serve()


@given(st.lists(st.binary(max_size=300), max_size=8), st.integers(1, 50))
def test_frames_survive_any_split(payloads, step):
    data = b"".join(encode_frame(Item(1, pack(payload))) for payload in payloads)
    reader = FrameReader()
    frames = [frame for start in range(0, len(data), step) for frame in reader.feed(data[start : start + step])]
    assert [unpack(frame.body, bytes) for frame in frames] == payloads


@given(st.binary(max_size=64) | st.just(b"\x94\x00\x01\xa1x" + b"\x91" * 100_000))
def test_rubbish_is_a_protocol_error_or_one_frame(payload):
    with suppress(ProtocolError):
        assert len(list(FrameReader().feed(len(payload).to_bytes(4) + payload))) == 1


@pytest.mark.parametrize(
    ("failure", "told"),
    [
        (lambda: CallFailed("no file caf\udce9.txt"), r"no file caf\?.txt"),
        (lambda: CallFailed("x" * (MAX_FRAME_BYTES + 1)), "xxx"),
        (lambda: OSError(28, "No space left on device"), "No space left on device"),
    ],
    ids=["not UTF-8", "larger than a frame", "a full disk"],
)
async def test_any_failure_reaches_the_caller(nursery, failure, told):
    async def fail(_request, _items):
        raise failure()

    handlers = counting()
    handlers.add_streaming(Flood, fail)
    caller, _ = connect(nursery, handlers)
    with pytest.raises(CallFailed, match=told):
        await caller.call(Flood())
    assert await caller.call(Count(1)) == "1.0"


def test_a_failure_fits_in_a_frame_whichever_kind_of_process_makes_it():
    (failed,) = FrameReader().feed(encode_frame(Failed(1, "error", "caf\udce9 " + "😀" * (MAX_FRAME_BYTES // 4))))
    assert failed.message.startswith("caf? 😀")


class Note(Request[None, None]):
    number: int


async def test_a_listener_hears_its_notice_before_any_later_call_is_handled(nursery):
    heard = []

    async def count(request):
        return str(len(heard))

    handlers = Handlers()
    handlers.listen(Note, heard.append)
    handlers.add(Count, count)
    caller, _ = connect(nursery, handlers)
    for number in range(1, 30):
        caller.notify(Note(number))
        assert await caller.call(Count(0)) == str(number)
