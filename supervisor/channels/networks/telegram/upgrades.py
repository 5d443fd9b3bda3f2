"""A group gets a new id when Telegram makes it a supergroup, as it does for topics or a visible history."""

import asyncio
import logging
from pathlib import Path

import msgspec

from agentproc.shared.disk import replace_file
from supervisor.base.chat_events import Incoming
from supervisor.base.stored import Versioned, load_stored
from supervisor.channels.errors import TryLater

log = logging.getLogger("channel")

_VERSION = 1


class _Saved(Versioned):
    former_ids: dict[str, str]


class Upgrades:
    """The config still has the old id. Without it the group would be shut out, or reach the default agent."""

    def __init__(self, folder: Path) -> None:
        self._file = folder / "upgrades.json"
        self._writing = asyncio.Lock()
        self._known = load_stored(self._file, _Saved(_VERSION, {})).former_ids

    async def note(self, old: str, new: str) -> None:
        async with self._writing:
            if new in self._known:
                return
            known = self._known | {new: old}
            try:
                await asyncio.to_thread(replace_file, self._file, msgspec.json.encode(_Saved(_VERSION, known)))
            except OSError as error:
                raise TryLater(f"a group's new id cannot be saved: {error}") from None
            self._known = known
        log.warning("the group %s is now %s; its settings and bindings still apply", old, new)

    def with_former_id(self, message: Incoming) -> Incoming:
        if not (old := self._known.get(message.chat.id)):
            return message
        chat = msgspec.structs.replace(message.chat, former_id=old, aliases=(old,))
        return msgspec.structs.replace(message, chat=chat)
