"""The accounts and the mailbox of a running gateway. Made only when there is a channel, or a letter to keep."""

from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING, Any

import trio

from supervisor.base.chat_events import File, MessageRef
from supervisor.base.errors import UserError
from supervisor.channels.host import AccountHost, Launch
from supervisor.channels.inbound_handler import InboundHandler
from supervisor.channels.inbound_queue import InboundQueue
from supervisor.channels.launch import greeting_for
from supervisor.channels.mailbox.database import Database
from supervisor.channels.mailbox.inbox import Inbox
from supervisor.channels.mailbox.outbox import Outbox, PendingDelivery
from supervisor.channels.mailbox.records import Destination, InboundMessage, OutboundMessage
from supervisor.config.accounts.people import People
from supervisor.config.accounts.settings import AccountSettings, resolve_accounts
from supervisor.config.confinement.plan import plan_helper
from supervisor.config.settings import Settings
from supervisor.frontends.slash_commands._base import command_summaries

if TYPE_CHECKING:
    from pathlib import Path

    from supervisor.gateway.core.gateway import Gateway

_DRAIN_SECONDS = 3


class ChannelService:
    def __init__(self, gateway: "Gateway", mailbox: "Path") -> None:
        self.gateway = gateway
        self.database = Database(mailbox, gateway.nursery)
        self.inbox = Inbox(self.database)
        self.outbox = Outbox(self.database, self.host, gateway.nursery)
        self.intake = InboundQueue(self)
        self._reception = InboundHandler(self)
        self._hosts: dict[str, AccountHost] = {}
        self._people: People | None = None
        self._lent: Counter[str] = Counter()
        for letter in self.inbox.unfinished.values():
            self.intake.resume(letter)

    async def submit(self, letter: InboundMessage) -> None:
        """Returns once it is on disk. It will then be answered, or its destination told why not, across restarts."""
        if not self.inbox.knows(letter.input.id):
            self.intake.accept(letter)
        await self.database.synced()

    async def send(self, parcel: OutboundMessage, file: File | None = None) -> PendingDelivery:
        """Returns once it is on disk. `Delivery.ended` is set when the network has it, or has refused it."""
        if self.outbox.is_full(parcel):
            raise UserError("too many messages are waiting for that chat")
        delivery = self.outbox.post(parcel, file)
        await self.database.synced()
        return delivery

    def last_route(self, session_key: str) -> Destination | None:
        """The chat from which the session last had a message."""
        return self.inbox.route(session_key)

    def message(self, chat: Destination, message_id: str) -> MessageRef:
        return MessageRef(message_id, self.inbox.sender_of(chat, message_id))

    def host(self, name: str) -> AccountHost:
        if name not in self._hosts:
            self._hosts[name] = AccountHost(self.gateway, name, self._reception.receive)
        return self._hosts[name]

    @property
    def people(self) -> People:
        if not self._people or not self._people.is_current(self.gateway.settings):
            self._people = People(self.gateway.settings)
        return self._people

    def changes(self, settings: Settings) -> dict[str, Launch | None]:
        """The accounts whose process would differ under `settings`, and those that a reload gives another try."""
        wanted = self._launches(settings)
        hosts = [self.host(name) for name in dict.fromkeys([*self._hosts, *wanted])]
        return {h.name: wanted.get(h.name) for h in hosts if h.launch != wanted.get(h.name) or h.is_blocked}

    async def apply(self) -> None:
        settings = self.gateway.settings
        changes, accounts = self.changes(settings), resolve_accounts(settings.config, settings.environ)
        for name, host in self._hosts.items():
            host.account = accounts.get(name)
        async with trio.open_nursery() as nursery:
            for name, launch in changes.items():
                nursery.start_soon(self.host(name).switch, launch)

    @asynccontextmanager
    async def lending(self, name: str) -> AsyncIterator[None]:
        """Keep an account stopped while the command line uses its login."""
        self._lent[name] += 1
        try:
            await self.host(name).switch(None)
            yield
        finally:
            self._lent[name] -= 1
            self.gateway.nursery.start_soon(self.apply)

    async def close(self) -> None:
        with trio.move_on_after(_DRAIN_SECONDS):
            for host in list(self._hosts.values()):
                while host.is_connected and (waiting := self.outbox.waiting(host.name)):
                    await waiting[-1].ended.wait()
        await self.database.synced()
        async with trio.open_nursery() as nursery:
            for host in self._hosts.values():
                nursery.start_soon(host.switch, None)
        await self.database.synced()

    def status(self) -> dict[str, Any]:
        hosts = [host for host in self._hosts.values() if host.account and host.account.enabled]
        channels = [host.status() | {"unsent": len(self.outbox.waiting(host.name))} for host in hosts]
        failures = [f"gave up on {failure}" for failure in self.outbox.failures]
        return {"channels": channels, "warnings": [*filter(None, [self.database.fault]), *failures]}

    def _launches(self, settings: Settings) -> dict[str, Launch]:
        accounts = resolve_accounts(settings.config, settings.environ).values()
        return {each.name: _launch(each, settings) for each in accounts if each.enabled and not self._lent[each.name]}


def _launch(account: AccountSettings, settings: Settings) -> Launch:
    try:
        greeting = greeting_for(account, settings.paths, command_summaries())
    except UserError as error:
        return str(error)
    writable = [greeting.folder, *account.network.folders(account.config, settings.paths)]
    return greeting, plan_helper(settings.helper_confinement, f"{account.channel}-{account.id}", writable=writable)
