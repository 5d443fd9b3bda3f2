"""The hosts of the isolated network: its name server, and one web server that answers at every address."""

import gzip
import json
import socket
import socketserver
import ssl
import struct
import subprocess
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from ipaddress import ip_address
from urllib.parse import parse_qs, urlsplit

from tests.network.isolated.enter import NAME_SERVER, require_isolation

PUBLIC, OTHER_PUBLIC, LAN = "93.184.216.34", "93.184.216.35", "192.168.77.20"
NAMES = {
    "example.org": PUBLIC,
    "api.example.org": PUBLIC,
    "stranger.example.net": PUBLIC,  # as on a shared CDN
    "other.example.net": OTHER_PUBLIC,
    "v6.example.org": "2606:2800:220::1",
    "inside.example.org": LAN,
    "nas.lan": LAN,
}
WEB_PORTS = (80, 8123, 8124)


def in_background(server):
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return server


class _Names(socketserver.BaseRequestHandler):
    def handle(self):
        query, connection = self.request
        end = query.index(b"\0", 12)
        labels, position = [], 12
        while position < end:
            labels.append(query[position + 1 : position + 1 + query[position]].decode())
            position += 1 + query[position]
        name, kind = ".".join(labels), int.from_bytes(query[end + 1 : end + 3])
        self.server.asked.append(name)
        address = name in NAMES and ip_address(NAMES[name])
        data = address and {(1, 4): address.packed, (28, 6): address.packed, (16, 4): b"\5hello"}.get(
            (kind, address.version)
        )
        record = struct.pack("!HHHIH", 0xC00C, kind, 1, 60, len(data)) + data if data else b""
        head = query[:2] + struct.pack("!HHHHH", 0x8180 if address else 0x8183, 1, bool(data), 0, 0)
        connection.sendto(head + query[12 : end + 5] + record, self.client_address)


class _Pages(SimpleHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def __init__(self, request, client, server):
        super().__init__(request, client, server, directory=server.hosts.files)

    def do_GET(self):
        url, port = urlsplit(self.path), self.server.server_address[1]
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        seen = {"host": self.headers["Host"], "path": self.path, "key": self.headers["Authorization"], "body": sent}
        self.server.hosts.requests.append(seen)
        if url.path.startswith("/files/"):
            super().do_GET()
        elif url.path == "/redirect":
            self._reply(b"", 302, Location=parse_qs(url.query)["to"][0])
        elif url.path == "/echo":
            self._reply(json.dumps(seen).encode(), Echo=str(seen["key"]))
        elif url.path == "/compressed":
            self._reply(gzip.compress(json.dumps(seen).encode()), **{"Content-Encoding": "gzip"})
        else:
            self._reply(f"served {self.connection.getsockname()[0].removeprefix('::ffff:')} {port}".encode())

    do_POST = do_GET

    def _reply(self, body, status=200, **headers):
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(body), "Content-Type": "text/plain"}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


class _Web(ThreadingHTTPServer):
    address_family = socket.AF_INET6
    request_queue_size = 128

    def server_bind(self):
        socketserver.TCPServer.server_bind(self)  # without the look-up of its own name

    def handle_error(self, *_):
        pass


class Hosts:
    """`requests` is all that any web server was sent, and `names.asked` every name that was looked up."""

    def __init__(self, folder):
        require_isolation()
        self.requests = []
        self.files = folder
        (folder / "files").mkdir()
        self.names = socketserver.ThreadingUDPServer((NAME_SERVER, 53), _Names)
        self.names.asked = []
        in_background(self.names)
        self.certificate, key = folder / "certificate.pem", folder / "key.pem"
        subject = ",".join(f"DNS:{name}" for name in NAMES if name != "other.example.net")
        made = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-keyout", key, "-out", self.certificate]
        command = ["openssl", "req", "-x509", "-nodes", "-subj", "/CN=test", "-addext", f"subjectAltName={subject}"]
        subprocess.run([*command, *made], check=True, capture_output=True)
        (tls := ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)).load_cert_chain(self.certificate, key)
        for port in (*WEB_PORTS, 443):
            server = _Web(("::", port), _Pages)
            server.hosts = self
            if port == 443:
                server.socket = tls.wrap_socket(server.socket, server_side=True, do_handshake_on_connect=False)
            in_background(server)
