from contextlib import ExitStack
from html.parser import HTMLParser

import pytest

from tests.channels.driver import Driver, Shown
from tests.channels.matrix.homeserver import Relay, User, free_port
from tests.support.rigs import shared_rig

_KINDS = {"strong": "bold", "em": "italic", "del": "strike", "code": "code", "a": "link", "blockquote": "quote"}
_HOMESERVER = pytest.StashKey()


def homeserver(request):
    """The address of a Synapse that lasts for the whole run."""
    if _HOMESERVER not in request.config.stash:
        rig = ExitStack()
        request.config.stash[_HOMESERVER] = rig.enter_context(shared_rig("matrix", {"PORT": str(free_port())}))
        request.config.add_cleanup(rig.close)
    return request.config.stash[_HOMESERVER]["MATRIX_URL"]


class _Rendered(HTMLParser):
    def __init__(self, markup):
        super().__init__()
        self.text, self.styled, self._open = "", set(), []
        self.feed(markup)
        self.close()
        assert not self._open

    def handle_starttag(self, tag, _):
        if tag == "br":
            self.text += "\n"
        else:
            self._open.append((tag, len(self.text)))

    def handle_endtag(self, tag):
        opened, start = self._open.pop()
        assert opened == tag
        if tag != "pre":
            self.styled.add((_KINDS[tag], self.text[start:]))

    def handle_data(self, data):
        self.text += data


class MatrixDriver(Driver):
    marks = (pytest.mark.synapse,)

    def __init__(self, request, home, whole=True):
        """Unless `whole`, there is no Mallory and no group, which take Synapse most of a second."""
        url = homeserver(request)
        self.relay = Relay(url)
        self.bot = User(url, "bot")
        self.secret = self.bot.token
        self.people = {name: User(url, name) for name in ("alice", "bob", "mallory")[: 3 if whole else 2]}
        alice, *others = self.people.values()
        self.rooms = {name: person.create_room(self.bot, is_direct=True) for name, person in self.people.items()}
        if whole:
            self.rooms["group"] = alice.create_room(self.bot, *others, name="The family")
            for person in others:
                person.join(self.rooms["group"])
            self._thread = alice.send(self.rooms["group"], "a thread")
        for room in self.rooms.values():
            self.bot.join(room)

    def close(self):
        self.relay.close()

    def config(self):
        groups = {room: {} for name, room in self.rooms.items() if name == "group"}
        return {"homeserver": self.relay.url, "accessToken": self.bot.token, "groups": groups}

    def id_of(self, person):
        return self.people[person].id

    def say(self, person, text, *, group=False, mention=False, thread=False, quote=None, file=None):
        user, content = self.people[person], {"msgtype": "m.text", "body": text, "m.mentions": {}}
        if mention:
            name = self.bot.id[1:].partition(":")[0]
            content |= {"body": f"{name}: {text}", "m.mentions": {"user_ids": [self.bot.id]}}
        if thread:
            content["m.relates_to"] = {"rel_type": "m.thread", "event_id": self._thread}
        if quote:
            content["m.relates_to"] = {"m.in_reply_to": {"event_id": quote.id}}
        if file:
            name, mime_type, data = file
            content |= {
                "msgtype": "m.file",
                "filename": name,
                "url": user.upload(data),
                "info": {"mimetype": mime_type},
            }
        return user.send(self.rooms["group" if group else person], content)

    def edit(self, person, message_id, text):
        def replacement(event_id, body):
            new, relation = {"msgtype": "m.text", "body": body}, {"rel_type": "m.replace", "event_id": event_id}
            return {"msgtype": "m.text", "body": f"* {body}", "m.new_content": new, "m.relates_to": relation}

        user, room = self.people[person], self.rooms[person]
        for answer in user.events(room, self.bot)[-1:]:
            user.send(room, replacement(answer["event_id"], "not theirs to edit"))
        for _ in range(2):
            user.send(room, replacement(message_id, text))

    def shown(self):
        shown = {}
        for chat, event in sorted(self._events("m.room.message"), key=lambda pair: pair[1]["origin_server_ts"]):
            content = event["content"]
            if (relation := content.get("m.relates_to", {})).get("rel_type") != "m.replace":
                quoted = None if relation.get("is_falling_back") else relation.get("m.in_reply_to", {}).get("event_id")
                message = shown[event["event_id"]] = Shown(
                    event["event_id"], chat, "", relation.get("event_id"), quoted
                )
                self._fill(message, content)
            elif relation["event_id"] in shown:
                self._fill(shown[relation["event_id"]], content["m.new_content"])
        return list(shown.values())

    def reactions(self, message_id):
        relations = (event["content"]["m.relates_to"] for _, event in self._events("m.reaction"))
        return {relation["key"] for relation in relations if relation["event_id"] == message_id}

    def fail_next_send(self, how):
        self.relay.spoil["/send/m.room."] = how

    def revoke(self):
        self.bot.call("POST", "/logout", {})
        self.people["alice"].send(self.rooms["alice"], "this ends the sync that is waiting")

    def _events(self, kind):
        for chat, room in self.rooms.items():
            events = self.people.get(chat, self.people["alice"]).events(room, self.bot)
            yield from ((chat, event) for event in events if event["type"] == kind and event["content"])

    def _fill(self, shown, content):
        shown.notifies = content.get("m.mentions") != {}
        if "url" in content:
            shown.file = (content["filename"], self.people["alice"].download(content["url"]))
        elif "formatted_body" in content:
            rendered = _Rendered(content["formatted_body"])
            shown.text, shown.styled = rendered.text, rendered.styled
        else:
            shown.text, shown.styled = content["body"], set()


DRIVER = MatrixDriver
