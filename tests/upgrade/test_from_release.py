"""What a household stored with a released version opens whole. `record.py` tells what happened there.

When a format changes, give it a migration: the recorded data is never edited or made again.
"""

import pytest

from tests.channels.conftest import telegram  # noqa: F401
from tests.support.fake_model import Reply
from tests.support.gateway import eventually
from tests.upgrade.recorded import Recording

RELEASE = Recording("0.1.0")
ALICE, BOB = "agent:main:telegram:direct:1001", "agent:main:telegram:direct:1002"
GROUP = "agent:main:telegram:group:-1007"


@pytest.fixture
def chats(telegram):  # noqa: F811
    def answer(request):
        return f"Answer to: {request.last_text.splitlines()[-1].rpartition('] ')[2]}"

    telegram.model.responder = answer
    return telegram


def converse(chats, person, text, *calls, **how):
    """Have the model make `calls` and then answer. Returns its last request."""
    chats.model.script(*([Reply(calls=list(calls))] if calls else []))
    chats.ask(text, f"Done with: {text}", person, **how)
    chats.wait_for_rest()
    return chats.model.requests[-1]


def assert_the_commands_show_it_all(home):
    assert home.json("models", "usage")["rows"][0].items() >= RELEASE.facts["usage"]["rows"][0].items()
    (stranger,) = home.json("pairing", "list")["requests"]
    assert (stranger["id"], stranger["code"]) == ("1666", RELEASE.facts["pairingCode"])
    assert "/usr/bin/uname" in home.cli("approvals", "get").stdout
    assert "north bed" in home.cli("memory", "search", "leeks").stdout
    sessions = home.cli("sessions", "--json").stdout
    assert [key for key in (ALICE, BOB, GROUP, "agent:main:main", ":subagent:", ":cron:") if key not in sessions] == []

    jobs = {job["name"]: job for job in home.json("cron", "list", "--all")["jobs"]}
    assert {name: (job["schedule"]["kind"], job["enabled"]) for name, job in jobs.items()} == {
        "Dentist": ("at", True),
        "Bins": ("every", True),
        "Meter": ("cron", False),
    }
    (run,) = home.json("cron", "runs", "--id", "Bins")["entries"]
    assert (run["status"], run["summary"]) == ("ok", "The blue bin goes out.")


def assert_what_waited_is_answered_once(chats):
    chats.wait_for("Answer to: And where is my helmet?", "bob")
    chats.wait_for("The shop closes at six.")
    chats.wait_for_rest()
    assert chats.texts("bob") == ["Answer to: Where is my pump?", "Answer to: And where is my helmet?"]
    assert len(chats.texts("alice")) == 1
    assert len(chats.model.requests) == 2


def assert_each_conversation_goes_on(chats):
    calls = ("exec", {"command": "uname"}), ("memory_search", {"query": "leeks"})
    alice = converse(chats, "alice", "Still there?", *calls)
    assert alice.model == "deep-2" and "cron" in alice.tool_names  # her choice, and an owner's tool
    assert "Grüße!" in alice.texts("user")[0] and "Wrote" in alice.tool_results[0]
    assert {"I have noted all three.", "The count is 12.", "The shop closes at six."} <= {*alice.texts("assistant")}
    assert "The boiler code is 4711." in alice.system and "Alice takes her tea black." in alice.system
    system, notes = alice.tool_results[-2:]
    assert "Linux" in system and "north bed" in notes  # The command needed no new approval.

    bob = converse(chats, "bob", "What colour is it?")
    assert bob.model == "swift-1"
    assert "A green bicycle, then." in bob.texts("assistant")
    assert "An old question." not in str(bob.turns) and "Grüße!" not in str(bob.turns)
    assert "An old answer." in "".join(file.read_text() for file in chats.gateway.home.state.rglob("*.jsonl.reset.*"))

    group = converse(chats, "alice", "Dinner?", ("read", {"path": "groups/family.md"}), group=True, mention=True)
    assert "Pizza it is." in group.texts("assistant") and "olives" in group.last_text
    assert "Pizza on Fridays." in group.tool_results[-1]
    assert "4711" not in str(group.turns) + group.system + bob.system
    home = chats.gateway.home
    assert not (home.workspace / "groups").exists()
    (moved,) = home.paths.spaces("main").rglob("family.md")
    assert "Pizza on Fridays." in home.cli("memory", "search", "pizza", "--group", "telegram:-1007").stdout
    assert "Pizza" not in converse(chats, "bob", "And dinner?", ("read", {"path": str(moved)})).tool_results[-1]

    chats.gateway.home.cli("agent", "--message", "The terminal again.")
    assert "The terminal works." in chats.model.requests[-1].texts("assistant")
    chats.say("bob", "/queue")
    chats.wait_for("followup", "bob")
    chats.say("alice", "/subagents")
    chats.wait_for("jars")


def assert_jobs_and_pairing_go_on(chats):
    home = chats.gateway.home
    for job, person, words in (("Dentist", "alice", "Go to the dentist."), ("Bins", "bob", "Say which bins go out.")):
        chats.model.script(f"The job {job} ran.")
        home.cli("cron", "run", job, "--wait")
        chats.wait_for(f"The job {job} ran.", person)
        assert words in chats.model.requests[-1].last_text
    home.cli("pairing", "approve", RELEASE.facts["pairingCode"])
    chats.ask("May I now?", "You may.", "mallory")


def open_and_go_on(chats):
    gateway = chats.gateway
    RELEASE.bring_to_today(gateway.home, chats.model.url, chats.network.api.root)
    assert_the_commands_show_it_all(gateway.home)
    gateway.start()
    assert_what_waited_is_answered_once(chats)
    assert_each_conversation_goes_on(chats)
    assert_jobs_and_pairing_go_on(chats)
    assert not list(gateway.home.state.rglob("*damaged*"))


def test_the_state_opens_whole_and_again_after_a_restart(chats, gateway, home):
    RELEASE.unpack(home)
    open_and_go_on(chats)
    signed_in = {"authorization": f"Bearer {RELEASE.facts['signIn']}"}
    assert gateway.http.post("/ui/api/Status", json={}, headers=signed_in).status_code == 200

    chats.wait_for_rest()
    gateway.stop()
    chats.forget()
    gateway.start()
    eventually(lambda: chats.status()["state"] == "running")
    assert "The count is 12." in converse(chats, "alice", "And after a restart?").texts("assistant")
    assert (len(chats.model.requests), chats.texts("bob")) == (1, [])


def test_its_backup_restores_into_another_home(chats, home):
    home.cli("backup", "verify", RELEASE.backup)
    home.cli("backup", "restore", RELEASE.backup)
    open_and_go_on(chats)
