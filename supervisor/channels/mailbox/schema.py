"""The mailbox's tables, and what a usable row of each is."""

import msgspec

from agentproc.shared.sqlite import Schema
from supervisor.channels.mailbox.records import Destination, InboundMessage, OutboundMessage

FILE = "mailbox.sqlite"


def _check_inbound(_seq: int, _id: str, _at_ms: int, _sender: str | None, message: bytes | None) -> None:
    if message is not None:
        msgspec.msgpack.decode(message, type=InboundMessage)


SCHEMA = Schema(
    1,
    (
        # `letter` is an `InboundMessage`. A finished one keeps its row without it, so that it is not taken in twice.
        """CREATE TABLE inbox (
            seq INTEGER PRIMARY KEY, id TEXT UNIQUE NOT NULL, at_ms INTEGER NOT NULL, sender TEXT, letter BLOB
        )""",
        "CREATE INDEX unfinished ON inbox (seq) WHERE letter IS NOT NULL",
        # `parcel` is an `OutboundMessage`.
        "CREATE TABLE outbox (seq INTEGER PRIMARY KEY, key TEXT UNIQUE NOT NULL, parcel BLOB NOT NULL)",
        # `routes` comes before `contents`: their rows have one shape, and a salvage tries the tables in this order.
        "CREATE TABLE routes (session_key TEXT PRIMARY KEY, destination BLOB NOT NULL)",
        # An outbound message's text or file. It stands apart, since `parcel` is written again for each part sent.
        "CREATE TABLE contents (key TEXT PRIMARY KEY, content BLOB NOT NULL)",
        """CREATE TABLE history (
            seq INTEGER PRIMARY KEY, chat TEXT NOT NULL, at_ms INTEGER NOT NULL, line TEXT NOT NULL
        )""",
        "CREATE INDEX by_chat ON history (chat, seq)",
    ),
    row_checks={
        "inbox": _check_inbound,
        "outbox": lambda _seq, _key, message: msgspec.msgpack.decode(message, type=OutboundMessage),
        "routes": lambda _session_key, destination: msgspec.msgpack.decode(destination, type=Destination),
        "contents": lambda _key, content: memoryview(content),
        "history": lambda _seq, _chat, _at_ms, _line: None,
    },
    auto_vacuum=True,
)
