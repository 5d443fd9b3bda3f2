def test_a_first_direct_message_is_fetched_for_someone_listed_under_dm(chats):
    account = {"allowFrom": None, "dm": {"allowFrom": [chats.network.id_of(name) for name in ("alice", "bob")]}}
    chats.start(account).settle()
    chats.gateway.stop()
    chats.model.script("Caught up")
    chats.say("alice", "while you were away")
    chats.start(account).wait_for("Caught up")
