"""What the network's rules add to a command, a connection and a download: `python -m tests.benchmarks.network`.

It compares the default mode with `"open"`, against a server of its own on loopback.
"""

import json
import shlex
import socketserver
import statistics
import tempfile
import threading
import time
from pathlib import Path

from tests.support.fake_model import FakeModel
from tests.support.gateway import Gateway, Home

COMMANDS = 100
CLIENT = """
import json, socket, statistics, sys, time

def take(megabytes):
    began = time.perf_counter()
    with socket.create_connection(("127.0.0.1", int(sys.argv[1]))) as connection:
        connection.sendall(b"%d\\n" % megabytes)
        while connection.recv(1 << 20):
            pass
    return time.perf_counter() - began

connection = statistics.median(take(0) for _ in range(500))
print(json.dumps({"connection_ms": connection * 1000, "download_mb_s": 1000 / take(1000)}))
"""


class Source(socketserver.StreamRequestHandler):
    def handle(self):
        for _ in range(int(self.rfile.readline())):
            self.wfile.write(bytes(1_000_000))


def command_ms(gateway, agent):
    began = time.perf_counter()
    gateway.use_tool("exec", {"command": "true"}, agent=agent, session=None)
    return (time.perf_counter() - began) * 1000


def main():
    server = socketserver.TCPServer(("127.0.0.1", 0), Source)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    port = server.server_address[1]
    networks = {"open": {"mode": "open"}, "public": {"allow": [f"127.0.0.1:{port}"]}}
    with tempfile.TemporaryDirectory() as folder, FakeModel() as model:
        gateway = Gateway(Home(Path(folder, "home")), model)
        own = {"agents": {name: {"network": network} for name, network in networks.items()}}
        gateway.start({"agents": {"list": [{"id": name} for name in networks]}, "clawherd": own})
        try:
            rounds = [{agent: command_ms(gateway, agent) for agent in networks} for _ in range(COMMANDS)]
            for agent in networks:
                command = {"command": f"python3 -c {shlex.quote(CLIENT)} {port}", "yieldMs": 120_000}
                figures = json.loads(gateway.use_tool("exec", command, agent=agent))
                figures["turn_with_command_ms"] = statistics.median(each[agent] for each in rounds)
                print(agent, {name: round(value, 2) for name, value in figures.items()})
        finally:
            gateway.end()


if __name__ == "__main__":
    main()
