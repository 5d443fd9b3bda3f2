"""Tells an edit that changes what a message says from the others that networks report."""

import zlib

from supervisor.base.chat_events import Incoming
from supervisor.channels.mailbox.records import Destination

_REMEMBERED = 1000


def checksum(message: Incoming) -> int:
    return zlib.crc32(repr((message.text, [(file.name, file.size) for file in message.media])).encode())


class RecentContents:
    """What the latest messages said. A link's preview or a reaction is reported as an edit too, with the same words."""

    def __init__(self) -> None:
        self._checksums: dict[str, int] = {}

    def note(self, chat: Destination, message: Incoming) -> bool:
        """Whether it differs from what that message last said, as far as is known."""
        key = chat.input_id(message.id, message.sender.id)
        before = self._checksums.pop(key, None)
        self._checksums[key] = checksum(message)
        if len(self._checksums) > _REMEMBERED:
            del self._checksums[next(iter(self._checksums))]
        return before != self._checksums[key]

    def clear(self) -> None:
        self._checksums.clear()
