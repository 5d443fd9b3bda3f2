"""People on the real Synapse, and a relay in front of it that can spoil the account's requests."""

import json
import secrets
import socket
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import quote

import httpx2

API = "/_matrix/client/v3"
PASSWORD = "a password for tests"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class User:
    """With `verify`, each client would take 20 ms to load certificates that plain HTTP has no use for."""

    def __init__(self, url, name):
        self.http = httpx2.Client(base_url=url, trust_env=False, verify=False, timeout=60)
        request = {
            "username": f"{name}-{secrets.token_hex(4)}",
            "password": PASSWORD,
            "auth": {"type": "m.login.dummy"},
        }
        made = self.call("POST", "/register", request)
        self.url, self.id, self.token, self.device = url, made["user_id"], made["access_token"], made["device_id"]
        self.http.headers["Authorization"] = f"Bearer {self.token}"

    def call(self, method, path, body=None, **query):
        response = self.http.request(method, API + path, json=body, params=query)
        assert response.status_code == 200, response.text
        return response.json()

    def create_room(self, *invited, **options):
        request = {"preset": "trusted_private_chat", "invite": [user.id for user in invited]} | options
        return self.call("POST", "/createRoom", request)["room_id"]

    def join(self, room):
        self.call("POST", f"/rooms/{quote(room)}/join", {})

    def rooms(self):
        return self.call("GET", "/joined_rooms")["joined_rooms"]

    def send(self, room, content, kind="m.room.message"):
        content = {"msgtype": "m.text", "body": content} if isinstance(content, str) else content
        return self.call("PUT", f"/rooms/{quote(room)}/send/{kind}/{secrets.token_hex()}", content)["event_id"]

    def events(self, room, sender):
        only = json.dumps({"senders": [sender.id]})
        return self.call("GET", f"/rooms/{quote(room)}/messages", dir="f", limit=1000, filter=only)["chunk"]

    def upload(self, content):
        return self.http.post("/_matrix/media/v3/upload", content=content).json()["content_uri"]

    def download(self, address):
        return self.http.get(f"/_matrix/client/v1/media/download/{address.removeprefix('mxc://')}").content


class Relay(ThreadingHTTPServer):
    def __init__(self, url):
        super().__init__(("127.0.0.1", 0), _Relayed)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.http = httpx2.Client(base_url=url, trust_env=False, verify=False, timeout=None)
        self.sent = []  # the path of each event that the homeserver took
        self.spoil = {}  # a part of a path -> what happens to the next request that has it
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def close(self):
        self.shutdown()
        self.server_close()


class _Relayed(BaseHTTPRequestHandler):
    def relay(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        how = next((self.server.spoil.pop(part) for part in list(self.server.spoil) if part in self.path), None)
        with suppress(ConnectionError, httpx2.TransportError):
            if how == "rate-limit":
                return self.answer(429, b'{"errcode": "M_LIMIT_EXCEEDED", "retry_after_ms": 1000}')
            if how == "format":
                return self.answer(413, b'{"errcode": "M_TOO_LARGE"}')
            if how == "outage":
                return self.answer(502, b"<h1>Bad Gateway</h1>", "text/html")
            answer = self.server.http.request(self.command, self.path, content=body, headers=dict(self.headers))
            if "/send/" in self.path:
                self.server.sent.append(self.path)
            if how != "lost-answer":
                self.answer(answer.status_code, answer.content, answer.headers["Content-Type"])
        return None

    def answer(self, status, body, mime_type="application/json"):
        self.send_response(status)
        self.send_header("Content-Type", mime_type)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass

    do_GET = do_PUT = do_POST = relay
