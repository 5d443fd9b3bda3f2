"""Policy that depends on the chat and the sender, from a message to the model's request."""


def test_a_group_has_its_own_tools_for_each_sender(shared):
    for_bob = {f"id:{shared.network.id_of('bob')}": {"deny": ["write"]}}
    shared.start({"groups": {"*": {"tools": {"deny": ["exec"]}, "toolsBySender": for_bob}}})
    for number, (person, group, missing) in enumerate(
        [("alice", True, {"exec"}), ("bob", True, {"write"}), ("bob", False, set())]
    ):
        shared.ask("hello", f"answer {number}", person, group=group, mention=group)
        assert {"exec", "write"} - set(shared.model.requests[-1].tool_names) == missing
