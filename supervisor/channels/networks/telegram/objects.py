"""The Bot API's objects, with the fields that we read: https://core.telegram.org/bots/api#available-types.

A field is required only where the object means nothing without it, since relays fill in less than Telegram does.
"""

from typing import Any

from msgspec import Struct, field

Unread = dict[str, Any]  # an object of which only the presence matters


class User(Struct):
    id: int
    is_bot: bool = False
    first_name: str | None = None
    last_name: str | None = None
    username: str | None = None

    @property
    def full_name(self) -> str:
        first_name = self.first_name or self.username or str(self.id)
        return f"{first_name} {self.last_name}" if self.last_name else first_name

    @property
    def handle(self) -> str:
        return f"@{self.username}" if self.username else self.full_name


class Chat(Struct):
    id: int
    type: str | None = None
    title: str | None = None
    username: str | None = None
    is_forum: bool | None = None

    @property
    def is_private(self) -> bool:
        return self.type == "private" if self.type else self.id >= 0


class MessageEntity(Struct, omit_defaults=True):
    type: str
    offset: int  # in UTF-16 code units, as is the length
    length: int
    url: str | None = None
    user: User | None = None
    language: str | None = None


class File(Struct):
    """Also a photo's size, a voice note, an audio file, a video or a document."""

    file_id: str
    file_size: int | None = None
    file_path: str | None = None
    file_name: str | None = None
    mime_type: str | None = None
    width: int = 0
    height: int = 0


class Location(Struct):
    latitude: float
    longitude: float


class Venue(Struct):
    title: str
    address: str


class Contact(Struct):
    phone_number: str
    first_name: str
    last_name: str | None = None


class Sticker(Struct):
    emoji: str | None = None


class PollOption(Struct):
    text: str


class Poll(Struct):
    question: str
    options: list[PollOption]


class ChecklistTask(Struct):
    text: str
    completion_date: int | None = None


class Checklist(Struct):
    title: str
    tasks: list[ChecklistTask]


class Dice(Struct):
    emoji: str
    value: int


class TextQuote(Struct):
    text: str


class Attachments(Struct, kw_only=True):
    photo: list[File] | None = None
    voice: File | None = None
    audio: File | None = None
    video: File | None = None
    video_note: File | None = None
    document: File | None = None  # an animation is one too


class ExternalReplyInfo(Attachments):
    message_id: int | None = None


class Message(Attachments):
    message_id: int
    chat: Chat
    date: int = 0
    edit_date: int | None = None
    from_user: User | None = field(default=None, name="from")
    sender_chat: Chat | None = None
    message_thread_id: int | None = None
    is_topic_message: bool | None = None
    media_group_id: str | int | None = None
    forward_origin: Unread | None = None
    reply_to_message: "Message | None" = None
    external_reply: ExternalReplyInfo | None = None
    quote: TextQuote | None = None

    text: str | None = None
    entities: list[MessageEntity] | None = None
    caption: str | None = None
    caption_entities: list[MessageEntity] | None = None
    location: Location | None = None
    venue: Venue | None = None
    contact: Contact | None = None
    sticker: Sticker | None = None
    poll: Poll | None = None
    checklist: Checklist | None = None
    dice: Dice | None = None
    story: Unread | None = None
    game: Unread | None = None
    paid_media: Unread | None = None
    rich_message: Unread | None = None

    forum_topic_created: Unread | None = None
    migrate_to_chat_id: int | None = None
    migrate_from_chat_id: int | None = None


class CallbackQuery(Struct):
    id: str
    from_user: User = field(name="from")
    message: Any = None  # that has the button; of an old one, only its id and its chat
    data: str | None = None


class Update(Struct):
    update_id: int
    message: Any = None  # parsed on its own, so that one bad message does not hold up its batch
    edited_message: Any = None
    callback_query: Any = None
