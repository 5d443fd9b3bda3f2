"""Inbound messages, until their answer is in the outbox, and what is kept about chats."""

import msgspec

from agentproc.protocol.messages import now_ms
from supervisor.channels.mailbox.database import Database
from supervisor.channels.mailbox.records import Destination, InboundMessage

_DAY_MS = 86_400_000
KEPT_MS = 7 * _DAY_MS
# Whatever their age, which a jump of the clock makes up: the network may still deliver these again.
NEWEST_KEPT = 1000
_UNASKED_KEPT = 3
_UNASKED_CHARS = 4000


class Inbox:
    """Holds each inbound message until it is answered, and the ids of those seen, so that none is taken in twice.

    Every change is only queued. Wait for `confirm` before acknowledging a message.
    """

    def __init__(self, database: Database) -> None:
        self._database = database
        stored = database.read_records(InboundMessage, "SELECT letter FROM inbox WHERE letter IS NOT NULL ORDER BY seq")
        self.unfinished = {inbound.input.id: inbound for inbound in stored}
        database.rewriters.append(self._rewrite)
        self._pruned_ms = 0

    def knows(self, input_id: str) -> bool:
        return input_id in self.unfinished or bool(self._database.read("SELECT 1 FROM inbox WHERE id = ?", input_id))

    async def confirm(self, input_id: str) -> None:
        """Wait until a message that was added or noted is on disk. Raises `MailboxError` if it could not be stored."""
        await self._database.synced()
        if not self.knows(input_id):
            raise self._database.not_stored()

    def sender_of(self, chat: Destination, message_id: str) -> str | None:
        stamps = chat.input_id(message_id), chat.input_id(message_id, "\U0010ffff")
        rows = self._database.read("SELECT sender FROM inbox WHERE id BETWEEN ? AND ? ORDER BY seq DESC", *stamps)
        return rows[0][0] if rows else None

    def note(self, input_id: str, sender_id: str | None) -> None:
        """Remember a message that needs no answer of its own."""
        now = now_ms()
        self._database.write("INSERT OR IGNORE INTO inbox VALUES (NULL, ?, ?, ?, NULL)", input_id, now, sender_id)
        if abs(now - self._pruned_ms) > _DAY_MS:
            self._pruned_ms = now
            spent = "at_ms < ? AND letter IS NULL AND seq <= (SELECT max(seq) FROM inbox) - ?"
            self._database.write(f"DELETE FROM inbox WHERE {spent}", now - KEPT_MS, NEWEST_KEPT)
            # Age counts from a message of over a day ago, so a clock that has just jumped ahead deletes nothing.
            settled = "SELECT max(at_ms) FROM inbox WHERE at_ms < ?"
            self._database.write(f"DELETE FROM history WHERE at_ms < ({settled}) - ?", now - _DAY_MS, KEPT_MS)

    def add(self, inbound: InboundMessage) -> None:
        self.unfinished[inbound.input.id] = inbound
        self.note(inbound.input.id, inbound.origin.sender_id)
        self.update(inbound)
        self._database.if_not_stored(lambda: self.unfinished.pop(inbound.input.id, None))

    def update(self, inbound: InboundMessage) -> None:
        if inbound.input.id in self.unfinished:
            body = msgspec.msgpack.encode(inbound)
            self._database.write("UPDATE inbox SET letter = ? WHERE id = ?", body, inbound.input.id)

    def finish(self, inbound: InboundMessage) -> None:
        self.unfinished.pop(inbound.input.id, None)
        self._database.write("UPDATE inbox SET letter = NULL WHERE id = ?", inbound.input.id)

    def set_route(self, session_key: str, destination: Destination, person: str | None = None) -> None:
        """Note the session's latest chat or, with the key of a `person`, that person's latest in it."""
        # An update that changes nothing writes no page, where a replacement would write two.
        update = "ON CONFLICT (session_key) DO UPDATE SET destination = excluded.destination"
        row = _route_key(session_key, person), msgspec.msgpack.encode(destination)
        self._database.write(f"INSERT INTO routes VALUES (?, ?) {update}", *row)

    def route(self, session_key: str, person: str | None = None) -> Destination | None:
        query = "SELECT destination FROM routes WHERE session_key = ?"
        return next(iter(self._database.read_records(Destination, query, _route_key(session_key, person))), None)

    def add_history(self, chat: Destination, line: str, limit: int) -> None:
        self._add_line(_history_key(chat), line, limit)

    def take_history(self, chat: Destination) -> list[str]:
        """What was said in a group since the agent was last addressed there."""
        return self._take_lines(_history_key(chat))

    def add_unasked(self, chat: Destination, text: str) -> None:
        """Words sent to a chat from outside its session, which is told of the last few with its next message."""
        if text.strip():
            self._add_line(_unasked_key(chat), text[:_UNASKED_CHARS], _UNASKED_KEPT)

    def take_unasked(self, chat: Destination) -> list[str]:
        return self._take_lines(_unasked_key(chat))

    def _rewrite(self) -> None:
        """Make the stored unfinished messages those that are in memory."""
        self._database.write("UPDATE inbox SET letter = NULL WHERE letter IS NOT NULL")
        for inbound in self.unfinished.values():
            row = (inbound.input.id, now_ms(), inbound.origin.sender_id, msgspec.msgpack.encode(inbound))
            self._database.write("INSERT OR REPLACE INTO inbox VALUES (NULL, ?, ?, ?, ?)", *row)

    def _add_line(self, key: str, line: str, limit: int) -> None:
        self._database.write("INSERT INTO history VALUES (NULL, ?, ?, ?)", key, now_ms(), line)
        beyond = "SELECT seq FROM history WHERE chat = ? ORDER BY seq DESC LIMIT -1 OFFSET ?"
        self._database.write(f"DELETE FROM history WHERE seq IN ({beyond})", key, limit)

    def _take_lines(self, key: str) -> list[str]:
        rows = self._database.read("SELECT seq, line FROM history WHERE chat = ? ORDER BY seq", key)
        if rows:  # A line whose write is still queued stays for the next time.
            self._database.write("DELETE FROM history WHERE chat = ? AND seq <= ?", key, rows[-1][0])
        return [line for _, line in rows]


def _route_key(session_key: str, person: str | None) -> str:
    return f"{session_key}\n{person}" if person else session_key  # No session's key has a line break.


def _history_key(chat: Destination) -> str:
    return chat.input_id(chat.to.thread_id or "")


def _unasked_key(chat: Destination) -> str:
    return f"{_history_key(chat)}sent"
