"""Outbound messages, from when they are written until the network has them."""

import logging
import zlib
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field

import msgspec
import trio

from agentproc.protocol.frames import CallFailed
from agentproc.protocol.messages import now_ms
from agentproc.protocol.reusable_event import ReusableEvent
from supervisor.base.chat_events import File
from supervisor.base.keys import KEYS
from supervisor.base.tasks import Tasks
from supervisor.channels.errors import Rejected
from supervisor.channels.mailbox.database import Database
from supervisor.channels.mailbox.delivery import KEPT_DAYS, AccountConnection, DeliveryWorker, stored_content
from supervisor.channels.mailbox.records import OutboundMessage

log = logging.getLogger("mailbox")

MAX_WAITING = 2000  # for one chat
_FAILURES_KEPT = 3
_MIN_TIMEOUT = 3600
_ORPHANED = "key NOT IN (SELECT key FROM outbox)"


@dataclass(eq=False)
class PendingDelivery:
    """A message in the outbox. `ended` is set once the network has it, or `failure` says why it never will."""

    outbound: OutboundMessage
    deadline: float
    ended: trio.Event = field(default_factory=trio.Event)
    message_id: str | None = None  # of its first message
    failure: str | None = None
    must_be_stored: bool = False
    is_withdrawn: bool = False  # because it could not be
    # For a draft: what its preview shows, and when that may change next.
    previewed: str = ""
    next_preview: float = 0


@dataclass
class _Queue:
    waiting: list[PendingDelivery] = field(default_factory=list)
    changed: ReusableEvent = field(default_factory=ReusableEvent)


