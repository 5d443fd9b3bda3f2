"""Each kind of message, in the shape in which whatsmeow hands it over."""

import asyncio
import hmac

import pytest
from neonize import events
from neonize.proto.waE2E.WAWebProtobufsE2E_pb2 import Message

from supervisor.base.chat_events import UNREADABLE
from supervisor.channels.networks.whatsapp.contents import VIEW_ONCE
from supervisor.channels.networks.whatsapp.ids import Login
from supervisor.channels.networks.whatsapp.messages import WhatsAppReader
from supervisor.channels.networks.whatsapp.network import WhatsAppConfig
from tests.channels.whatsapp.server import lid, phone

PHOTO = {"imageMessage": {"mimetype": "image/jpeg", "directPath": "/v/1", "caption": "look"}}
POLL = {"name": "Dinner?", "options": [{"optionName": "Soup"}, {"optionName": "Pie"}]}
PDF = {"documentMessage": {"fileName": "bill.pdf", "directPath": "/v/2", "caption": "the bill"}}


def read(*contents):
    """The last of these messages, whose ids count from 1."""

    async def phone_of(hidden):
        return {"900102@lid": "+15550102"}.get(hidden)

    reader = WhatsAppReader(Login("+15550100", "900100@lid"), WhatsAppConfig(), phone_of, lambda _: False)
    for number, content in enumerate(contents, 1):
        source = {"Chat": lid("alice"), "Sender": lid("alice"), "SenderAlt": phone("alice")}
        event = events.MessageEv(Info={"ID": str(number), "MessageSource": source}, Message=Message(**content))
        message = asyncio.run(reader.incoming(event))
    return message


def said(message):
    return message.text, [media.name for media in message.media]


def wrapped(wrapper, content):
    return {wrapper: {"message": content}}


def associated(kind, content):
    return content | {"messageContextInfo": {"messageAssociation": {"associationType": kind}}}


def mentioning(text, *jids):
    return {"extendedTextMessage": {"text": text, "contextInfo": {"mentionedJID": jids}}}


@pytest.mark.parametrize(
    ("content", "text", "files"),
    [
        (wrapped("groupMentionedMessage", {"conversation": "hi"}), "hi", []),
        (wrapped("spoilerMessage", mentioning("@900100 hi", "900100@lid")), "hi", []),
        (wrapped("ephemeralMessage", wrapped("documentWithCaptionMessage", PDF)), "the bill", ["bill.pdf"]),
        (associated("MEDIA_ALBUM", wrapped("associatedChildMessage", PHOTO)), "look", ["photo.jpg"]),
        (wrapped("pollCreationMessageV4", {"pollCreationMessage": POLL}), "[Poll: Dinner? (Soup, Pie)]", []),
        ({"pollCreationMessageV6": POLL}, "[Poll: Dinner? (Soup, Pie)]", []),
        ({"eventMessage": {"name": "Party", "startTime": 1800000000}}, "[Event: Party, 2027-01-15 08:00 UTC]", []),
        ({"templateMessage": {"hydratedTemplate": {"hydratedContentText": "Gate 4"}}}, "Gate 4", []),
        ({"interactiveMessage": {"body": {"text": "Your parcel"}}}, "Your parcel", []),
        ({"groupInviteMessage": {"groupName": "Choir"}}, UNREADABLE, []),
        (
            {"audioMessage": {"mimetype": "audio/ogg", "contextInfo": {"isForwarded": True}}},
            "[Forwarded]",
            ["audio.ogg"],
        ),
        (
            mentioning("ask @900102 or @900103, not @9001020", "900102@lid", "900103@lid"),
            "ask @+15550102 or @900103@lid, not @9001020",
            [],
        ),
    ],
)
def test_what_is_read(content, text, files):
    assert said(read(content)) == (text, files)


@pytest.mark.parametrize(
    "content",
    [
        associated("HD_IMAGE_DUAL_UPLOAD", PHOTO),
        associated("HD_IMAGE_DUAL_UPLOAD", wrapped("associatedChildMessage", PHOTO)),
        associated("MOTION_PHOTO", {"videoMessage": {"directPath": "/v/3"}}),
        wrapped("groupStatusMessageV2", PHOTO),
        {"albumMessage": {"expectedImageCount": 2}},
        {"protocolMessage": {"type": "REVOKE", "key": {"ID": "0"}}},
        {"pollUpdateMessage": {}},
    ],
)
def test_what_costs_no_turn(content):
    assert read(content) is None


@pytest.mark.parametrize(
    ("quoted", "text", "files"),
    [
        (PHOTO, "look", ["photo.jpg"]),
        (wrapped("documentWithCaptionMessage", PDF), "the bill", ["bill.pdf"]),
        (wrapped("viewOnceMessageV2", PHOTO), VIEW_ONCE, []),
        ({"imageMessage": {"directPath": "/v/1", "viewOnce": True}}, VIEW_ONCE, []),
    ],
)
def test_what_is_quoted(quoted, text, files):
    context = {"stanzaID": "0", "participant": "900102@lid", "quotedMessage": quoted}
    assert said(read({"extendedTextMessage": {"text": "this?", "contextInfo": context}}).quote) == (text, files)


@pytest.mark.parametrize("jid", [lid("alice"), phone("alice")], ids=["lid", "number"])
def test_an_edit_that_is_encrypted_with_the_originals_secret(jid):
    from cryptography.hazmat.primitives.ciphers.aead import AESGCM

    secret, nonce, name = b"s" * 32, b"n" * 12, f"{jid.User}@{jid.Server}"
    key = hmac.digest(hmac.digest(bytes(32), secret, "sha256"), f"1{name}{name}Message Edit\1".encode(), "sha256")
    change = Message(protocolMessage={"type": "MESSAGE_EDIT", "editedMessage": {"imageMessage": {"caption": "at 6"}}})
    payload = AESGCM(key).encrypt(nonce, change.SerializeToString(), None)
    sealed = {"secretEncType": "MESSAGE_EDIT", "targetMessageKey": {"ID": "1"}, "encIV": nonce, "encPayload": payload}
    edit = read(PHOTO | {"messageContextInfo": {"messageSecret": secret}}, {"secretEncryptedMessage": sealed})
    assert (edit.id, edit.text, edit.media, edit.is_edit) == ("1", "at 6", (), True)
    assert read(PHOTO, {"secretEncryptedMessage": sealed}).text == UNREADABLE
