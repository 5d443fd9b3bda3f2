import asyncio
import time

import pytest

from supervisor.base.errors import UserError
from supervisor.channels.networks._cursors import MAX_CHATS, Cursors


def test_no_chat_is_ever_read_twice(tmp_path):
    now = time.time()

    async def write():
        cursors = Cursors(tmp_path)
        for number in range(MAX_CHATS + 2):
            await cursors.advance(str(number), now + 10 + number)
        await cursors.advance("5", now)

    asyncio.run(write())
    cursors = Cursors(tmp_path)
    assert len(cursors.chats) == MAX_CHATS
    assert all(cursors.after(str(number)) >= now + 10 + number for number in range(MAX_CHATS + 2))


def test_a_damaged_file_replays_nothing(tmp_path):
    (tmp_path / "cursors.json").write_text('{"version": 1, "sin')
    now = time.time()
    assert Cursors(tmp_path).after("any") >= now


def test_a_newer_file_is_refused(tmp_path):
    (tmp_path / "cursors.json").write_text('{"version": 2}')
    with pytest.raises(UserError, match="newer clawherd"):
        Cursors(tmp_path)
