"""Policy that depends on the chat and the sender, from a message to the model's request."""

from supervisor.approvals.requests import ListApprovals
from tests.support.fake_model import Reply


def test_a_group_has_its_own_tools_for_each_sender(telegram):
    for_bob = {f"id:{telegram.network.id_of('bob')}": {"deny": ["write"]}}
    telegram.start({"groups": {"*": {"tools": {"deny": ["exec"]}, "toolsBySender": for_bob}}})
    for number, (person, group, missing) in enumerate(
        [("alice", True, {"exec"}), ("bob", True, {"write"}), ("bob", False, set())]
    ):
        telegram.ask("hello", f"answer {number}", person, group=group, mention=group)
        assert {"exec", "write"} - set(telegram.model.requests[-1].tool_names) == missing


def test_a_child_asks_and_only_the_owner_approves(telegram, home):
    owners = {"ownerAllowFrom": [f"telegram:{telegram.network.id_of('alice')}"]}
    telegram.start(tools={"exec": {"mode": "ask"}}, commands=owners)
    telegram.model.script(Reply(calls=[("exec", {"command": "touch made"})]), "finished")
    telegram.say("bob", "make it")
    telegram.wait_for("touch made", "bob")
    (approval,) = telegram.gateway.call(ListApprovals())
    telegram.say("bob", f"/approve {approval.id} allow-once")
    telegram.wait_for("may not answer", "bob")
    assert not (home.workspace / "made").exists()
    telegram.say("alice", f"/approve {approval.id} allow-once")
    telegram.wait_for("finished", "bob")
    assert (home.workspace / "made").exists()
