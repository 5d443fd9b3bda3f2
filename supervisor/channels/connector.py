"""The one interface between clawherd and a network's library. It runs on asyncio, in the account's own process.

A connector only translates. Who is admitted, what is stored, how text is split and when to try again are decided
elsewhere, once for all networks.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Generic, Protocol

from supervisor.base.chat_events import Address, File, Incoming, Media, MessageRef, PastMessage, Posting
from supervisor.channels.errors import NetworkError, Rejected
from supervisor.channels.text.breaks import units
from supervisor.channels.text.rich import Rich
from supervisor.config.accounts.network import ConfigT


@dataclass(frozen=True)
class Account(Generic[ConfigT]):
    id: str
    config: ConfigT  # with what it inherits, and its secrets filled in
    folder: Path  # its own, which exists and lasts: for logins, keys and cursors
    home: Path  # what `~` means in the config
    # The slash commands and their summaries, if the network's own menu is to list them.
    commands: Mapping[str, str] = field(default_factory=dict)
    command_names: tuple[str, ...] = ()  # of all slash commands, whether or not a menu lists them


class EventSink(Protocol):
    """Call it on the event loop. From a library's thread, use `asyncio.run_coroutine_threadsafe`."""

    async def receive(self, message: Incoming) -> None:
        """Returns, within milliseconds, once the message is on disk or turned away: acknowledge it only then.

        Hand over a chat's messages in order, strangers' too, but none that the account sent itself. Repeats are
        harmless. If it cannot be stored, this raises `TryLater`.
        """

    def connected(self, identity: str) -> None:
        """Sending can begin. `identity` is the account's name on the network, for `status`."""

    def disconnected(self, reason: str) -> None:
        """For a library that reconnects by itself. Nothing is sent until `connected`."""


class Connector(Generic[ConfigT]):
    """Any method may raise a `NetworkError`, or an error of its library that `classify` knows.

    `check`, `login` and `logout` are called in the command line's process, without `run`, and close what they open.
    The others are called only while `run` is connected, several at once, but one `send` at a time for each chat.
    """

    def __init__(self, account: Account[ConfigT]) -> None:
        self.account = account
        self.config = account.config

    def classify(self, error: Exception) -> NetworkError | None:
        """What an error of the library means. None for one that is a bug."""
        return None

    def size(self, text: Rich) -> int:
        """How much of `Network.text_limit` this takes once it is rendered."""
        return units(text.text)

    async def run(self, inbox: EventSink) -> None:
        """Connect, and receive until cancelled. After any error but `AccountFailed` it is called again."""
        raise NotImplementedError

    async def check(self) -> str:
        """Prove the credential, and return the account's name on the network."""
        raise NotImplementedError

    async def send(self, posting: Posting, text: Rich) -> str:
        """Send one message, which fits, and return its id. Its text must mention nobody."""
        raise NotImplementedError

    async def send_file(self, posting: Posting, file: File) -> str:
        raise NotImplementedError

    async def download(self, media: Media, max_bytes: int) -> bytes:
        """Raises `TooLarge` as soon as it is known to be larger."""
        raise NotImplementedError

    # Each of the rest is called only if `Network.abilities` names it.

    async def edit(self, at: Address, message_id: str, text: Rich) -> None:
        """It takes the message's buttons away. An edit that changes nothing succeeds."""
        raise NotImplementedError

    async def delete(self, at: Address, message: MessageRef) -> None:
        raise NotImplementedError

    async def react(self, at: Address, message: MessageRef, emoji: str, remove: bool) -> None:
        raise NotImplementedError

    async def pin(self, at: Address, message: MessageRef, remove: bool) -> None:
        raise NotImplementedError

    async def read(self, at: Address, limit: int, before: str | None) -> list[PastMessage]:
        """The chat's latest messages, the oldest first."""
        raise NotImplementedError

    async def typing(self, at: Address, active: bool) -> None:
        raise NotImplementedError

    async def mark_read(self, at: Address, message: MessageRef) -> None:
        raise NotImplementedError

    async def login(self, show_qr: Callable[[str], None]) -> str:
        """Link the account, calling `show_qr` with the content of each new code. Returns its name on the network."""
        raise NotImplementedError

    async def logout(self) -> None:
        """Unlink it on the network's side. The account's folder is then removed."""


def numeric_id(text: str, what: str) -> int:
    """For an id that a model may have made up."""
    if not (text.isdecimal() and len(text) <= 20):
        raise Rejected(f"{text[:40]!r} is not {what}")
    return int(text)
