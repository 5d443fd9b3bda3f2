import sys
from pathlib import Path

import httpx2

from tests.network.isolated.servers import LAN, OTHER_PUBLIC, PUBLIC
from tests.network.isolated.support import BOB, GROUP, PEOPLE, fetch, network, python, reached, shell
from tests.support.gateway import eventually, merged

OPEN = ("example.org", "https://example.org", PUBLIC, "v6.example.org", f"[::ffff:{PUBLIC}]")
CLOSED = (
    *("127.0.0.1:8123", "localhost:8123", "[::1]:8123", "0.0.0.0:8123", "127.8.8.8", "93.184.217.1"),
    *(LAN, f"[::ffff:{LAN}]", "[fd77::5]", "100.64.7.1", "169.254.7.1", "inside.example.org", "nas.lan"),
)
MCP_SERVER = {"command": sys.executable, "args": [str(Path(__file__).with_name("mcp_server.py"))]}


def test_the_internet_is_open_and_the_rest_is_closed_until_it_is_named(gateway, hosts):
    gateway.start(network())
    assert reached(gateway, *OPEN, *CLOSED) == list(OPEN)
    assert {request["host"] for request in hosts.requests} == {url.removeprefix("https://") for url in OPEN}
    refusal = f'The owner can add "{LAN}:8123" to clawherd.agents.main.network.allow'
    assert refusal in shell(gateway, "curl -s nas.lan:8123 | cat")
    assert refusal in fetch(gateway, "http://example.org/redirect?to=http://nas.lan:8123/")
    assert "refused" not in shell(gateway, "true")
    text = "require('dns').resolveTxt('example.org', (error, found) => console.log(error ?? found.join()))"
    assert shell(gateway, f'node -e "{text}"').strip() == "hello"
    closed_port = python(f"import socket; socket.create_connection(('{PUBLIC}', 9))")
    assert "ConnectionRefusedError" in shell(gateway, closed_port)

    gateway.reload(network(allow=["nas.lan:8123", "127.0.0.1:8123", "100.64.7.0/24"]))
    opened = ["nas.lan:8123", f"{LAN}:8123", "localhost:8123", "127.0.0.1:8123", "100.64.7.1"]
    assert reached(gateway, *opened, "nas.lan:8124", "localhost:8124", "192.168.77.21:8123") == opened
    assert f"served {LAN} 8123" in fetch(gateway, "http://nas.lan:8123")
    assert "refused" in fetch(gateway, "http://nas.lan:8124")

    # They are the owners', until they are named for somebody.
    assert reached(gateway, "example.org", *opened, session=BOB) == ["example.org"]
    assert "clawherd.people.bob.network.allow" in fetch(gateway, "http://nas.lan:8123", session=BOB)
    people = merged(PEOPLE, {"bob": {"network": {"allow": [f"{LAN}:8124"]}}})
    groups = {"clawherd": {"groups": {"telegram:-4": {"network": {"allow": ["100.64.7.1"]}}}}}
    gateway.reload(merged(network(people, allow=opened), groups))
    assert reached(gateway, *opened, "nas.lan:8124", session=BOB) == ["nas.lan:8124"]
    assert reached(gateway, *opened, "nas.lan:8124", session=GROUP) == ["100.64.7.1"]

    log = {
        (each["for"], each["via"], each["host"], each["port"], each["outcome"])
        for each in gateway.home.json("network", "log", "--limit", "999")
    }
    assert log >= {
        ("alice", "exec", "example.org", 443, "allowed"),
        ("alice", "web_fetch", "nas.lan", 8124, "refused"),
        ("bob", "exec", "nas.lan", 8123, "refused"),
        ("telegram:-4", "exec", None, 80, "allowed"),
    }