class Outbox:
    """Sends each chat's messages one at a time, in order, across restarts. A chat is told of one that is given up."""

    def __init__(self, database: Database, connections: Callable[[str], AccountConnection], tasks: Tasks) -> None:
        self.failures: deque[str] = deque(maxlen=_FAILURES_KEPT)
        self._database = database
        self._connections = connections
        self._tasks = tasks
        self._queues: dict[tuple[str, str], _Queue] = {}
        for outbound in database.read_records(OutboundMessage, "SELECT parcel FROM outbox ORDER BY seq"):
            self._resume(outbound)
        database.rewriters.append(self._rewrite)
        if database.read(f"SELECT 1 FROM contents WHERE {_ORPHANED}"):  # as after a salvage
            database.write(f"DELETE FROM contents WHERE {_ORPHANED}")

    def post(self, outbound: OutboundMessage, file: File | None = None) -> PendingDelivery:
        """It is on disk after the next `Database.synced`, and is not sent before.

        If it cannot be stored, a text is still sent from memory, so that the answer is not lost.
        """
        outbound.text = KEYS.mask(outbound.text)
        file = file and msgspec.structs.replace(file, data=KEYS.mask_file(file.data))
        content = msgspec.msgpack.encode(file) if file else outbound.text.encode()
        outbound.checksum = zlib.crc32(content)
        self._database.write("INSERT INTO outbox VALUES (NULL, ?, ?)", outbound.key, _row(outbound))
        self._database.write("INSERT INTO contents VALUES (?, ?)", outbound.key, content)
        self._note_waiting(outbound)
        return self._enqueue(outbound)

    async def store(self, outbound: OutboundMessage, file: File | None = None) -> PendingDelivery:
        """Post it, and return once it is on disk. If it cannot be stored, raise `MailboxError` and send nothing."""
        delivery = self.post(outbound, file)
        delivery.must_be_stored = True

        def withdraw() -> None:
            delivery.is_withdrawn = True
            delivery.failure = "it could not be stored"

        self._database.if_not_stored(withdraw)
        await self._database.synced()
        if delivery.is_withdrawn:
            raise self._database.not_stored()
        return delivery

    def revise(self, draft: PendingDelivery, text: str, *, final: bool) -> None:
        """Give a draft more text. One that ends with none is withdrawn."""
        draft.outbound.text, draft.outbound.is_draft = text, not final
        if final:
            draft.outbound.checksum = zlib.crc32(text.encode())
            self._database.write("UPDATE contents SET content = ? WHERE key = ?", text.encode(), draft.outbound.key)
            self._save(draft.outbound)
        self._queues[_chat(draft.outbound)].changed.set()

    def waiting(self, account: str) -> list[PendingDelivery]:
        return [each for (name, _), queue in self._queues.items() if name == account for each in queue.waiting]

    def track(self, delivery: PendingDelivery, tracking_id: str) -> None:
        """Count a waiting message towards `outcome`."""
        delivery.outbound.tracking_id = tracking_id
        self._save(delivery.outbound)
        if not delivery.ended.is_set():
            self._note_waiting(delivery.outbound)

    def note_failure(self, tracking_id: str, reason: str) -> None:
        self._database.write("INSERT INTO history VALUES (NULL, ?, ?, ?)", _failure_key(tracking_id), now_ms(), reason)

    async def outcome(self, tracking_id: str) -> str | None:
        """Wait until no message with this id is left, and return why one was given up, if one was.

        The answer is the same after a restart, for a week.
        """
        waiting = [each for queue in self._queues.values() for each in queue.waiting]
        for delivery in [each for each in waiting if each.outbound.tracking_id == tracking_id]:
            await delivery.ended.wait()
        await self._database.synced()
        rows = self._database.read("SELECT line FROM history WHERE chat = ? ORDER BY seq", _failure_key(tracking_id))
        if rows:
            return str(rows[0][0])
        unsent = self._database.read("SELECT line FROM history WHERE chat = ?", _waiting_key(tracking_id))
        still_queued = {each.outbound.key for queue in self._queues.values() for each in queue.waiting}
        return "its answer was lost when the mailbox was damaged" if {key for (key,) in unsent} - still_queued else None

    def is_full(self, outbound: OutboundMessage) -> bool:
        return len(self._queues.get(_chat(outbound), _Queue()).waiting) >= MAX_WAITING

    def _note_waiting(self, outbound: OutboundMessage) -> None:
        """In another table than the message, so that one that is lost with a page does not pass for delivered."""
        if outbound.tracking_id:
            row = _waiting_key(outbound.tracking_id), now_ms(), outbound.key
            self._database.write("INSERT INTO history VALUES (NULL, ?, ?, ?)", *row)

    def _resume(self, outbound: OutboundMessage) -> None:
        """One that the last gateway left. A draft is left without text, which withdraws it."""
        try:
            if not (outbound.is_draft or outbound.file_name):
                outbound.text = stored_content(self._database, outbound).decode(errors="replace")
        except Rejected as loss:
            self._give_up(PendingDelivery(outbound, deadline=0), loss)
        outbound.is_draft = False
        self._enqueue(outbound)

    def _rewrite(self) -> None:
        """Make the stored messages those that are in memory. A file's content is only on disk."""
        self._database.write("DELETE FROM outbox")
        waiting = (each for queue in self._queues.values() for each in queue.waiting)
        for outbound in (each.outbound for each in waiting if not each.is_withdrawn):
            if not outbound.file_name:
                content = outbound.text.encode()
                outbound.checksum = zlib.crc32(content)
                self._database.write("INSERT OR REPLACE INTO contents VALUES (?, ?)", outbound.key, content)
            self._database.write("INSERT INTO outbox VALUES (NULL, ?, ?)", outbound.key, _row(outbound))
        self._database.write(f"DELETE FROM contents WHERE {_ORPHANED}")

    def _enqueue(self, outbound: OutboundMessage) -> PendingDelivery:
        if (chat := _chat(outbound)) not in self._queues:
            self._queues[chat] = _Queue()
            self._tasks.keep_running(self._work, chat)
        self._queues[chat].waiting.append(delivery := PendingDelivery(outbound, _deadline(outbound)))
        self._queues[chat].changed.set()
        return delivery

    async def _work(self, chat: tuple[str, str]) -> None:
        queue = self._queues[chat]
        while queue.waiting:
            queue.changed.clear()
            if ready := next((each for each in queue.waiting if not each.outbound.is_draft), None):
                await self._deliver(ready)
                queue.waiting.remove(ready)
                continue
            stale = [each for each in queue.waiting if each.outbound.text != each.previewed]
            draft = min(stale, key=lambda each: each.next_preview, default=None)
            if draft and draft.next_preview <= trio.current_time():
                draft.previewed = draft.outbound.text
                draft.next_preview = await self._worker(draft.outbound).preview()
            else:
                with trio.move_on_at(draft.next_preview if draft else float("inf")):
                    await queue.changed.wait()
        del self._queues[chat]

    async def _deliver(self, delivery: PendingDelivery) -> None:
        outbound = delivery.outbound
        try:
            if delivery.must_be_stored:
                await self._database.synced()
            if not delivery.is_withdrawn:
                delivery.message_id = await self._worker(outbound).deliver(delivery.deadline)
        except Rejected as refusal:
            self._give_up(delivery, refusal)
        except Exception:
            log.exception("a message could not be sent")
            self._give_up(delivery, CallFailed("internal error; see `clawherd logs`"))
        self._database.write("DELETE FROM outbox WHERE key = ?", outbound.key)
        self._database.write("DELETE FROM contents WHERE key = ?", outbound.key)
        if outbound.tracking_id:
            noted = _waiting_key(outbound.tracking_id), outbound.key
            self._database.write("DELETE FROM history WHERE chat = ? AND line = ?", *noted)
        delivery.ended.set()

    def _give_up(self, delivery: PendingDelivery, why: CallFailed) -> None:
        outbound, delivery.failure = delivery.outbound, str(why)
        if outbound.tracking_id:
            self.note_failure(outbound.tracking_id, f"it could not be delivered to {outbound.destination.name}: {why}")
        if outbound.is_notice:
            return
        self.failures.append(f"a message to {outbound.destination.to.chat_id} on {outbound.destination.account}: {why}")
        log.error("gave up on %s", self.failures[-1])
        what = f"The file `{outbound.file_name}`" if outbound.file_name else "A message"
        self.post(OutboundMessage(outbound.destination, f"⚠️ {what} could not be delivered: {why}", is_notice=True))

    def _worker(self, outbound: OutboundMessage) -> DeliveryWorker:
        return DeliveryWorker(outbound, self._connections(outbound.destination.account), self._database, self._save)

    def _save(self, outbound: OutboundMessage) -> None:
        self._database.write("UPDATE outbox SET parcel = ? WHERE key = ?", _row(outbound), outbound.key)


def _row(outbound: OutboundMessage) -> bytes:
    return msgspec.msgpack.encode(msgspec.structs.replace(outbound, text=""))


def _waiting_key(tracking_id: str) -> str:
    return f"waiting for {tracking_id}"


def _failure_key(tracking_id: str) -> str:
    return f"failure of {tracking_id}"


def _chat(outbound: OutboundMessage) -> tuple[str, str]:
    return outbound.destination.account, outbound.destination.to.chat_id


def _deadline(outbound: OutboundMessage) -> float:
    """On the monotonic clock. Its age may be a wrong date, or time that the gateway was off, so each gets a chance."""
    age = max((now_ms() - outbound.created_ms) / 1000, 0)
    return trio.current_time() + max(KEPT_DAYS * 86_400 - age, _MIN_TIMEOUT)
