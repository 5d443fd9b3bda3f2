import json

import pytest

from tests.channels.slack.server import FAMILY, HUDDLE, ME, OTHER, PEOPLE, TEAM, direct
from tests.support.fake_model import Reply
from tests.support.gateway import eventually

pytestmark = pytest.mark.shared_gateway

ALICE = PEOPLE["alice"]
MESSAGING = {"message", "sessions_list", "sessions_history", "sessions_send", "session_status"}


def use(chats, **arguments):
    """Have the agent call the tool in Alice's chat, and return its result."""
    done = f"done {len(chats.model.requests)}."
    chats.model.script(Reply(calls=[("slack", arguments)]), done)
    chats.say("alice", "do it")
    chats.wait_for(done)
    return chats.model.requests[-1].tool_results[-1]


def test_a_support_agent_has_the_messaging_tools_and_slack(chats):
    agents = [{"id": "main", "default": True}, {"id": "support", "tools": {"profile": "messaging", "allow": ["slack"]}}]
    held = {"crossContext": {"allowWithinProvider": False, "allowAcrossProviders": False}}
    root = {"tools": {"profile": "coding", "message": held}, "agents": {"list": agents}}
    chats.gateway.start(root)
    assert "slack" in chats.gateway.error("hello", agent="support")
    assert not chats.model.requests

    chats.reload(bindings=[{"agentId": "support", "match": {"channel": "slack", "teamId": TEAM}}], **root)
    answer = chats.ask("hello", "How can I help?")
    assert set(chats.model.requests[-1].tool_names) == MESSAGING | {"slack"}
    chats.gateway.ask("and the other agent?")
    assert {"exec", "read"} <= set(others := chats.model.requests[-1].tool_names)
    assert not {"slack", "message"} & set(others)

    server = chats.network.server
    for emoji in ("🤔", "👍🏽", ":eyes:", "👀"):
        assert use(chats, action="react", messageId=answer.id, emoji=emoji) == "Done."
    use(chats, action="react", messageId=answer.id, emoji="eyes", remove=True)
    assert server.reactions[answer.id] == {"🤔", "👍🏽"}
    assert "no such emoji" in use(chats, action="react", messageId=answer.id, emoji="nonsense")
    use(chats, action="pin", messageId=answer.id)
    assert server.pins == {answer.id}
    use(chats, action="edit", messageId=answer.id, message="How *may* I help?")
    assert chats.wait_for("How may I help?").styled == {("italic", "may")}
    rows = [json.loads(line) for line in use(chats, action="read", limit=3).splitlines()]
    assert [row["from"] for row in rows] == ["Alice", "Herd", "Alice"]
    use(chats, action="delete", messageId=answer.id)
    assert "How may I help?" not in chats.texts()
    assert "crossContext" in use(chats, action="read", target=f"channel:{FAMILY}")


