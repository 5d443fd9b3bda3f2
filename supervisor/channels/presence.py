"""Signs of life in a chat: the read receipt, the reaction that acknowledges, and typing. None is ever retried."""

import trio

from supervisor.base.chat_events import Address
from supervisor.channels.host import AccountHost
from supervisor.channels.io import ChannelIO
from supervisor.channels.mailbox.records import InboundMessage
from supervisor.channels.requests import MarkRead, React, Typing

# An answer that comes sooner could overtake the signal, which would then linger.
_TYPING_DELAY = 0.3


def acknowledge(channels: ChannelIO, inbound: InboundMessage) -> None:
    if not (inbound.destination and inbound.source):
        return
    host, at = channels.host(inbound.destination.account), inbound.destination.to
    wanted = host.account.config.send_read_receipts if host.account else False
    if host.network.read_receipts if wanted is None else wanted:
        host.signal("mark_read", MarkRead(at, inbound.source))
    if inbound.ack:
        host.signal("react", React(at, inbound.source, inbound.ack))


def withdraw_acknowledgement(channels: ChannelIO, inbound: InboundMessage) -> None:
    messages = channels.gateway.settings.config.messages
    if inbound.ack and inbound.destination and inbound.source and messages.remove_ack_after_reply:
        request = React(inbound.destination.to, inbound.source, inbound.ack, remove=True)
        channels.host(inbound.destination.account).signal("react", request)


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
