"""A canary lies in every space and conversation. The tools for files and commands have their own tests of this."""

import re

from supervisor.features.schedule.requests import ListJobs
from tests.people.house import BOBS, GROUP, MAIN, MALLORY, order
from tests.spaces.household import under_both_enforcers
from tests.support.fake_model import Reply
from tests.support.gateway import eventually

# By chat: who writes there, and its session. Even the owner has only the group's rights in the group.
CHATS = {
    "alice": ("alice", MAIN),
    "bob": ("bob", BOBS),
    "mallory": ("mallory", f"agent:main:telegram:direct:{MALLORY}"),
    "group": ("alice", f"agent:main:telegram:group:{GROUP}"),
}


def canaries(text):
    return set(re.findall(r"canary-([a-z]+)", str(text)))


def use_all(house, chat, calls):
    """One turn that makes all these calls. Returns its last request."""
    house.model.script(Reply(calls=calls))
    return house.ask(CHATS[chat][0], "go", chat == "group")


def plant(house, chat):
    """Returns the path of its note, and the key of its subagent."""
    canary = f"canary-{chat}"
    job = {"name": canary, "schedule": {"at": "1d"}, "payload": {"message": canary}}
    calls = [
        ("write", {"path": "MEMORY.md", "content": canary}),
        ("exec", {"command": f"echo {canary}; sleep 600", "background": True}),
        ("cron", {"action": "add", "job": job}),
        ("exec", {"command": "pwd"}),
    ]
    root = use_all(house, chat, calls).tool_results[-1]
    child = house.use(CHATS[chat][0], "sessions_spawn", chat == "group", task=canary, label=canary)
    house.chats.wait_for_rest()
    return f"{root}/MEMORY.md", child["childSessionKey"]


@under_both_enforcers
def test_no_canary_crosses_by_a_session_a_job_a_subagent_or_a_slash_command(house, enforcer):
    chats, gateway, model = (
        house.start(clawherd={"confinement": {"enforcer": enforcer}}).chats,
        house.gateway,
        house.model,
    )
    notes, children = zip(*(plant(house, chat) for chat in CHATS), strict=True)
    sessions = [*(key for _, key in CHATS.values()), *children]
    jobs = [job["id"] for job in gateway.call(ListJobs())]
    assert len(jobs) == len(CHATS) - 1  # A guest keeps none.
    commands = re.findall(r"^\W*(/\w+)", house.command("alice", "/help"), re.MULTILINE)
    assert {"/status", "/context", "/subagents"} <= set(commands)
    look = order("exec", command=f"echo found $(cat {' '.join(notes)} 2>/dev/null)")

    for chat, (person, _) in CHATS.items():
        model.requests.clear()
        is_group = chat == "group"
        calls = [("sessions_list", {"messageLimit": 9}), ("subagents", {}), ("process", {"action": "list"})]
        calls += [("cron", {"action": "list"}), *(("cron", {"action": "get", "jobId": each}) for each in jobs)]
        calls += [(tool, {"sessionKey": key}) for tool in ("sessions_history", "session_status") for key in sessions]
        calls += [("memory_search", {"query": "canary"}), ("sessions_list", {"search": "canary"})]
        calls += [("sessions_send", {"sessionKey": key, "message": look}) for key in sessions[: len(CHATS)]]
        use_all(house, chat, calls)

        house.use(person, "sessions_spawn", is_group, task=look)
        chats.wait_for_rest()
        assert any(f"found canary-{chat}" in request.tool_results for request in model.requests)
        if chat != "mallory":
            job = house.add_job(person, is_group, payload={"message": look})
            assert house.run_job(job["id"])["summary"] == f"result: found canary-{chat}"
            chats.wait_for_rest()

        for command in sorted(commands, key=lambda name: name in ("/new", "/reset", "/stop", "/compact")):
            before = len(chats.texts(chat))
            chats.say(person, command, group=is_group)
            eventually(lambda chat=chat, before=before: chats.texts(chat)[before:], f"an answer to {command}")
        assert canaries([request.raw for request in model.requests]) == {chat}

    assert {chat: canaries(chats.texts(chat)) for chat in CHATS} == {chat: {chat} for chat in CHATS}
    assert [chat for chat in CHATS if "Agent today" in str(chats.texts(chat))] == ["alice"]

    # What the owner types in the terminal runs in the space of the session, whose holder can read the result.
    for chat, (_, key) in CHATS.items():
        gateway.say("hello", session=key)
        assert canaries(model.requests[-1].raw) == {chat}
