"""For libraries that acknowledge a message by themselves: from that moment until the mailbox has it, it waits here."""

import asyncio
import itertools
import logging
import os
from collections import deque
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path

from agentproc.shared.disk import sync_directory
from agentproc.shared.set_aside import DAMAGED, unused_name
from supervisor.base.damage import report_damage
from supervisor.channels.errors import NetworkError

log = logging.getLogger("channel")

_SUFFIX = ".v1"


class Spool:
    """It outlives each connection. On a full disk, messages wait in memory."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder / "spool"
        self._folder.mkdir(0o700, exist_ok=True)
        files = sorted(self._folder.glob(f"*{_SUFFIX}"))
        self._waiting = deque((file, file.read_bytes()) for file in files)
        self._from_disk = set(files)
        self._numbers = itertools.count(int(files[-1].stem) + 1 if files else 1)

    def add(self, data: bytes) -> None:
        """From any one thread. It waits for no sync, since the library's next messages would wait too, in memory."""
        file = self._folder / f"{next(self._numbers):012}{_SUFFIX}"
        try:
            file.write_bytes(data)
        except OSError as error:
            log.warning("a message waits in memory only: %s", error)
        self._waiting.append((file, data))

    async def drain(self, store: Callable[[bytes], Awaitable[None]]) -> None:
        """All that waits, in order. A `NetworkError` from `store` leaves the rest for the next call."""
        try:
            while self._waiting:
                file, data = self._waiting[0]
                try:
                    await store(data)
                except NetworkError:
                    raise
                except Exception as error:  # Torn by a power cut, or malformed. It must not hold up the rest for ever.
                    log.warning("a message cannot be read (%s)", type(error).__name__)
                    if file in self._from_disk:
                        kept = file.rename(unused_name(self._folder, DAMAGED))
                        report_damage(file, kept, type(error).__name__, "its message is skipped")
                file.unlink(missing_ok=True)
                self._waiting.popleft()
        finally:
            if self._waiting:
                await asyncio.to_thread(self._sync, [file for file, _ in list(self._waiting)])

    def _sync(self, files: list[Path]) -> None:
        with suppress(OSError):
            for file in files:
                with file.open("rb") as opened:
                    os.fsync(opened.fileno())
            sync_directory(self._folder)
