"""Far too much input, on each way in: it is refused at its limit, and is not held in memory."""

import re
import socket
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

from supervisor.gateway.control.address import socket_address
from tests.support.gateway import TIMEOUT, TOKEN

MOST_GROWTH_MIB = 64
MEBIBYTE = b"x" * (1 << 20)
POST = f"POST /v1/chat/completions HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {TOKEN}\r\n".encode()


def peak_mib(pid):
    return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) >> 10


def answer_to_flood(family, address, start):
    """The start of the answer, or nothing if the gateway hung up."""
    with socket.socket(family) as client:
        client.settimeout(TIMEOUT)
        client.connect(address)
        with suppress(ConnectionError):
            client.sendall(start)
            for _ in range(2 * MOST_GROWTH_MIB):
                client.sendall(MEBIBYTE)
            return client.recv(10)
    return b""


def make_huge(path):
    with path.open("ab") as file:
        file.truncate(50 << 30)


def test_each_way_in_refuses_it_in_bounded_memory(gateway, home, model):
    gateway.start().ask("hello")
    processes = gateway.process.pid, gateway.agent()["pid"]
    before = [*map(peak_mib, processes)]

    with socket_address(home.paths.control_socket) as control:
        assert not answer_to_flood(socket.AF_UNIX, control, b"\xff\xff\xff\xff")
    for start in (
        b"GET /",
        POST + b"X-Long: ",
        POST + b"Content-Length: 99999999999\r\n\r\n",
        POST + b"Transfer-Encoding: chunked\r\n\r\nffffffffff\r\n",
    ):
        assert answer_to_flood(socket.AF_INET, ("127.0.0.1", urlsplit(gateway.url).port), start) in (b"HTTP/1.1 4", b"")

    make_huge(home.workspace / "MEMORY.md")
    patch = "*** Begin Patch\n*** Update File: MEMORY.md\n-a\n+b\n*** End Patch"
    assert "over the limit" in gateway.use_tool("apply_patch", {"input": patch})
    assert "MEMORY.md is missing" in model.requests[-1].system
    make_huge(home.config)
    assert "larger than the limit" in home.cli("reload", status=78).stderr

    assert "still here" in gateway.ask("still here")
    assert all(peak_mib(pid) - peak < MOST_GROWTH_MIB for pid, peak in zip(processes, before, strict=True))
