import msgspec
import pytest
from trio.testing import wait_all_tasks_blocked

from agentproc.protocol.calls import OutgoingCall, failed_frame
from agentproc.protocol.frames import CallFailed, FrameReader, ProtocolError, encode_frame
from agentproc.protocol.lifecycle import Ping
from agentproc.protocol.reusable_event import ReusableEvent
from supervisor.channels.errors import TryLater, network_error


def test_a_pause_crosses_a_link_beside_its_kind():
    call = OutgoingCall(1, Ping())
    (frame,) = FrameReader().feed(encode_frame(failed_frame(call.frame(), TryLater("slow down", 7))))
    call.receive(frame)
    with pytest.raises(CallFailed) as failure:
        call.result()
    assert failure.value.kind == "later"
    error = network_error(failure.value)
    assert (type(error), error.seconds) == (TryLater, 7)


def test_a_kind_that_is_not_listed_is_refused():
    payload = msgspec.msgpack.encode([3, 1, "made-up", "no"])
    with pytest.raises(ProtocolError, match="made-up"):
        list(FrameReader().feed(len(payload).to_bytes(4) + payload))


async def test_an_event_wakes_only_those_who_wait_and_clearing_loses_none(nursery):
    event, woken = ReusableEvent(), []

    async def wait():
        while True:
            await event.wait()
            woken.append(True)

    event.notify()
    nursery.start_soon(wait)
    await wait_all_tasks_blocked()
    assert not woken
    upcoming = event.upcoming()
    event.clear()
    event.notify()
    await wait_all_tasks_blocked()
    assert len(woken) == 1
    assert upcoming.is_set() and not event.is_set()
