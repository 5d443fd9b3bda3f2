"""A container serves one space."""

import pytest

from supervisor.cli.doctor.host import sandbox_sharing
from supervisor.config.loading.loader import load_settings
from supervisor.config.people.identities import folder_key
from tests.confinement.test_spaces import CANARY, search, shell
from tests.spaces.household import SESSIONS, household, put
from tests.support.gateway import merged

pytestmark = pytest.mark.docker

ELEVATED = {"tools": {"elevated": {"enabled": True, "allowFrom": {"webchat": ["*"]}}}}
EVERYWHERE = 'grep -rshoE "canary-[a-z]+" /workspace /shared /agent /tmp /proc/*/environ | sort -u'


def test_no_canary_crosses_between_containers(engine, gateway, home):
    put(home.workspace / "USER.md", "canary-owner")
    put(home.paths.shared / "list", "canary-shared")
    gateway.start(engine.config() | household("auto") | ELEVATED)
    for who in SESSIONS:
        shell(gateway, who, f"echo canary-{who} | tee note /tmp/note; KEY=canary-{who} sleep 600 >/dev/null 2>&1 &")
    for who in SESSIONS:
        expected = {who, "shared"} if who in ("owner", "member") else {who}
        assert set(CANARY.findall(shell(gateway, who, EVERYWHERE))) == expected
    on_host = shell(gateway, "member", f"pwd; {search(home.path)}", elevated=True)
    assert on_host.split() == [
        f"{home.paths.spaces('main')}/{folder_key('telegram:2')}/files",
        "canary-member",
        "canary-shared",
    ]

    listed = {row["space"]: row["containerName"] for row in home.json("sandbox", "list")["containers"]}
    assert len(listed) == len(SESSIONS) and listed[None] == f"{engine.prefix}agent-main-f331f052"
    members = listed[folder_key("telegram:2")]
    assert home.json("sandbox", "explain", "--session", SESSIONS["member"])["sandbox"]["containerName"] == members
    assert home.json("sandbox", "recreate", "--session", SESSIONS["member"], "--force") == {"removed": [members]}
    assert shell(gateway, "member", "cat note") == "canary-member"


def test_a_scope_shares_on_purpose_and_a_dedicated_agent_keeps_its_container(engine, gateway, home):
    agents = [{"id": "main", "default": True, "sandbox": {"scope": "agent"}}, {"id": "kids"}]
    own = household("auto", agents={"kids": {"dedicated": True}})
    put(home.paths.shared / "list", "canary-shared")
    gateway.start(merged(engine.config(), own | {"agents": {"list": agents}}))
    for agent in ("main", "kids"):
        shell(gateway, "member", "echo canary-member >note", agent)
        assert CANARY.findall(shell(gateway, "group", EVERYWHERE, agent)) == ["member"]
        for who in ("member", "group"):
            read = gateway.use_tool("read", {"path": "/shared/list"}, agent=agent, session=SESSIONS[who])
            assert ("canary-shared" in read) == (who == "member")
    assert sorted(each.name[len(engine.prefix) :][:10] for each in engine.containers()) == ["agent-kids", "agent-main"]
    assert "Read-only" in shell(gateway, "guest", "cat note && echo x >>note", "kids")

    settings = load_settings(home.paths)
    (finding,) = sandbox_sharing(settings)
    assert "agents.list.0.sandbox.scope shares one container" in finding.message


def test_a_container_has_its_holders_named_folders_until_they_are_taken_back(engine, gateway, home):
    photos = put(home.path / "photos/note", "canary-photos").parent
    gateway.start(engine.config() | household("auto", groups={"telegram:-4": {"readable": [str(photos)]}}))
    assert shell(gateway, "group", f"cat {photos}/note") == "canary-photos"
    assert "canary" not in shell(gateway, "member", f"cat {photos}/note")
    gateway.reload(engine.config() | household("auto"))
    assert "telegram-2" in engine.only().name
    assert "canary" not in shell(gateway, "group", f"cat {photos}/note")
