"""Signs of life in a chat: the read receipt, the reaction that acknowledges, and typing. None is ever retried."""

import trio

from supervisor.base.chat_events import Address
from supervisor.channels.host import AccountHost
from supervisor.channels.io import ChannelIO
from supervisor.channels.mailbox.records import InboundMessage
from supervisor.channels.requests import MarkRead, React, Typing

# An answer that comes sooner could overtake the signal, which would then linger.
_TYPING_DELAY = 0.3


def acknowledge(channel_service: ChannelIO, letter: InboundMessage) -> None:
    if not (letter.destination and letter.source):
        return
    host, at = channel_service.host(letter.destination.account), letter.destination.to
    wanted = host.account.config.send_read_receipts if host.account else False
    if host.network.read_receipts if wanted is None else wanted:
        host.signal("mark_read", MarkRead(at, letter.source))
    if letter.ack:
        host.signal("react", React(at, letter.source, letter.ack))


def withdraw_acknowledgement(channel_service: ChannelIO, letter: InboundMessage) -> None:
    messages = channel_service.gateway.settings.config.messages
    if letter.ack and letter.destination and letter.source and messages.remove_ack_after_reply:
        request = React(letter.destination.to, letter.source, letter.ack, remove=True)
        channel_service.host(letter.destination.account).signal("react", request)


async def keep_typing(host: AccountHost, at: Address, scope: trio.CancelScope) -> None:
    """Until `scope` is cancelled."""
    began = False
    with scope:
        await trio.sleep(_TYPING_DELAY)
        began = True
        while True:
            host.signal("typing", Typing(at, active=True))
            await trio.sleep(host.network.typing_seconds * 0.8)
    if began:
        host.signal("typing", Typing(at, active=False))