def test_channels_threads_slash_commands_and_files(chats):
    server, model = chats.network.server, chats.model
    binding = {"agentId": "home", "match": {"channel": "slack", "peer": {"kind": "channel", "id": f"channel:{FAMILY}"}}}
    agents = {"list": [{"id": "main", "default": True}, {"id": "home"}]}
    chats.start(
        {"channels": {"#other": {}}, "allowFrom": [f"<@{ALICE}>", PEOPLE["bob"]]}, agents=agents, bindings=[binding]
    )
    chats.say("alice", "a name admits no channel", group=OTHER, mention=True)
    chats.say("alice", "group chats are off", group=HUDDLE, mention=True)
    chats.say("alice", "not our thread", group=True, thread=True)
    server.do(server.post(FAMILY, ALICE, f"<@{ME}> has joined", subtype="channel_join"))
    chats.settle()
    assert not model.requests

    model.script("Roses")
    raw = f"<@{ME}>: ask <@{PEOPLE['bob']}> :tada: `:tada:` <https://a.example/?b&amp;c|here> &lt;@{ALICE}&gt;"
    server.do(server.post(FAMILY, ALICE, raw, thread_ts=chats.network.thread))
    assert chats.wait_for("Roses", "group").thread == chats.network.thread
    assert f"ask @Bob 🎉 `:tada:` here (https://a.example/?b&c) <@{ALICE}>" in model.requests[-1].last_text
    assert "About the garden" in model.requests[-1].last_text
    chats.ask("now it needs no mention", "Indeed", group=True, thread=True)
    assert (len(model.requests), len(chats.gateway.home.transcripts("home"))) == (2, 1)

    model.script("Both came")
    bold = {"type": "rich_text", "elements": [{"type": "rich_text_section", "elements": [{"text": "<Tea>"}]}]}
    table = {"blocks": [{"type": "table", "rows": [[bold, {"type": "raw_text", "text": "3"}]]}]}
    shared = {"is_share": True, "text": "the plan", "files": [server.file("plan.bin", "application/x-plan", b"plan")]}
    server.do(server.post(FAMILY, ALICE, f"<@{ME}> see", attachments=[shared, table]))
    chats.wait_for("Both came", "group")
    assert "see\n[Forwarded]\nthe plan\n<Tea> | 3" in model.requests[-1].last_text
    assert [file.read_bytes() for file in chats.gateway.home.state.rglob("*plan.bin")] == [b"plan"]

    def command(text, channel):
        payload = {"command": "/clawherd", "text": text, "user_id": ALICE, "channel_id": channel, "trigger_id": text}
        envelope = server.do(server.envelope("slash_commands", payload))
        eventually(lambda: envelope in server.acknowledged, "the acknowledgement")
        return server.acknowledged[envelope]

    assert command("whoami", direct(ALICE)) is None
    chats.wait_for(ALICE)
    model.script("Sunny")
    command("what is the weather?", FAMILY)
    chats.wait_for("Sunny", "group")
    assert "Invite me" in command("status", "C0PRIVATE")["text"]

    # The token goes only to Slack.
    own = server.file("a.txt", "text/plain", b"a")
    elsewhere = own | {"url_private_download": own["url_private_download"].replace("127.0.0.1", "localhost")}
    server.faults["download"].append("no scope")
    chats.model.script("No files")
    server.do(server.post(direct(ALICE), ALICE, "see", subtype="file_share", files=[elsewhere, own]))
    chats.wait_for("No files")
    assert "does not hold that file" in chats.model.requests[-1].last_text
    assert "files:read" in chats.model.requests[-1].last_text


def test_what_was_missed_is_read_once_and_in_order(chats):
    server, model = chats.network.server, chats.model
    chats.say("alice", "from before the first start")
    chats.start()
    chats.ask("hello", "Hello", group=True, thread=True, mention=True)
    chats.say("mallory", "before I was let in")
    chats.wait_for("Pairing code", "mallory")
    chats.settle()
    assert chats.gateway.stop() == 0

    model.script(*["fine"] * 6)
    for number in range(5):
        chats.say("alice", f"missed {number}")
    chats.say("alice", "missed in the thread", group=True, thread=True)
    server.faults["conversations.history"] += ["rate-limit"]
    chats.start({"allowFrom": list(PEOPLE.values())}, messages={"queue": {"mode": "followup", "debounceMs": 0}})
    model.wait_for_requests(7)
    chats.settle()
    heard = [request.last_text.rpartition("missed ")[2] for request in model.requests[1:]]
    assert sorted(heard) == [*"01234", "in the thread"]
    assert [text for text in heard if text.isdigit()] == [*"01234"]

    server.do(server.tell({"type": "disconnect", "reason": "refresh_requested"}))
    eventually(lambda: server.connections == 3, "a new socket")
    chats.settle()
    assert len(model.requests) == 7
    server.do(server.tell({"type": "disconnect", "reason": "link_disabled"}))
    assert "socket mode" in chats.wait_for_state("blocked")["reason"]


@pytest.mark.own_gateway
def test_adding_tries_both_tokens(chats, home):
    server = chats.network.server
    add = ["channels", "add", "--channel", "slack", "--api-root", f"{server.url}/api"]
    assert "botToken" in home.cli(*add, "--bot-token", "xoxb-0", "--app-token", server.app_token, status=1).stderr
    assert "appToken" in home.cli(*add, "--bot-token", server.bot_token, "--app-token", "xapp-0", status=1).stderr
    assert not home.config.exists()
    assert TEAM in home.cli(*add, "--bot-token", server.bot_token, "--app-token", server.app_token).stdout
