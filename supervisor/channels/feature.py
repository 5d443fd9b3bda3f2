"""Chats and the durable mailbox. Other features reach both through `Channels.service`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import trio

from agentproc.protocol.link import Handlers, Items
from supervisor.base.envelope import Origin
from supervisor.channels.control import BorrowAccount, Receipt, SendMessage
from supervisor.config.settings import Settings
from supervisor.gateway.feature import Feature

if TYPE_CHECKING:
    from supervisor.channels.service import ChannelService


class Channels(Feature):
    _service: "ChannelService | None" = None

    @property
    def service(self) -> "ChannelService":
        """Opened on first use."""
        if not self._service:
            from supervisor.channels.service import ChannelService

            self._service = ChannelService(self.gateway, self._mailbox)
        return self._service

    @property
    def has_mailbox(self) -> bool:
        return self._mailbox.exists()

    async def tell_owners(self, text: str, except_in: Origin | None) -> bool:
        """Post it to each owner's chat, except the one that `except_in` came from. Returns whether any got it."""
        if not self.gateway.settings.config.channels.networks:
            return False
        from supervisor.channels.mailbox.records import OutboundMessage
        from supervisor.channels.owners import owner_chats

        skipped = (except_in.channel, except_in.chat_id) if except_in else None
        chats = [chat for chat in owner_chats(self.gateway.household) if (chat.channel, chat.to.chat_id) != skipped]
        for chat in chats:
            self.service.outbox.post(OutboundMessage(chat, text, is_notice=True))
        await self.service.database.synced()
        return bool(chats)

    async def run(self) -> None:
        if self.gateway.settings.config.channels.networks or self.has_mailbox:
            await self.service.apply()

    def changes(self, new: Settings) -> list[str]:
        if not (self._service or new.config.channels.networks):
            return []
        lines = []
        for name, launch in self.service.changes(new).items():
            if not launch:
                lines.append(f"stop channel {name}")
            elif self.service.host(name).launch:
                lines.append(f"restart channel {name}")
            else:
                lines.append(f"start channel {name}")
        return lines

    async def apply(self, old: Settings) -> None:
        if self._service:
            await self._service.apply()

    async def drain(self) -> None:
        if self._service:
            await self._service.close()

    async def status(self) -> dict[str, Any]:
        return self._service.status() if self._service else {}

    def serve_control(self, handlers: Handlers) -> None:
        handlers.add(SendMessage, self._send)
        handlers.add_streaming(BorrowAccount, self._lend)

    async def _send(self, request: SendMessage) -> Receipt:
        from supervisor.channels.sending import send_for_owner

        return await send_for_owner(self.service, request)

    async def _lend(self, request: BorrowAccount, stopped: Items[None]) -> None:
        async with self.service.lending(request.name):
            stopped.post(None)
            await trio.sleep_forever()

    @property
    def _mailbox(self) -> Path:
        return self.gateway.settings.paths.own / "mailbox.sqlite"
