import asyncio

import pytest

from supervisor.channels.errors import TryLater
from supervisor.channels.networks._spool import Spool


def handed_over(spool, refusing=None):
    stored = []

    async def store(data):
        if data == refusing:
            raise TryLater("the mailbox is full")
        stored.append(data.decode())

    asyncio.run(spool.drain(store))
    return stored


def test_only_what_is_stored_or_unreadable_leaves(tmp_path):
    spool = Spool(tmp_path)
    for data in (b"one", b"\xff", b"two", b"three"):
        spool.add(data)
    with pytest.raises(TryLater):
        handed_over(spool, refusing=b"two")
    (spool := Spool(tmp_path)).add(b"four")
    assert (handed_over(spool), handed_over(Spool(tmp_path))) == (["two", "three", "four"], [])


def test_a_damaged_file_is_kept_and_holds_nothing_up(tmp_path):
    spool = Spool(tmp_path)
    for data in (b"\xff", b"two"):
        spool.add(data)
    assert handed_over(Spool(tmp_path)) == ["two"]
    assert [kept.read_bytes() for kept in tmp_path.glob("spool.damaged.*")] == [b"\xff"]


def test_what_cannot_be_written_waits_in_memory(tmp_path):
    spool = Spool(tmp_path)
    (tmp_path / "spool").rmdir()
    spool.add(b"one")
    assert handed_over(spool) == ["one"]
