"""Policy that depends on the chat and the sender, from a message to the model's request."""

from supervisor.features.approvals.requests import ListApprovals
from tests.support.fake_model import Reply


def test_a_group_has_its_own_tools_for_each_sender(shared):
    for_bob = {f"id:{shared.network.id_of('bob')}": {"deny": ["write"]}}
    shared.start({"groups": {"*": {"tools": {"deny": ["exec"]}, "toolsBySender": for_bob}}})
    for number, (person, group, missing) in enumerate(
        [("alice", True, {"exec"}), ("bob", True, {"write"}), ("bob", False, set())]
    ):
        shared.ask("hello", f"answer {number}", person, group=group, mention=group)
        assert {"exec", "write"} - set(shared.model.requests[-1].tool_names) == missing


def test_a_child_asks_and_only_the_owner_approves(shared):
    home = shared.gateway.home
    owners = {"ownerAllowFrom": [f"telegram:{shared.network.id_of('alice')}"]}
    shared.start(tools={"exec": {"mode": "ask"}}, commands=owners)
    shared.model.script(Reply(calls=[("exec", {"command": "touch made"})]), "finished")
    shared.say("bob", "make it")
    shared.wait_for("touch made", "bob")
    (approval,) = shared.gateway.call(ListApprovals())
    shared.say("bob", f"/approve {approval.id} allow-once")
    shared.wait_for("may not answer", "bob")
    assert not (home.workspace / "made").exists()
    shared.say("alice", f"/approve {approval.id} allow-once")
    shared.wait_for("finished", "bob")
    assert (home.workspace / "made").exists()