def test_modes_hold_for_commands_fetches_and_servers(gateway, hosts):
    def through_server(url, agent="main"):
        return gateway.use_tool("web__get", {"url": f"http://{url}"}, agent=agent)

    common = {
        "agents": {"list": [{"id": "main"}, {"id": "other"}]},
        "tools": {"alsoAllow": ["web__get"]},
        "mcp": {"servers": {"web": MCP_SERVER | {"env": {"HUB": "http://100.64.7.1:8123/api"}}}},
    }
    gateway.start(merged(common, network(mode="allowlist", allow=["*.example.org", "nas.lan:8123"])))
    gateway.home.cli("mcp", "probe")
    listed = ["api.example.org", "nas.lan:8123"]
    assert reached(gateway, *listed, "other.example.net", OTHER_PUBLIC, "inside.example.org") == listed
    assert reached(gateway, *listed, "other.example.net", session=BOB) == ["api.example.org"]
    assert '"secret.example.net:443" to' in shell(gateway, "curl -s https://secret.example.net")
    assert "not on the allow list" in fetch(gateway, "http://secret.example.net")
    assert "served" in fetch(gateway, "http://api.example.org")
    assert "not on the allow list" in through_server("secret.example.net")
    assert not [name for name in hosts.names.asked if name.endswith("example.net")]
    assert "served" in through_server("nas.lan:8123")
    assert "clawherd.mcp.web.network.allow" in through_server("nas.lan:8123", "other")
    assert "served" in through_server("other.example.net", "other")
    assert "served" in through_server("100.64.7.1:8123", "other")

    gateway.reload(merged(common, network(mode="none")))
    hosts.names.asked.clear()
    assert reached(gateway, *OPEN, *CLOSED) == []
    assert 'mode is "none"' in fetch(gateway, "http://example.org")
    assert 'mode is "none"' in through_server("example.org")
    assert not hosts.names.asked

    gateway.reload(merged(common, network(mode="open")))
    assert reached(gateway, "example.org", LAN, "localhost:8123") == ["example.org", LAN, "localhost:8123"]
    assert "served" in fetch(gateway, f"http://{LAN}")
    assert reached(gateway, "example.org", LAN, session=BOB) == ["example.org"]


def test_a_dev_server_is_its_own_commands_until_it_is_published(gateway, hosts):
    gateway.start(network(publish=[3001]))
    assert "refused:" not in shell(gateway, "curl -s localhost:3000")
    for port in (3000, 3001, 8124):  # The host has a server on the last.
        shell(gateway, f"echo mine > page; exec python3 -m http.server -b 127.0.0.1 {port}", background=True)
    wait = "until curl -sf localhost:$port/page; do sleep 0.1; done"
    assert shell(gateway, f"for port in 3000 3001 8124; do {wait}; done").startswith("mine\nmine\nmine")
    assert reached(gateway, "localhost:3000", "localhost:3001", session=BOB) == []
    assert httpx2.get("http://127.0.0.1:3001/page", verify=False).text == "mine\n"
    assert "mine" in fetch(gateway, "http://localhost:3001/page")
    assert not is_listening(3000)

    gateway.reload(network(mode="none"))  # The next commands get a new network.
    assert reached(gateway, "localhost:3000") == ["localhost:3000"]
    gateway.ask("/stop")
    gateway.stop()
    eventually(lambda: not is_listening(3001))


def is_listening(port):
    try:
        return bool(httpx2.get(f"http://127.0.0.1:{port}", verify=False))
    except httpx2.ConnectError:
        return False


def test_landlock_closes_what_it_can_and_says_what_it_cannot(gateway, hosts):
    landlock = {"clawherd": {"confinement": {"enforcer": "landlock"}}}
    gateway.start(merged(landlock, network()))
    assert reached(gateway, "example.org") == ["example.org"]
    assert "refused" in fetch(gateway, f"http://{LAN}")
    assert any("Landlock cannot close addresses" in warning for warning in gateway.status()["warnings"])
    gateway.reload(merged(landlock, network(mode="allowlist", allow=["example.org"])))
    assert "Commands have no network" in shell(gateway, f"curl -sS {LAN}")
    assert "served" in fetch(gateway, "http://example.org")
    assert "have no network" in gateway.home.cli("doctor").stdout
