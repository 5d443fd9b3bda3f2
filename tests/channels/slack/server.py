"""The part of Slack's Web API and socket mode that a bot uses."""

import itertools
import json
import re
import time
from collections import defaultdict
from contextlib import suppress

from aiohttp import web

from tests.channels.web_server import WebServer, hang_up

TEAM, ME, MY_BOT = "T0HOME", "U0HERD", "B0HERD"
PEOPLE = {"alice": "U0ALICE", "bob": "U0BOB", "mallory": "U0MALLORY"}
FAMILY, OTHER, HUDDLE = "C0FAMILY", "C0OTHER", "C0HUDDLE"
EMOJI = {"eyes": "👀", "thinking_face": "🤔", "thumbsup::skin-tone-4": "👍🏽"}
PAGE = 2  # Slack may return fewer than were asked for.
_TOP = {"rich_text_section", "rich_text_preformatted", "rich_text_quote"}


class Refusal(Exception):
    pass


def direct(user):
    return f"D{user[1:]}"


class SlackServer(WebServer):
    def __init__(self):
        self.bot_token, self.app_token = "xoxb-1-bot-secret", "xapp-1-app-secret"
        self.channels = {
            FAMILY: {"name": "family"},
            OTHER: {"name": "other"},
            HUDDLE: {"name": "mpdm-alice--bob-1", "is_mpim": True},
            **{direct(user): {"is_im": True, "user": user} for user in PEOPLE.values()},
        }
        self.messages, self.files, self.pins, self.reactions = [], {}, set(), defaultdict(set)
        self.faults = defaultdict(list)
        self.acknowledged = {}
        self.socket, self.connections = None, 0
        self._tickets, self._numbers, self._clock = set(), itertools.count(1), 0
        super().__init__()

    def routes(self):
        return [
            web.route("*", "/api/{method}", self._api),
            web.get("/link", self._link),
            web.post("/upload/{id}", self._upload),
            web.get("/files/{id}", self._download),
        ]

    async def post(self, channel, user, text, **more):
        """With no socket open, the event is lost, as it is on Slack once its few retries are over."""
        self._clock = max(self._clock + 1, time.time_ns() // 1000)
        message = {"type": "message", "user": user, "text": text, "ts": f"{self._clock / 1e6:.6f}", **more}
        self.messages.append(message | {"channel": channel})
        await self.event(message | {"channel": channel})
        if f"<@{ME}>" in text:
            await self.event(message | {"channel": channel, "type": "app_mention"})
        return message

    async def event(self, event, **more):
        return await self.envelope("events_api", {"type": "event_callback", "team_id": TEAM, "event": event}, **more)

    async def envelope(self, kind, payload, **more):
        name = f"envelope-{next(self._numbers)}"
        await self.tell({"type": kind, "envelope_id": name, "payload": payload, "retry_attempt": 0, **more})
        return name

    async def tell(self, frame):
        if self.socket is not None:
            with suppress(ConnectionError):
                await self.socket.send_json(frame)

    def file(self, name, mime_type="application/octet-stream", content=b""):
        key = f"F{next(self._numbers)}"
        self.files[key] = content
        address = f"{self.url}/files/{key}"
        return {"id": key, "name": name, "mimetype": mime_type, "size": len(content), "url_private_download": address}

    async def _link(self, request):
        self._tickets.remove(request.query["ticket"])
        socket = web.WebSocketResponse()
        await socket.prepare(request)
        self.socket, self.connections = socket, self.connections + 1
        await self.tell({"type": "hello", "num_connections": 1})
        async for frame in socket:
            self.acknowledged[frame.json()["envelope_id"]] = frame.json().get("payload")
        return socket

    async def _upload(self, request):
        self.expect(self.files[request.match_info["id"]][1] == request.content_length, "the length was announced")
        self.files[request.match_info["id"]] = self.files[request.match_info["id"]][0], await request.read()
        return web.Response(text="OK")

    async def _download(self, request):
        if request.headers.get("Authorization") != f"Bearer {self.bot_token}" or self.faults["download"]:
            return web.Response(text="<html>Sign in</html>", content_type="text/html")
        return web.Response(body=self.files[request.match_info["id"]])

    async def _api(self, request):
        method = request.match_info["method"]
        body = await request.json() if request.content_type == "application/json" else await request.post()
        given = {**request.query, **body}
        token = self.app_token if method == "apps.connections.open" else self.bot_token
        fault = self.faults[method].pop(0) if self.faults[method] else None
        if fault == "rate-limit":
            return web.json_response({"ok": False, "error": "ratelimited"}, status=429, headers={"Retry-After": "1"})
        try:
            if request.headers.get("Authorization") != f"Bearer {token}":
                raise Refusal("invalid_auth")
            if fault not in (None, "lost-answer"):
                raise Refusal(fault)
            if given.get("channel", given.get("channel_id", FAMILY)) not in self.channels:
                raise Refusal("channel_not_found")
            answer = {"ok": True, **(await getattr(self, method.replace(".", "_"))(given) or {})}
        except Refusal as refusal:
            answer = {"ok": False, "error": str(refusal)}
        return hang_up(request) if fault == "lost-answer" else web.json_response(answer)

    async def auth_test(self, _):
        return {"user": "herd", "user_id": ME, "bot_id": MY_BOT, "team": "Home", "team_id": TEAM}

    async def apps_connections_open(self, _):
        self._tickets.add(ticket := str(next(self._numbers)))
        return {"url": f"{self.url.replace('http', 'ws')}/link?ticket={ticket}"}

    async def users_info(self, given):
        if not (name := {ME: "herd", **{user: name for name, user in PEOPLE.items()}}.get(given["user"])):
            raise Refusal("user_not_found")
        return {"user": {"id": given["user"], "name": name, "profile": {"display_name": name.title()}}}

    async def users_conversations(self, given):
        return _page("channels", [{"id": key, **about} for key, about in self.channels.items()], given)

    async def conversations_info(self, given):
        return {"channel": {"id": given["channel"], **self.channels[given["channel"]]}}

    async def conversations_open(self, given):
        if given["users"] not in PEOPLE.values():
            raise Refusal("user_not_found")
        return {"channel": {"id": direct(given["users"])}}

    async def conversations_history(self, given):
        found = [each for each in self._between(given) if "thread_ts" not in each]
        counted = [
            each | {"reply_count": sum(m.get("thread_ts") == each["ts"] for m in self.messages)} for each in found
        ]
        return _page("messages", counted[::-1], given)

    async def conversations_replies(self, given):
        first = self._find(given, "thread_not_found")
        return _page(
            "messages", [first, *(m for m in self._between(given) if m.get("thread_ts") == first["ts"])], given
        )

    async def chat_postMessage(self, given):
        self.expect(given.get("blocks") or given["mrkdwn"] is False, "plain text must not be read as markup")
        return {"ts": (await self._own(given["channel"], given, **self._content(given)))["ts"]}

    async def chat_update(self, given):
        self._own_message(given, "cant_update_message").update(self._content(given))

    async def chat_delete(self, given):
        self.messages.remove(self._own_message(given, "cant_delete_message"))

    async def files_getUploadURLExternal(self, given):
        key = self.file(given["filename"])["id"]
        self.files[key] = given["filename"], int(given["length"])
        return {"file_id": key, "upload_url": f"{self.url}/upload/{key}"}

    async def files_completeUploadExternal(self, given):
        (file,) = json.loads(given["files"])
        await self._own(given["channel_id"], given, text="", subtype="file_share", upload=file["id"])
        return {"files": [file]}

    async def reactions_add(self, given):
        if given["name"] not in EMOJI:
            raise Refusal("invalid_name")
        if EMOJI[given["name"]] in (present := self.reactions[self._find(given)["ts"]]):
            raise Refusal("already_reacted")
        present.add(EMOJI[given["name"]])

    async def reactions_remove(self, given):
        if EMOJI.get(given["name"]) not in (present := self.reactions[self._find(given)["ts"]]):
            raise Refusal("no_reaction" if given["name"] in EMOJI else "invalid_name")
        present.remove(EMOJI[given["name"]])

    async def pins_add(self, given):
        self.pins.add(self._find(given)["ts"])

    async def pins_remove(self, given):
        self.pins.remove(self._find(given)["ts"])

    async def _own(self, channel, given, text, **more):
        thread = {"thread_ts": given["thread_ts"]} if given.get("thread_ts") else {}
        return await self.post(channel, ME, text, bot_id=MY_BOT, **thread, **more)

    def _content(self, given):
        if not given["text"] or len(given["text"].encode()) > 4000:
            raise Refusal("msg_too_long" if given["text"] else "no_text")
        self.expect(not re.search(r"[<>]|&(?!amp;|lt;|gt;)", given["text"]), "&, < and > must be escaped")
        for block in given.get("blocks", ()):
            self.expect(is_valid(block), f"invalid_blocks: {block}")
        return {"text": given["text"], "blocks": given.get("blocks")}

    def _between(self, given):
        oldest, latest = float(given.get("oldest", 0)), float(given.get("latest", "inf"))
        return [m for m in self.messages if m["channel"] == given["channel"] and oldest < float(m["ts"]) < latest]

    def _find(self, given, otherwise="message_not_found"):
        wanted = given["channel"], given.get("ts") or given["timestamp"]
        if not (found := next((each for each in self.messages if (each["channel"], each["ts"]) == wanted), None)):
            raise Refusal(otherwise)
        return found

    def _own_message(self, given, otherwise):
        if (found := self._find(given))["user"] != ME:
            raise Refusal(otherwise)
        return found


def _is_valid_button(button):
    label, fits = button["text"], len(button["action_id"]) <= 255 and len(button["value"]) <= 2000
    return button["type"] == "button" and label["type"] == "plain_text" and 0 < len(label["text"]) <= 75 and fits


def is_valid(block):
    if block["type"] == "actions":
        names = {each["action_id"] for each in block["elements"]}
        return 0 < len(names) == len(block["elements"]) <= 25 and all(map(_is_valid_button, block["elements"]))
    return block["type"] == "rich_text" and all(
        part["type"] in _TOP
        and part["elements"]
        and all(each.get({"text": "text", "link": "url"}[each["type"]]) for each in part["elements"])
        for part in block["elements"]
    )


def _page(field, items, given):
    start, size = int(given.get("cursor", 0)), int(given["limit"])
    end = start + (size if size < 100 else PAGE)
    return {field: items[start:end], "response_metadata": {"next_cursor": str(end) if end < len(items) else ""}}
