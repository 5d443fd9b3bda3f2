"""How far each chat has been read, for networks that keep history but no queue of what we missed."""

import asyncio
import time
from pathlib import Path

import msgspec

from agentproc.shared.disk import replace_file
from supervisor.base.stored import Versioned, load_stored
from supervisor.channels.errors import TryLater

MAX_CHATS = 200
_VERSION = 1
_LOOK_BACK_SECONDS = 7 * 86400
_CLOCK_SKEW_SECONDS = 60


class _Saved(Versioned):
    since: float  # no chat holds anything older that is unread
    chats: dict[str, float]


class Cursors:
    """Times are those of the network's messages, in seconds. A new account has read all up to its first start."""

    def __init__(self, folder: Path) -> None:
        self._file = folder / "cursors.json"
        self._writing = asyncio.Lock()
        self._saved = load_stored(self._file, _Saved(_VERSION, time.time(), {}))

    @property
    def chats(self) -> list[str]:
        """The most recently active first."""
        return sorted(self._saved.chats, key=self._saved.chats.__getitem__, reverse=True)

    def after(self, chat: str) -> float:
        self._undo_wrong_clock()
        return max(self._saved.chats.get(chat, 0), self._saved.since, time.time() - _LOOK_BACK_SECONDS)

    async def advance(self, chat: str, sent: float) -> None:
        chats = self._saved.chats
        if sent > chats.get(chat, 0):
            chats[chat] = sent
            if len(chats) > MAX_CHATS:
                # Its place is not forgotten, or its messages would be read again.
                self._saved.since = max(self._saved.since, chats.pop(self.chats[-1]))
            await self._save()

    async def caught_up(self, began: float) -> None:
        """Every chat has been read up to the time, by our clock, at which the catching up began."""
        self._undo_wrong_clock()
        self._saved.since = max(self._saved.since, began - _CLOCK_SKEW_SECONDS)
        await self._save()

    def _undo_wrong_clock(self) -> None:
        """A `since` in the future would hide every message until then. The newest that was read has a true time."""
        if self._saved.since > (now := time.time()) + _CLOCK_SKEW_SECONDS:
            self._saved.since = max(self._saved.chats.values(), default=now)

    async def _save(self) -> None:
        async with self._writing:
            try:
                await asyncio.to_thread(replace_file, self._file, msgspec.json.encode(self._saved))
            except OSError as error:
                raise TryLater(f"its place in the chats cannot be saved: {error}") from None
