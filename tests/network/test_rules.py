"""The rules as pure functions. No connection is made."""

import json
from ipaddress import ip_address

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agentproc.shared.network.dns import parse_question
from supervisor.config.loading.loader import settings_from
from supervisor.config.network.judging import judge
from supervisor.config.network.rules import owners_rules
from supervisor.config.problems import ConfigError
from supervisor.features.network.keys.requests import Key, stand_in
from supervisor.features.network.keys.swapping import Swap
from tests.support.gateway import eventually


def rules(home, defaults=None, **network):
    own = {"defaults": {"network": defaults or {}}, "agents": {"main": {"network": network}}}
    settings = settings_from({"clawherd": own}, home.paths)
    return owners_rules(settings, settings.agent("main"))


@pytest.mark.parametrize(
    ("entry", "address", "port", "name", "is_allowed"),
    [
        ("NAS.local.", "10.0.0.5", 22, "nas.local", True),
        ("nas.local", "10.0.0.5", 22, "other.local", False),
        ("10.0.0.0/24:80", "10.0.0.5", 80, None, True),
        ("10.0.0.0/24:80", "10.0.0.5", 81, None, False),
        ("[fd00::5]:22", "fd00::5", 22, None, True),
        ("fd00::/64", "fd00::5", 22, None, True),
        ("127.0.0.1:80", "::1", 80, None, True),
        ("localhost", "127.0.0.2", 80, None, False),
        ("*.example.org", "93.184.216.34", 443, "a.b.example.org", True),
        ("*.example.org", "93.184.216.34", 443, "notexample.org", False),
        ("*.example.org", "10.0.0.5", 443, "a.example.org", False),
        ("*.lan", "10.0.0.5", 443, "nas.lan", True),
        ("bücher.example", "93.184.216.34", 443, "xn--bcher-kva.example", True),
        ("3dprinter", "10.0.0.5", 80, "3dprinter", True),
    ],
)
def test_an_entry_opens_what_it_names(home, entry, address, port, name, is_allowed):
    listed = rules(home, {"mode": "allowlist"}, allow=[entry])
    assert judge(listed, ip_address(address), port, [name] if name else []).is_allowed == is_allowed


@pytest.mark.parametrize("entry", ["", "*", "http://nas.local", "nas.local:0", "nas:99999", "10.0.0.300", "a b", "a.*"])
def test_a_bad_entry_is_named(home, entry):
    with pytest.raises(ConfigError, match=r"clawherd.agents.main.network.allow.0: .* is not a host"):
        rules(home, allow=[entry])


@given(st.lists(st.sampled_from([b"sk-abab/absk", b"sk-", b"sk-abab\\/absk", b"ab", b"s"])), st.integers(1, 20))
def test_a_key_is_hidden_wherever_the_chunks_are_cut(parts, size):
    key, body = Key("K", "sk-abab/absk", []), b" ".join(parts)
    swap = Swap([], [key])
    chunks = [*(body[start : start + size] for start in range(0, len(body), size)), b""]
    expected = b" ".join(stand_in("K").encode() if part.endswith(b"/absk") else part for part in parts)
    assert b"".join(map(swap.hide_in_stream, chunks)) == expected


@given(st.binary(max_size=60))
def test_no_query_breaks_the_name_server(tail):
    question = parse_question(bytes(12) + tail)
    assert question is None or tail.startswith(question.encoded)


def test_addresses_in_use_are_offered_and_told_of_once(gateway, home):
    gateway.configure({"clawherd": {"defaults": {"network": {"allow": ["printer.lan"]}}}})
    (skill := home.workspace / "skills/lights").mkdir(parents=True)
    (skill / "SKILL.md").write_text("POST to http://192.168.1.20:8123/api, as https://example.org says of .env.local")
    (home.workspace / "TOOLS.md").write_text("ssh pi@nas.local. The printer is printer.lan, on 192.168.1.0/24.")
    call = {"type": "toolCall", "name": "exec", "arguments": {"command": "curl localhost:9090/metrics"}}
    page = {"type": "text", "text": 'a "toolCall" to http://10.9.9.9/'}
    (sessions := home.paths.sessions("main")).mkdir(parents=True)
    lines = (json.dumps({"message": {"content": [block]}}) for block in (call, page))
    (sessions / "earlier.jsonl").write_text("\n".join(lines))
    found = ["192.168.1.20:8123", "nas.local", "localhost:9090"]

    gateway.start()
    eventually(lambda: "seem to be in use" in gateway.log)
    gateway.stop()
    gateway.start().stop()
    assert gateway.log.count("`nas.local` (main)") == 1
    assert [each["address"] for each in home.json("network", "suggest", "--yes")["addresses"]] == found
    assert home.json("config", "get", "clawherd.agents.main.network.allow") == ["printer.lan", *found]
    assert home.json("network", "suggest")["addresses"] == []


def test_migrate_lists_the_addresses_in_use(home, tmp_path):
    (workspace := tmp_path / "old/.openclaw/workspace").mkdir(parents=True)
    (workspace.parent / "openclaw.json").write_text("{}")
    (workspace / "TOOLS.md").write_text("The lights are at http://192.168.1.20:8123.")
    shown = home.cli("migrate", "--from", workspace.parent, "--yes").stdout
    assert "192.168.1.20:8123" in shown and "clawherd network suggest" in shown


def test_doctor_suggests_hosts_for_a_skills_key(gateway, home):
    (skill := home.state / "skills/weather").mkdir(parents=True)
    front = "---\nname: weather\ndescription: Rain.\nmetadata: {openclaw: {primaryEnv: WEATHER_KEY}}\n---\n"
    (skill / "SKILL.md").write_text(f"{front}See https://example.org. Call https://api.example.org/v1.")
    gateway.configure({"skills": {"entries": {"weather": {"apiKey": "0123456789abcdef"}}}})
    assert """clawherd.secrets.WEATHER_KEY.hosts '["api.example.org:443"]'""" in home.cli("doctor").stdout
