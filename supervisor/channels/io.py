"""The mailbox and the accounts, for all that reads from or writes to a chat."""

from pathlib import Path

from supervisor.base.chat_events import File, MessageRef
from supervisor.base.errors import UserError
from supervisor.channels.host import AccountHost, Receiver
from supervisor.channels.mailbox.database import Database
from supervisor.channels.mailbox.inbox import Inbox
from supervisor.channels.mailbox.outbox import Outbox, PendingDelivery
from supervisor.channels.mailbox.records import Destination, OutboundMessage
from supervisor.gateway.feature import GatewayContext


class ChannelIO:
    """Owns the mailbox's file and each account's process. What enters the outbox is sent, across restarts."""

    def __init__(self, gateway: GatewayContext, mailbox: Path, receive: Receiver) -> None:
        """`receive` is called with each message that an account reports."""
        self.gateway = gateway
        self.database = Database(mailbox, gateway.tasks)
        self.inbox = Inbox(self.database)
        self.outbox = Outbox(self.database, self.host, gateway.tasks)
        self._receive = receive
        self._hosts: dict[str, AccountHost] = {}

    async def send(self, outbound: OutboundMessage, file: File | None = None) -> PendingDelivery:
        """Returns once it is on disk. Raises `UserError` if it cannot be stored, and it is then not sent."""
        if self.outbox.is_full(outbound):
            raise UserError("too many messages are waiting for that chat")
        return await self.outbox.store(outbound, file)

    def last_route(self, session_key: str, person: str | None = None) -> Destination | None:
        """The chat from which the session last had a message. A main session also knows each person's, by key."""
        return self.inbox.route(session_key, person)

    def message(self, chat: Destination, message_id: str) -> MessageRef:
        return MessageRef(message_id, self.inbox.sender_of(chat, message_id))

    def host(self, name: str) -> AccountHost:
        if name not in self._hosts:
            self._hosts[name] = AccountHost(self.gateway, name, self._receive)
        return self._hosts[name]
