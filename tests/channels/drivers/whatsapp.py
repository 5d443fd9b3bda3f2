import re

from neonize.proto.waE2E.WAWebProtobufsE2E_pb2 import ContextInfo, Message
from neonize.utils.jid import Jid2String, build_jid

from supervisor.channels.networks.whatsapp.contents import context_of
from tests.channels.driver import Driver, Shown
from tests.channels.whatsapp.server import GROUP, PEOPLE, FakeWhatsApp, lid, phone

_KINDS = {"```": "pre", "`": "code", "*": "bold", "_": "italic", "~": "strike"}
_MARKED = re.compile(r"(```)((?s:.+?))```|(`)(.+?)`|(?<![^\W_])([*_~])(?=\S)(.*?\S)\5(?![^\W_])")
_CHATS = {GROUP: "group"} | {Jid2String(form(name)): name for name in PEOPLE for form in (phone, lid)}


def interpreted(text, styled):
    """The text that the app shows. Its styles are added to `styled`."""

    def unmarked(found):
        mark, inner = filter(None, found.groups())
        inner = inner if "`" in mark else interpreted(inner, styled)
        styled.add((_KINDS[mark], inner))
        return inner

    return _MARKED.sub(unmarked, text)


class WhatsAppDriver(Driver):
    """People write under their LID, with their number beside it."""

    lacks = frozenset({"threads", "format"})

    def __init__(self, request, home):
        self.server = FakeWhatsApp()
        self.store = home.paths.own / "channels" / "whatsapp" / "default" / "login.db"
        self.server.write_store(self.store, linked=True)
        command = self.server.command(home.path.parent / "venv")
        request.getfixturevalue("monkeypatch").setattr("tests.support.gateway.CLAWHERD", command)

    def close(self):
        self.server.close()

    def config(self):
        return {"enabled": True}

    def id_of(self, person):
        return f"+{PEOPLE[person][0]}"

    def say(self, person, text, *, group=False, mention=False, thread=False, quote=None, file=None):
        context = ContextInfo()
        if mention:
            text = f"@{lid('me').User} {text}"
            context.mentionedJID.append(Jid2String(lid("me")))
        if quote:
            context.stanzaID, context.participant = quote.id, Jid2String(lid("me"))
            context.quotedMessage.conversation = quote.text
        if file:
            name, mime_type, content = file
            place = {"URL": "https://sender.invalid/", "directPath": self.server.keep(content)}
            details = {"fileName": name, "mimetype": mime_type, "fileLength": len(content), "caption": text}
            message = Message(documentMessage=place | details | {"contextInfo": context})
        elif mention or quote:
            message = Message(extendedTextMessage={"text": text, "contextInfo": context})
        else:
            message = Message(conversation=text)
        chat = build_jid(*GROUP.split("@")) if group else lid(person)
        return self.server.deliver(message, chat, lid(person), phone(person), from_me=person == "me")

    def edit(self, person, message_id, text):
        change = {"type": "MESSAGE_EDIT", "key": {"ID": message_id}, "editedMessage": {"conversation": text}}
        for _ in range(2):
            self.server.deliver(Message(protocolMessage=change), lid(person), lid(person), phone(person), edit="1")

    def shown(self):
        shown = {}
        for message_id, chat, message in list(self.server.sent):
            if message.HasField("protocolMessage"):
                del shown[message.protocolMessage.key.ID]
            elif message.HasField("editedMessage"):
                edit = message.editedMessage.message.protocolMessage
                shown[edit.key.ID] = self._shown(edit.key.ID, chat, edit.editedMessage)
            elif not message.HasField("reactionMessage"):
                shown[message_id] = self._shown(message_id, chat, message)
        return list(shown.values())

    def reactions(self, message_id):
        given = [m.reactionMessage.text for _, _, m in self.server.sent if message_id == m.reactionMessage.key.ID]
        return set(given[-1:]) - {""}

    def fail_next_send(self, how):
        self.server.next_send = how

    def revoke(self):
        self.server.log_out()

    def _shown(self, message_id, chat, message):
        context, document = context_of(message), message.documentMessage
        shown = Shown(message_id, _CHATS[chat], reply_to=context.stanzaID or None)
        shown.text = interpreted(message.conversation or message.extendedTextMessage.text, shown.styled)
        shown.notifies = bool(context.mentionedJID or context.groupMentions)
        shown.file = (document.fileName, self.server.files[document.directPath]) if document.directPath else None
        return shown


DRIVER = WhatsAppDriver
