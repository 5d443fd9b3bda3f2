"""Detects WhatsApp messages that were lost in a crash, so that their senders can be told.

Decrypting a message uses up its key, and neonize neither keeps the text nor waits for us before it acknowledges. So
the text is spooled the moment that we see it. For a kill before that, each message is noted while it is still
encrypted: whatsmeow logs every stanza, and waits for its logger, before it does anything with it.
"""

import hashlib
import logging
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from neonize import events

from agentproc.shared.disk import replace_file
from supervisor.channels.networks._spool import Spool
from supervisor.channels.networks.whatsapp.contents import VIEW_ONCE
from supervisor.channels.networks.whatsapp.ids import GROUPS, Login, jid_of, person_id

log = logging.getLogger("channel")

LOST = "[A message was lost in a restart before it could be read. Tell the sender so, and to send it again.]"
_ATTRIBUTE = re.compile(r' (\w+)="([^"]*)')
_WITHHELD = re.compile(r'<unavailable [^>]*type="view_once"')
_CHATS = ("@s.whatsapp.net", "@lid", f"@{GROUPS}")


class Arrivals:
    """Keeps a marker file for each message from its arrival until it is stored, so that a loss can be reported."""

    def __init__(self, folder: Path) -> None:
        self.spool = Spool(folder)
        self._folder = folder / "arriving"
        self._folder.mkdir(0o700, exist_ok=True)
        self._due: list[Path] = []

    def note(self, stanza: str) -> None:
        """On the library's thread, for each stanza that it receives."""
        if stanza.startswith("<ib ") and "<offline " in stanza:  # WhatsApp has delivered all that it held for us.
            self._due = sorted(self._folder.glob("*.v1"))
        elif stanza.startswith("<message ") and (about := _message_attributes(stanza)):
            try:
                replace_file(self._file(about["id"]), stanza.encode())
            except OSError as error:
                log.warning("the arrival of a message cannot be noted: %s", error)

    def clear(self, message_id: str) -> None:
        """It is stored, or needs nothing from us."""
        self._file(message_id).unlink(missing_ok=True)

    def withheld(self, event: events.UndecryptableMessageEv) -> events.MessageEv | None:
        """A placeholder for a view-once message, which no linked device gets. Only its stanza says that it is one."""
        with suppress(FileNotFoundError):
            if event.IsUnavailable and _WITHHELD.search(self._file(event.Info.ID).read_text()):
                return events.MessageEv(Info=event.Info, Message={"conversation": VIEW_ONCE})
        return None

    def lost(self, login: Login) -> Iterator[events.MessageEv]:
        """A placeholder for each message that will never come. Ask when the backlog is complete, and stored."""
        for file in filter(Path.exists, self._due):
            if about := _message_attributes(file.read_text()):
                sender = person_id(about.get("participant", about["from"]))
                is_mine = sender in (login.phone, login.lid)
                chat = person_id(about.get("recipient", about["from"]) if is_mine else about["from"])
                source = {"Chat": jid_of(chat), "Sender": jid_of(sender), "IsFromMe": is_mine}
                info = {"ID": about["id"], "MessageSource": source, "Timestamp": 1000 * int(about["t"])}
                yield events.MessageEv(Info=info, Message={"conversation": LOST})

    def _file(self, message_id: str) -> Path:
        return self._folder / f"{hashlib.sha256(message_id.encode()).hexdigest()[:32]}.v1"


def _message_attributes(stanza: str) -> dict[str, str] | None:
    """The attributes of a message that somebody wrote in a chat. None for a reaction, an edit, a status and so on."""
    # The log escapes nothing, so a sender's name could pose as another sender.
    if stanza.count(' from="') > 1 or stanza.count(' participant="') > 1:
        return None
    about = dict(_ATTRIBUTE.findall(stanza.partition('">')[0]))
    sender = about.get("participant" if about.get("from", "").endswith(GROUPS) else "from", "")
    is_whole = about.get("id") and re.fullmatch(r"[0-9]{1,12}", about.get("t", "")) and sender.endswith(_CHATS)
    is_new = about.get("type") in ("text", "media") and about.keys().isdisjoint(("edit", "category"))
    return about | {"participant": sender} if is_whole and is_new else None
