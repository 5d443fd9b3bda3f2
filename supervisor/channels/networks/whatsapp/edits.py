"""Edits, which newer apps encrypt once more, with a secret that came in the original. neonize leaves that to us."""

import itertools
from contextlib import suppress
from typing import NamedTuple

from cachetools import LRUCache
from google.protobuf.message import DecodeError
from neonize import events
from neonize.proto.waE2E.WAWebProtobufsE2E_pb2 import Message, ProtocolMessage, SecretEncryptedMessage

from supervisor.base.chat_events import UNREADABLE

# A message can be edited for only a quarter of an hour, so its secret is not stored.
_SECRETS_KEPT = 1000


class MessageEdit(NamedTuple):
    message_id: str
    content: Message


class Edits:
    def __init__(self) -> None:
        self._secrets = LRUCache[str, bytes](_SECRETS_KEPT)

    def read(self, event: events.MessageEv) -> MessageEdit | None:
        """The edit that this is, if any. It must be shown every message, in order."""
        message = event.Message
        sealed = message.secretEncryptedMessage
        if sealed.secretEncType == SecretEncryptedMessage.MESSAGE_EDIT:
            return MessageEdit(sealed.targetMessageKey.ID, self._decrypted(event))
        if message.protocolMessage.type == ProtocolMessage.MESSAGE_EDIT:
            return MessageEdit(message.protocolMessage.key.ID, message.protocolMessage.editedMessage)
        if event.IsEdit:
            return MessageEdit(event.Info.ID, message)
        if secret := message.messageContextInfo.messageSecret:
            self._secrets.setdefault(event.Info.ID, secret)
        return None

    def _decrypted(self, event: events.MessageEv) -> Message:
        from cryptography.exceptions import InvalidTag
        from cryptography.hazmat.primitives.ciphers.aead import AESGCM
        from cryptography.hazmat.primitives.hashes import SHA256
        from cryptography.hazmat.primitives.kdf.hkdf import HKDF

        sealed, source = event.Message.secretEncryptedMessage, event.Info.MessageSource
        if secret := self._secrets.get(target := sealed.targetMessageKey.ID):
            # The key is bound to the author and the editor, either by number or by LID.
            names = [f"{jid.User}@{jid.Server}" for jid in (source.Sender, source.SenderAlt) if jid.User]
            for author, editor in itertools.product(names, repeat=2):
                key = HKDF(SHA256(), 32, None, f"{target}{author}{editor}Message Edit".encode()).derive(secret)
                with suppress(InvalidTag, ValueError, DecodeError):
                    opened = Message.FromString(AESGCM(key).decrypt(sealed.encIV, sealed.encPayload, None))
                    return opened.protocolMessage.editedMessage if opened.HasField("protocolMessage") else opened
        return Message(conversation=UNREADABLE)
