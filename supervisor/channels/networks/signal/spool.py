"""Messages on their way to the mailbox. Signal forgets each as soon as signal-cli has it, so they wait on disk."""

import asyncio
from pathlib import Path

import msgspec

from agentproc.protocol.disk import replace_file
from supervisor.channels.connector import Inbox
from supervisor.channels.errors import TryLater
from supervisor.channels.events import Incoming

_SUFFIX = ".v1.json"


class Spool:
    def __init__(self, folder: Path) -> None:
        self._folder = folder / "spool"
        self._folder.mkdir(0o700, exist_ok=True)
        self._last = max((int(file.name.removesuffix(_SUFFIX)) for file in self._files()), default=0)
        self._added = asyncio.Event()

    def add(self, message: Incoming) -> None:
        self._last += 1
        try:
            replace_file(self._folder / f"{self._last:012}{_SUFFIX}", msgspec.json.encode(message))
        except OSError as error:
            raise TryLater(f"a message could not be stored, and is lost: {error}") from None
        self._added.set()

    async def hand_over(self, inbox: Inbox) -> None:
        while True:
            self._added.clear()
            for file in self._files():
                await inbox.receive(msgspec.json.decode(file.read_bytes(), type=Incoming))
                file.unlink()
            await self._added.wait()

    def _files(self) -> list[Path]:
        return sorted(self._folder.glob(f"*{_SUFFIX}"))
