"""The set-ups in OpenClaw's manual, through a real gateway. Its three examples are in `tests/sandbox`."""

import json

import pytest

from tests.channels.chats import Chats
from tests.channels.drivers.slack import SlackDriver
from tests.channels.slack.server import FAMILY
from tests.support.conformance import recorded
from tests.support.fake_model import Reply
from tests.support.gateway import eventually

pytestmark = pytest.mark.shared_gateway

GROUP = "agent:main:whatsapp:group:120363424282127706@g.us"
WHERE = {"command": "test -e /workspace && test -e /.dockerenv && echo container || echo host"}


def config_of(name):
    return recorded("tool_policy", f"doc/{name}")["config"]


def tools_of(name):
    return recorded("tool_policy", f"doc/{name}")["expected"]["tools"]


def test_narrow_agents_get_the_recorded_tools_and_no_other(gateway, home, model):
    gateway.start()
    for name in ("read-only", "shell-no-fs"):
        gateway.reload(config_of(name))
        assert "not available" in gateway.use_tool("write", {"path": "made", "content": "x"})
        assert sorted(model.requests[-1].tool_names) == tools_of(name)
    assert not (home.workspace / "made").exists()

    gateway.reload(config_of("missing-tool"))
    asked = len(model.requests)
    assert "agents.list.1.tools.allow (query_db)" in gateway.error("hello", agent="aux")
    assert len(model.requests) == asked
    assert gateway.ask("hello")


@pytest.mark.own_gateway
@pytest.mark.docker
def test_a_single_agent_keeps_its_data_when_it_joins_a_list(engine, gateway, home, model):
    gateway.start(engine.over(config_of("migration-before/main")))
    gateway.use_tool("write", {"path": "bees.txt", "content": "four hives"})
    assert gateway.use_tool("exec", WHERE) == "host"
    assert gateway.use_tool("exec", WHERE, session=GROUP) == "container"
    assert sorted(model.requests[-1].tool_names) == tools_of("migration-before/group")
    log = home.cli("logs").stdout.splitlines()
    for topic in ("routing", "sandbox", "tools"):
        assert any(f"[{topic}]" in line and GROUP in line for line in log), topic

    gateway.reload(config_of("migration-after"))
    assert gateway.use_tool("read", {"path": "bees.txt"}) == "four hives"
    assert model.requests[-1].tool_results[-2] == "host"
    assert gateway.use_tool("exec", WHERE, session=GROUP) == "host"


def test_the_visibility_self_hides_even_a_sessions_own_child(gateway, model):
    def seen(level):
        gateway.reload({"tools": {"sessions": {"visibility": level}}})
        return len(json.loads(gateway.use_tool("sessions_list", {}))["sessions"])

    gateway.start()
    model.script(Reply(calls=[("sessions_spawn", {"task": "count the hives"})]))
    model.responder = lambda request: "noted" if "sessions_spawn" in request.tool_names else "forty hives"
    gateway.ask("delegate it")
    eventually(lambda: any(b"forty hives" in request.raw for request in model.requests))
    gateway.ask("thanks")  # It waits for the report's turn, which would take the replies scripted next.
    assert (seen("tree"), seen("self")) == (2, 1)


def test_a_message_reaches_another_network_only_when_that_is_allowed(telegram):
    def send_to_slack(allowed):
        tools = {"message": {"crossContext": {"allowWithinProvider": True, "allowAcrossProviders": allowed}}}
        owners = {"ownerAllowFrom": [f"telegram:{telegram.network.id_of('alice')}"]}
        telegram.reload(channels={"slack": slack.network.config()}, tools=tools, commands=owners)
        slack.wait_for_state("running")
        message = {"action": "send", "channel": "slack", "target": f"channel:{FAMILY}", "message": f"sent: {allowed}"}
        telegram.model.script(Reply(calls=[("message", message)]))
        telegram.ask("tell the family", f"tried: {allowed}")
        return telegram.model.requests[-1].tool_results[-1]

    slack = Chats(telegram.gateway, "slack", SlackDriver())
    try:
        telegram.start()
        assert "allowAcrossProviders" in send_to_slack(False)
        send_to_slack(True)
        assert slack.texts("group") == ["sent: True"]
    finally:
        telegram.gateway.close()
        slack.network.close()
