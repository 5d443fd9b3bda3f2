"""The part of Hugging Face that downloads use, on loopback. Give its `url` to the client as `HF_ENDPOINT`."""

import hashlib
import socket
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class FakeHub(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.files = {}
        self.downloads = []
        self.claimed_sizes = {}
        # While this is clear, a download stops halfway and sets `stalled`.
        self.flowing = threading.Event()
        self.flowing.set()
        self.stalled = threading.Event()

    def offer(self, repository, name, content, claimed_size=None):
        path = f"/{repository}/resolve/main/{name}"
        self.files[path] = content
        self.claimed_sizes[path] = claimed_size or len(content)

    def handle_error(self, _request, _address):
        """Clients are interrupted on purpose."""


class _Handler(BaseHTTPRequestHandler):
    def do_HEAD(self):
        if (content := self.server.files.get(self.path)) is None:
            self.send_error(404)
            return None
        self.send_response(200)
        self.send_header("X-Repo-Commit", "1" * 40)
        self.send_header("ETag", f'"{hashlib.sha256(content).hexdigest()}"')
        self.send_header("Content-Length", str(self.server.claimed_sizes[self.path]))
        self.end_headers()
        return content

    def do_GET(self):
        if (content := self.do_HEAD()) is None:
            return
        self.server.downloads.append(self.path.rpartition("/")[2])
        self.wfile.write(content[: len(content) // 2])
        if not self.server.flowing.is_set():
            self.server.stalled.set()
            self.server.flowing.wait()
        self.wfile.write(content[len(content) // 2 :])

    def log_message(self, *_args):
        pass


@contextmanager
def serving(server):
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    try:
        yield server
    finally:
        server.shutdown()
        server.server_close()


@contextmanager
def refusing_port():
    """A loopback port that is ours, and on which nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]
