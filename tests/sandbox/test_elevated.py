"""Leaving the container, and the rules that still hold outside it."""

import pytest

from supervisor.features.approvals.requests import ListApprovals
from tests.support.fake_model import Reply
from tests.support.gateway import eventually, merged

pytestmark = pytest.mark.docker

OWN_FOLDER = "sandboxes/agent-main-f331f052"  # an elevated command starts on the host side of /workspace
OPEN = {"tools": {"elevated": {"enabled": True, "allowFrom": {"webchat": ["*"]}}}}


def folder(gateway, **options):
    return gateway.use_tool("exec", {"command": "pwd", **options}).strip()


def test_elevated_leaves_the_container_but_not_the_confinement(gateway, engine, home, model):
    gateway.start(engine.config() | OPEN)
    host = str(home.state / OWN_FOLDER)
    assert folder(gateway) == "/workspace"
    assert folder(gateway, elevated=True) == host
    assert "unless they are elevated" in folder(gateway, host="gateway")

    assert gateway.say("/elevated on").text == "Elevated is now on."
    assert folder(gateway) == host
    assert "Elevated mode is on" in model.requests[-1].system
    assert folder(gateway, elevated=False) == "/workspace"
    assert model.key in home.config.read_text()
    assert "No such file" in gateway.use_tool("exec", {"command": f"cat {home.config}"})

    gateway.say("/elevated off")
    assert "until the user sends /elevated on" in folder(gateway, elevated=True)
    model.script(Reply(calls=[("exec", {"command": "pwd"})]), "done")
    assert gateway.say("/elevated on where are you?").answer == "done"
    assert model.requests[-1].tool_results[-1].strip() == host
    assert folder(gateway) == "/workspace"


def test_an_agent_can_only_narrow_elevation(gateway, engine):
    def with_own(elevated, shared):
        return merged(engine.config(), shared | {"agents": {"list": [{"id": "main", "tools": {"elevated": elevated}}]}})

    gateway.start(engine.config() | OPEN)
    gateway.say("/elevated on")
    for config, key in [
        (with_own({"enabled": False}, OPEN), "agents.list.0.tools.elevated.enabled"),
        (with_own({"allowFrom": {"telegram": [7]}}, OPEN), "agents.list.0.tools.elevated.allowFrom.webchat"),
        (with_own(OPEN["tools"]["elevated"], {}), " tools.elevated.allowFrom.webchat"),
    ]:
        gateway.reload(config)
        assert folder(gateway) == "/workspace"
        assert key in folder(gateway, elevated=True)
        assert key in gateway.say("/elevated full").text


def test_approvals_guard_the_host_and_deny_covers_the_container(gateway, engine, home):
    gateway.start(merged(engine.config() | OPEN, {"tools": {"exec": {"mode": "ask"}}}))
    assert folder(gateway) == "/workspace"
    gateway.say("/elevated full")
    result = gateway.later(folder, gateway)
    (approval,) = eventually(lambda: gateway.call(ListApprovals()))
    gateway.say(f"/approve {approval.id} allow-once")
    assert result.result() == str(home.state / OWN_FOLDER)

    gateway.reload(engine.config() | {"tools": {"exec": {"security": "deny"}}})
    assert '"deny"' in folder(gateway)
