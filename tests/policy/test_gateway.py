"""Policy as a running gateway enforces it."""

import threading

import pytest

from agentproc.protocol.turns import Notice
from supervisor.features.approvals.requests import ListApprovals
from tests.support.fake_model import Reply
from tests.support.gateway import eventually

pytestmark = pytest.mark.shared_gateway

TOUCH = {"command": "touch made"}
ASKING = {"tools": {"exec": {"mode": "ask"}}}


def test_a_tool_that_is_not_offered_is_refused(gateway, home, model):
    gateway.start({"tools": {"deny": ["exec"]}})
    assert "exec" in gateway.use_tool("exec", TOUCH)
    assert "exec" not in model.requests[0].tool_names
    assert "read" in model.requests[0].tool_names
    assert not (home.workspace / "made").exists()


def test_an_emptied_allow_list_fails_before_any_model_request(gateway, model):
    gateway.start({"tools": {"allow": ["query_db"]}})
    assert "tools.allow (query_db)" in gateway.error("hello")
    assert not model.requests


def test_policy_is_worked_out_again_on_a_fallback_model(gateway, home, model):
    fallbacks = {"agents": {"defaults": {"model": {"fallbacks": ["acme/deep-2"]}}}}
    gateway.start(fallbacks | {"tools": {"byProvider": {"acme/deep-2": {"deny": ["exec"]}}}})

    def respond(request):
        if request.model == "swift-1":
            return Reply(status=404, body={"error": {"message": "no such model", "code": "model_not_found"}})
        return Reply("done") if request.tool_results else Reply(calls=[("exec", TOUCH)])

    model.responder = respond
    assert gateway.ask("go") == "done"
    assert {(each.model, "exec" in each.tool_names) for each in model.requests} == {
        ("swift-1", True),
        ("deep-2", False),
    }
    assert not (home.workspace / "made").exists()


@pytest.mark.parametrize(("tool", "arguments"), [("exec", TOUCH), ("write", {"path": "made", "content": "x"})])
def test_a_reload_denies_within_a_running_turn(gateway, home, model, tool, arguments):
    gateway.start()
    model.script(Reply(calls=[(tool, arguments)], gate=(gate := threading.Event())), "done")
    turn = gateway.later(gateway.ask, "go")
    model.wait_for_requests(1)
    gateway.reload({"tools": {"deny": [tool]}})
    gate.set()
    assert turn.result() == "done"
    assert "tools.deny" in model.requests[-1].tool_results[-1]
    assert not (home.workspace / "made").exists()


def test_a_reload_that_sandboxes_a_running_turn_stops_its_file_tools(gateway, home, model):
    gateway.start()
    calls = [("write", {"path": "made", "content": "x"}), ("read", {"path": "SOUL.md"}), ("exec", TOUCH)]
    model.script(Reply(calls=calls, gate=(gate := threading.Event())), "done")
    turn = gateway.later(gateway.ask, "go")
    model.wait_for_requests(1)
    gateway.reload({"agents": {"defaults": {"sandbox": {"mode": "all"}}}})
    gate.set()
    assert turn.result() == "done"
    assert ["from the next message" in result for result in model.requests[-1].tool_results] == [True] * 3
    assert not (home.workspace / "made").exists()


def test_an_allow_list_is_read_afresh_for_each_command(gateway, home):
    gateway.start({"tools": {"exec": {"security": "allowlist"}}})
    assert "not on the allow list" in gateway.use_tool("exec", TOUCH)
    home.cli("approvals", "allowlist", "add", "touch")
    assert "not on the allow list" in gateway.use_tool("exec", {"command": "touch made; id"})
    assert not (home.workspace / "made").exists()
    gateway.use_tool("exec", TOUCH)
    assert (home.workspace / "made").exists()
    home.cli("approvals", "set", "--stdin", input="{defaults: {security: 'deny'}}")
    assert '"deny"' in gateway.use_tool("exec", TOUCH)


def waiting(gateway):
    (approval,) = eventually(lambda: gateway.call(ListApprovals()))
    return approval


@pytest.mark.own_gateway
def test_approving_from_the_command_line(gateway, home):
    gateway.start(ASKING)
    made = home.workspace / "made"
    result = gateway.later(gateway.use_tool, "exec", TOUCH)
    first = waiting(gateway)
    assert "touch made" in home.cli("approvals").stdout
    home.cli("approvals", "deny", first.id)
    assert "denied" in result.result()
    assert not made.exists()
    assert "expired" in home.cli("approvals", "approve", first.id, status=1).stderr

    for flags in ([], ["--always"]):
        result = gateway.later(gateway.use_tool, "exec", TOUCH)
        home.cli("approvals", "approve", waiting(gateway).id, *flags)
        result.result()
        made.unlink()
    gateway.use_tool("exec", TOUCH)
    assert made.exists()
    assert "&& touch made" in home.cli("approvals", "get").stdout
    assert home.cli("approvals", "history").stdout.count("the owner in the command line") == 3


def test_approving_from_the_chat_that_asked(gateway, home, model):
    gateway.start(ASKING)
    model.script(Reply(calls=[("exec", TOUCH)]), "done")
    events = []
    turn = gateway.later(gateway.say, "go", on_event=events.append)
    approval = waiting(gateway)
    (notice,) = eventually(lambda: [event for event in events if isinstance(event, Notice)])
    assert "touch made" in notice.text
    assert f"/approve {approval.id} allow-once" in notice.text
    assert approval.id in gateway.say("/approve").text
    assert "Usage" in gateway.say(f"/approve {approval.id} perhaps").text
    assert gateway.say(f"/approve {approval.id} allow-once").text == "Allowed once."
    assert turn.result().answer == "done"
    assert (home.workspace / "made").exists()


def test_a_request_ends_with_its_turn_and_yields_to_a_later_deny(gateway, home, model):
    gateway.start(ASKING)
    model.script(Reply(calls=[("exec", TOUCH)]))
    turn = gateway.later(gateway.say, "go")
    waiting(gateway)
    gateway.say("/stop")
    assert turn.result().kind == "stopped"
    eventually(lambda: not gateway.call(ListApprovals()))

    result = gateway.later(gateway.use_tool, "exec", TOUCH)
    approval = waiting(gateway)
    gateway.reload({"tools": {"exec": {"mode": "deny"}}})
    home.cli("approvals", "approve", approval.id)
    assert '"deny"' in result.result()
    assert not (home.workspace / "made").exists()


def test_a_command_meant_for_a_sandbox_never_falls_back_to_the_host(gateway, home):
    gateway.start({"tools": {"exec": {"host": "sandbox"}}})
    assert "has none" in gateway.use_tool("exec", TOUCH)
    assert not (home.workspace / "made").exists()
