"""Messages that somebody sends on purpose: the owner from the command line, or an agent with a tool."""

import trio

from supervisor.base.chat_events import Address, File
from supervisor.base.errors import UserError
from supervisor.channels.control import Receipt, SendMessage
from supervisor.channels.io import ChannelIO
from supervisor.channels.mailbox.records import Destination, OutboundMessage
from supervisor.config.accounts.settings import AccountSettings, find_account
from supervisor.config.routing import ids

MAX_TEXT_CHARS = 200_000
_TIMEOUT = 15


def destination_of(account: AccountSettings, target: str, thread_id: str | None = None) -> Destination:
    """The chat that a typed target such as `telegram:7` names."""
    if not account.enabled:
        raise UserError(f"{account.name} is disabled")
    channel, rest = ids.split_channel(target)
    if channel not in (None, account.channel):
        raise UserError(f"that target is on {channel}, not on {account.channel}")
    if not rest:
        raise UserError("the target is empty")
    address = account.network.address(rest)
    return Destination(account.channel, account.id, Address(address.chat_id, thread_id or address.thread_id))


async def send_for_owner(channels: ChannelIO, request: SendMessage) -> Receipt:
    channel = request.channel or ids.split_channel(request.target)[0]
    account = find_account(channels.gateway.settings, channel, request.account_id)
    destination = destination_of(account, request.target, request.thread_id)
    reply_to = channels.message(destination, request.reply_to) if request.reply_to else None
    outbound = OutboundMessage(destination, request.text, reply_to=reply_to, silent=request.silent)
    receipt = await send(channels, outbound, request.files)
    channels.inbox.add_unasked(destination, request.text)
    await channels.database.synced()
    return receipt


async def send(channels: ChannelIO, outbound: OutboundMessage, files: list[File]) -> Receipt:
    """Send the text and then the files, and wait a while for the network's word. Raises `UserError` on a refusal."""
    destination, host = outbound.destination, channels.host(outbound.destination.account)
    if not outbound.text.strip() and not files:
        raise UserError("there is nothing to send: give a message or a file")
    if len(outbound.text) > MAX_TEXT_CHARS:
        raise UserError(f"a message is at most {MAX_TEXT_CHARS} characters; send it as a file")
    if any(len(file.data) > host.media_bytes for file in files):
        raise UserError(f"a file is over the limit of {host.media_bytes / 2**20:.3g} MiB (mediaMaxMb)")
    deliveries = [await channels.send(outbound)] if outbound.text.strip() else []
    for file in files:
        reply_to = None if deliveries else outbound.reply_to
        carrying = OutboundMessage(destination, file_name=file.name, reply_to=reply_to, silent=outbound.silent)
        deliveries.append(await channels.send(carrying, file))
    with trio.move_on_after(_TIMEOUT):
        await deliveries[-1].ended.wait()
    if failure := next((delivery.failure for delivery in deliveries if delivery.failure), None):
        raise UserError(f"{host.network.title} refused it: {failure}")
    queued = not deliveries[-1].ended.is_set()
    return Receipt(
        destination.channel, destination.account_id, destination.to.chat_id, deliveries[0].message_id, queued
    )
