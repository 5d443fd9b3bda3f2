"""Chats and the durable mailbox. Other features reach both through `gateway.feature(Channels).office`."""

from typing import TYPE_CHECKING, Any

import trio

from agentproc.protocol.link import Handlers, Items
from supervisor.channels.control import BorrowAccount, Receipt, SendMessage
from supervisor.config.settings import Settings
from supervisor.gateway.feature import Feature

if TYPE_CHECKING:
    from pathlib import Path

    from supervisor.channels.office import PostOffice


class Channels(Feature):
    _office: "PostOffice | None" = None

    @property
    def office(self) -> "PostOffice":
        """Opened on first use."""
        if not self._office:
            from supervisor.channels.office import PostOffice

            self._office = PostOffice(self.gateway, self._mailbox)
        return self._office

    async def run(self) -> None:
        if self.gateway.settings.config.channels.networks or self._mailbox.exists():
            await self.office.apply()

    def changes(self, new: Settings) -> list[str]:
        if not (self._office or new.config.channels.networks):
            return []
        changed = self.office.changes(new).items()
        verbs = {
            name: "stop" if not to else "restart" if self.office.host(name).launch else "start" for name, to in changed
        }
        return [f"{verb} channel {name}" for name, verb in verbs.items()]

    async def apply(self, old: Settings) -> None:
        if self._office:
            await self._office.apply()

    async def drain(self) -> None:
        if self._office:
            await self._office.close()

    async def status(self) -> dict[str, Any]:
        return self._office.status() if self._office else {}

    def serve_control(self, handlers: Handlers) -> None:
        handlers.add(SendMessage, self._send)
        handlers.add_streaming(BorrowAccount, self._lend)

    async def _send(self, request: SendMessage) -> Receipt:
        from supervisor.channels.sending import send_for_owner

        return await send_for_owner(self.office, request)

    async def _lend(self, request: BorrowAccount, stopped: Items[None]) -> None:
        async with self.office.lending(request.name):
            stopped.post(None)
            await trio.sleep_forever()

    @property
    def _mailbox(self) -> "Path":
        return self.gateway.settings.paths.own / "mailbox.sqlite"


FEATURE = Channels
