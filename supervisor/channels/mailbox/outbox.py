"""Parcels, from when they are written until the network has them. Each chat's go out one at a time, in order."""

import logging
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field

import msgspec
import trio

from agentproc.protocol.frames import CallFailed
from agentproc.protocol.messages import now_ms
from supervisor.base.chat_events import File
from supervisor.base.tasks import Tasks
from supervisor.channels.errors import Rejected
from supervisor.channels.mailbox.database import Database
from supervisor.channels.mailbox.delivery import KEPT_DAYS, AccountConnection, DeliveryWorker
from supervisor.channels.mailbox.records import OutboundMessage

log = logging.getLogger("mailbox")

MAX_WAITING = 2000  # for one chat
_FAILURES_KEPT = 3
_MIN_TIMEOUT = 3600


@dataclass(eq=False)
class PendingDelivery:
    parcel: OutboundMessage
    deadline: float
    ended: trio.Event = field(default_factory=trio.Event)
    message_id: str | None = None  # of its first message
    failure: str | None = None
    # For a draft: what its preview shows, and when that may change next.
    previewed: str = ""
    next_preview: float = 0


@dataclass
class _Queue:
    waiting: list[PendingDelivery] = field(default_factory=list)
    changed: trio.Event = field(default_factory=trio.Event)


class Outbox:
    def __init__(self, database: Database, carriers: Callable[[str], AccountConnection], tasks: Tasks) -> None:
        self.failures: deque[str] = deque(maxlen=_FAILURES_KEPT)
        self._database = database
        self._carriers = carriers
        self._tasks = tasks
        self._queues: dict[tuple[str, str], _Queue] = {}
        for (body,) in database.read("SELECT parcel FROM outbox ORDER BY seq"):
            parcel = msgspec.msgpack.decode(body, type=OutboundMessage)
            if not (parcel.is_draft or parcel.file_name):
                ((content,),) = database.read("SELECT content FROM contents WHERE key = ?", parcel.key)
                parcel.text = content.decode()
            parcel.is_draft = False
            self._enqueue(parcel)

    def post(self, parcel: OutboundMessage, file: File | None = None) -> PendingDelivery:
        """It is on disk after the next `Database.synced`, and is not sent before."""
        content = msgspec.msgpack.encode(file) if file else parcel.text.encode()
        self._database.write("INSERT INTO outbox VALUES (NULL, ?, ?)", parcel.key, _row(parcel))
        self._database.write("INSERT INTO contents VALUES (?, ?)", parcel.key, content)
        return self._enqueue(parcel)

    def revise(self, draft: PendingDelivery, text: str, *, final: bool) -> None:
        """Give a draft more text. One that ends with none is withdrawn."""
        draft.parcel.text, draft.parcel.is_draft = text, not final
        if final:
            self._database.write("UPDATE contents SET content = ? WHERE key = ?", text.encode(), draft.parcel.key)
            self._save(draft.parcel)
        self._queues[_chat(draft.parcel)].changed.set()

    def waiting(self, account: str) -> list[PendingDelivery]:
        return [each for (name, _), queue in self._queues.items() if name == account for each in queue.waiting]

    def is_full(self, parcel: OutboundMessage) -> bool:
        return len(self._queues.get(_chat(parcel), _Queue()).waiting) >= MAX_WAITING

    def _enqueue(self, parcel: OutboundMessage) -> PendingDelivery:
        if (chat := _chat(parcel)) not in self._queues:
            self._queues[chat] = _Queue()
            self._tasks.start_soon(self._work, chat)
        self._queues[chat].waiting.append(delivery := PendingDelivery(parcel, _deadline(parcel)))
        self._queues[chat].changed.set()
        return delivery

    async def _work(self, chat: tuple[str, str]) -> None:
        queue = self._queues[chat]
        while queue.waiting:
            queue.changed = trio.Event()
            if ready := next((each for each in queue.waiting if not each.parcel.is_draft), None):
                await self._deliver(ready)
                queue.waiting.remove(ready)
                continue
            stale = [each for each in queue.waiting if each.parcel.text != each.previewed]
            draft = min(stale, key=lambda each: each.next_preview, default=None)
            if draft and draft.next_preview <= trio.current_time():
                draft.previewed = draft.parcel.text
                draft.next_preview = await self._courier(draft.parcel).preview()
            else:
                with trio.move_on_at(draft.next_preview if draft else float("inf")):
                    await queue.changed.wait()
        del self._queues[chat]

    async def _deliver(self, delivery: PendingDelivery) -> None:
        parcel = delivery.parcel
        try:
            delivery.message_id = await self._courier(parcel).deliver(delivery.deadline)
        except Rejected as refusal:
            self._give_up(delivery, refusal)
        except Exception:
            log.exception("a message could not be sent")
            self._give_up(delivery, CallFailed("internal error; see `clawherd logs`"))
        self._database.write("DELETE FROM outbox WHERE key = ?", parcel.key)
        self._database.write("DELETE FROM contents WHERE key = ?", parcel.key)
        delivery.ended.set()

    def _give_up(self, delivery: PendingDelivery, why: CallFailed) -> None:
        parcel, delivery.failure = delivery.parcel, str(why)
        if parcel.is_notice:
            return
        self.failures.append(f"a message to {parcel.destination.to.chat_id} on {parcel.destination.account}: {why}")
        log.error("gave up on %s", self.failures[-1])
        what = f"The file `{parcel.file_name}`" if parcel.file_name else "A message"
        self.post(OutboundMessage(parcel.destination, f"⚠️ {what} could not be delivered: {why}", is_notice=True))

    def _courier(self, parcel: OutboundMessage) -> DeliveryWorker:
        return DeliveryWorker(parcel, self._carriers(parcel.destination.account), self._database, self._save)

    def _save(self, parcel: OutboundMessage) -> None:
        self._database.write("UPDATE outbox SET parcel = ? WHERE key = ?", _row(parcel), parcel.key)


def _row(parcel: OutboundMessage) -> bytes:
    return msgspec.msgpack.encode(msgspec.structs.replace(parcel, text=""))


def _chat(parcel: OutboundMessage) -> tuple[str, str]:
    return parcel.destination.account, parcel.destination.to.chat_id


def _deadline(parcel: OutboundMessage) -> float:
    """On the monotonic clock. Its age may be a wrong date, or time that the gateway was off, so each gets a chance."""
    age = max((now_ms() - parcel.created_ms) / 1000, 0)
    return trio.current_time() + max(KEPT_DAYS * 86_400 - age, _MIN_TIMEOUT)
