"""The linked device: its stored login, and one connection through neonize, which wraps the Go library whatsmeow."""

import asyncio
import ctypes
import logging
import sqlite3
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote
from uuid import uuid4

from neonize import events
from neonize.aioze import client as binding
from neonize.aioze.client import NewAClient
from neonize.proto.Neonize_pb2 import LogEntry
from neonize.proto.waCompanionReg.WAWebProtobufsCompanionReg_pb2 import DeviceProps
from neonize.utils.log import stream_handler

from supervisor.base.database import find_damage
from supervisor.channels.errors import AccountFailed, NetworkError, TryLater
from supervisor.channels.networks.whatsapp.arrivals import Arrivals
from supervisor.channels.networks.whatsapp.ids import Login, person_id

LINK_IT = "link it with `clawherd channels login --channel whatsapp --account {}`"
_STORE = "login.db"
# After each of these whatsmeow stays disconnected. After any other loss it reconnects by itself.
_ENDINGS = (
    events.LoggedOutEv,
    events.StreamReplacedEv,
    events.TemporaryBanEv,
    events.ClientOutdatedEv,
    events.ConnectFailureEv,
)

# Importing neonize makes the whole process log at INFO, where other libraries show addresses that hold credentials.
if stream_handler in logging.root.handlers:
    logging.root.removeHandler(stream_handler)
    logging.root.setLevel(logging.WARNING)
logging.getLogger("neonize.utils.ffmpeg").disabled = True  # It misses ffmpeg, which nothing here uses.


@dataclass(frozen=True)
class Code:
    """A QR code, which WhatsApp offers to a device that is not linked."""

    content: str


def stored_login(folder: Path) -> Login | None:
    """Call it only while not connected: closing the file would drop the locks of the library's own SQLite.

    The library's own listing is of no use here: it lacks the LID, and fails on a name with a comma.
    """
    if not (folder / _STORE).exists():
        return None
    try:
        if fault := find_damage(folder / _STORE):  # With some of its keys gone, it would drop messages unseen.
            raise sqlite3.DatabaseError(fault)
        with closing(sqlite3.connect(folder / _STORE)) as store:
            if not store.execute("SELECT 1 FROM sqlite_master WHERE name = 'whatsmeow_device'").fetchone():
                return None
            row = store.execute("SELECT jid, lid FROM whatsmeow_device").fetchone()
    except sqlite3.OperationalError as error:
        raise TryLater(f"its stored login cannot be read: {error}") from None
    except sqlite3.DatabaseError:
        raise AccountFailed("its stored login is damaged; run `clawherd channels logout`, then `login`") from None
    return Login(person_id(row[0]), person_id(row[1]) if row[1] else None) if row else None


@asynccontextmanager
async def connection(
    folder: Path, wanted: tuple[type, ...], put: Callable[[Any], None], arrivals: Arrivals
) -> AsyncIterator[NewAClient]:
    """Connects, and calls `put` in order with each `Code`, each wanted event and each event that `ending` knows.

    When the library returns, `put` gets its finished task. Each message is in `arrivals` before `put` hears of it.
    """

    async def on_event(_: NewAClient, event: Any) -> None:
        put(event)

    async def on_code(_: NewAClient, content: bytes) -> None:
        put(Code(content.decode()))

    props = DeviceProps(os="clawherd", platformType=DeviceProps.DESKTOP)
    # The path becomes part of a URI. A collected client stops whichever has its uuid, so each has its own.
    client = NewAClient(quote(str(folder / _STORE)), props=props, uuid=uuid4().hex)
    client.qr(on_code)
    for event_type in (*wanted, *_ENDINGS, events.MessageEv):
        client.event(event_type)(on_event)
    _hook_callbacks(client, arrivals)
    task = await client.connect()
    task.add_done_callback(put)
    try:
        yield client
    finally:
        await client.stop()


def _hook_callbacks(client: NewAClient, arrivals: Arrivals) -> None:
    """Intercept the two callbacks of the Go library, ahead of the queues into which neonize's own put things."""
    pass_on = client.event.execute

    def on_event(uuid: bytes, address: int, size: int, code: int) -> None:
        if code == events.EVENT_TO_INT[events.MessageEv]:
            arrivals.spool.add(ctypes.string_at(address, size))
        pass_on(uuid, address, size, code)

    def on_log(address: int, size: int) -> None:
        entry = LogEntry.FromString(ctypes.string_at(address, size))
        if entry.Level in ("WARN", "ERROR"):
            logging.getLogger("whatsmeow").warning("%s", entry.Message)
        elif entry.Name == "Client/Recv":
            arrivals.note(str(entry.Message))

    client.event.execute, binding.log_whatsmeow = on_event, on_log
    binding.log.setLevel(logging.DEBUG)  # which becomes the level of the Go library


def ending(event: Any, account_id: str) -> NetworkError | None:
    """The error, if the connection is over with this event."""
    match event:
        case events.LoggedOutEv():
            return AccountFailed(f"it was logged out, on the phone or by WhatsApp; {LINK_IT.format(account_id)}")
        case events.StreamReplacedEv():
            return AccountFailed("another program is using a copy of its login; stop that, then run `clawherd reload`")
        case events.TemporaryBanEv():
            return AccountFailed("WhatsApp has banned it for a while (see the phone); afterwards run `clawherd reload`")
        case events.ClientOutdatedEv():
            return AccountFailed("WhatsApp no longer accepts this version of neonize; upgrade clawherd")
        case events.ConnectFailureEv():
            return TryLater(f"WhatsApp refused the connection: {event.Message or event.Reason}", 30)
        case asyncio.Task():
            return TryLater(str(event.exception() or "the connection was closed"))
    return None
