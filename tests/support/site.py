"""A web site on loopback, whose pages a test sets."""

import ssl
import subprocess
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit


@dataclass
class Page:
    body: str | bytes = ""
    type: str = "text/html; charset=utf-8"
    status: int = 200
    headers: dict = field(default_factory=dict)


@dataclass
class InboundContext:
    path: str
    query: dict
    headers: dict
    body: bytes


def redirect(url):
    return Page(status=302, headers={"Location": url})


def localhost_tls(folder):
    """A server's context for the name `localhost`. Its certificate is `cert.pem` in the folder."""
    cert, key = folder / "cert.pem", folder / "key.pem"
    subject = ["-subj", "/CN=localhost", "-addext", "subjectAltName=DNS:localhost", "-keyout", key, "-out", cert]
    subprocess.run(["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", *subject], check=True)
    (tls := ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)).load_cert_chain(cert, key)
    return tls


class Site(ThreadingHTTPServer):
    """`url` names it `localhost`, and `by_address` as 127.0.0.1, so a test can allow the one and not the other."""

    def __init__(self, tls=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.pages = {}  # by path: a `Page`, or a function from a `InboundContext` to one
        self.visits = []
        self.connections = 0
        self.url = f"{'https' if tls else 'http'}://localhost:{self.server_port}"
        self.by_address = self.url.replace("localhost", "127.0.0.1")
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def verify_request(self, request, client_address):
        self.connections += 1
        return True

    def handle_error(self, request, client_address):
        """A client may hang up on a page that is too long."""


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        url, headers = urlsplit(self.path), {name.lower(): value for name, value in self.headers.items()}
        visit = InboundContext(
            url.path, dict(parse_qsl(url.query)), headers, self.rfile.read(int(headers.get("content-length", 0)))
        )
        self.server.visits.append(visit)
        page = self.server.pages.get(url.path, Page("No such page", status=404))
        page = page(visit) if callable(page) else page
        body = page.body.encode() if isinstance(page.body, str) else page.body
        self.send_response(page.status)
        for name, value in {"Content-Type": page.type, "Content-Length": len(body), **page.headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    do_POST = do_GET

    def log_message(self, *_):
        pass


def pdf_of(*pages):
    """A PDF with one line of text on each page."""
    font = "<< /Font << /F << /Type /Font /Subtype /Type1 /BaseFont /Helvetica >> >> >>"
    kids = " ".join(f"{3 + 2 * index} 0 R" for index in range(len(pages)))
    objects = ["<< /Type /Catalog /Pages 2 0 R >>", f"<< /Type /Pages /Count {len(pages)} /Kids [{kids}] >>"]
    for text in pages:
        stream = f"BT /F 12 Tf 50 700 Td ({text}) Tj ET"
        page = f"/Parent 2 0 R /MediaBox [0 0 612 792] /Resources {font} /Contents {len(objects) + 2} 0 R"
        objects += [f"<< /Type /Page {page} >>", f"<< /Length {len(stream)} >>\nstream\n{stream}\nendstream"]
    body = "".join(f"{number} 0 obj\n{each}\nendobj\n" for number, each in enumerate(objects, 1))
    return f"%PDF-1.4\n{body}trailer\n<< /Root 1 0 R >>\n%%EOF".encode()
