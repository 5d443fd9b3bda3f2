"""What the command line asks of the gateway's channels."""

import msgspec

from agentproc.protocol.frames import Request
from supervisor.base.chat_events import File


class Receipt(msgspec.Struct, rename="camel"):
    channel: str
    account_id: str
    to: str
    message_id: str | None
    queued: bool  # the network does not have it yet; the mailbox keeps trying


class SendMessage(Request[None, Receipt], kw_only=True):
    channel: str | None = None
    account_id: str | None = None
    target: str
    thread_id: str | None = None
    text: str = ""
    files: list[File] = []
    reply_to: str | None = None
    silent: bool = False


class BorrowAccount(Request[None, None]):
    """Stop an account's process. Its one item says that it has stopped; hanging up starts it again."""

    name: str
