"""What a connector reports and what it is asked to send, in the same terms for every network."""

from typing import Literal

import msgspec

# What one frame between our processes can carry, with room to spare.
MAX_MEDIA_BYTES = 50 << 20
# Stands in the text for content that no connector reads, so that its sender is not met with silence.
UNREADABLE = "[Something came with this that could not be read]"


class _Value(msgspec.Struct, frozen=True, omit_defaults=True):
    pass


class Address(_Value, frozen=True):
    """Where a message goes: an id from a `Chat`, or one that `Network.address` made of what somebody typed."""

    chat_id: str
    thread_id: str | None = None


class Chat(_Value, frozen=True):
    id: str  # what the connector needs to answer there
    kind: Literal["direct", "group", "channel"]
    thread_id: str | None = None  # a thread or topic inside it
    title: str | None = None  # for the log; it decides nothing
    aliases: tuple[str, ...] = ()  # other keys under which the config may list it
    parent_id: str | None = None  # where a thread is a chat of its own: the chat that it hangs from
    guild_id: str | None = None
    guild_aliases: tuple[str, ...] = ()
    team_id: str | None = None
    former_id: str | None = None  # where the network has renumbered it: the id that bindings may still have

    @property
    def address(self) -> Address:
        return Address(self.id, self.thread_id)


class Person(_Value, frozen=True):
    id: str  # as `allowFrom` and bindings name them; never anything that they can choose themselves
    name: str | None = None
    username: str | None = None
    phone: str | None = None  # E.164, vouched for by the network
    other_ids: tuple[str, ...] = ()  # that `allowFrom` may hold instead, as trustworthy as `id`
    roles: tuple[str, ...] = ()
    is_bot: bool = False
    is_self: bool = False  # the account's own user, writing in a chat with themselves


class Media(_Value, frozen=True):
    """A file that has not been downloaded."""

    ref: bytes  # all that `Connector.download` needs, even in a later process
    name: str
    mime_type: str
    size: int | None = None
    is_voice: bool = False


class Quote(_Value, frozen=True):
    """The message that another one replies to."""

    id: str
    sender: Person | None = None
    text: str = ""
    from_me: bool = False  # which counts as a mention
    media: tuple[Media, ...] = ()


class Incoming(_Value, frozen=True):
    id: str  # unique in its chat, and the same each time that the network delivers it
    chat: Chat
    sender: Person
    # Readable text, without a mention of the account at its start, so that `@bot /new` is `/new`.
    text: str
    sent_ms: int
    mentions_me: bool = False
    mentions_others: bool = False
    quote: Quote | None = None
    media: tuple[Media, ...] = ()
    backlog: bool = False  # written while we were away, or not to us: a stranger gets no pairing code for it
    in_album: bool = False  # more of the same may follow at once, and share its turn
    stamp: str = ""  # where ids can come round again: what else tells it apart, and is the same on each delivery
    is_message: bool = True  # False for a native slash command or a button, which cannot be quoted or reacted to
    is_edit: bool = False  # `id` is then the message that was changed, and `sent_ms` the time of the change


class MessageRef(_Value, frozen=True):
    """A message to quote, react to, edit, delete or pin."""

    id: str
    sender_id: str | None = None  # None for one of our own, or one that we never saw
    text: str = ""


class File(_Value, frozen=True):
    name: str
    mime_type: str
    data: bytes
    as_voice: bool = False


class Button(_Value, frozen=True):
    """A press arrives as an `Incoming` with `command` as its text, and is checked as if the presser had typed it."""

    label: str
    command: str  # a slash command of at most 64 bytes, which is Telegram's limit


class Posting(_Value, frozen=True):
    """What goes with one outgoing message."""

    to: Address
    key: str  # 32 hex digits, the same on every attempt: for networks that deduplicate
    reply_to: MessageRef | None = None
    silent: bool = False
    buttons: tuple[Button, ...] = ()  # left out by a network that has none


class PastMessage(_Value, frozen=True):
    id: str
    sender: str
    text: str
    sent_ms: int
