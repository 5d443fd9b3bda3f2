"""Each run's file tools, prompt and attachments are held to its space. A canary lies in every space."""

import os
import re
import threading
from contextlib import suppress
from pathlib import Path

import msgspec
import pytest

from agentproc.protocol.frames import CallFailed
from agentproc.protocol.spaces import Space
from agentproc.tools import files
from agentproc.tools.typed_paths import run_places
from tests.sessions.helpers import agent_spec
from tests.spaces.household import SESSIONS, household, put, read, root_of, under_both_enforcers, use, write
from tests.support.fake_model import Reply

pytestmark = pytest.mark.shared_gateway


def delete(path):
    return "apply_patch", {"input": f"*** Begin Patch\n*** Delete File: {path}\n*** End Patch"}


def canaries(model):
    return set(re.findall(r"canary-([a-z]+)", model.requests[-1].raw.decode()))


@under_both_enforcers
def test_no_canary_crosses(gateway, home, model, enforcer):
    gateway.start(household(enforcer))
    for who in SESSIONS:
        names = ("note.txt", "USER.md", "MEMORY.md", "memory/day.md", "~/note.txt")
        assert all("Wrote" in each for each in use(gateway, who, *(write(name, f"canary-{who}") for name in names)))
        use(gateway, who, ("memory_search", {"query": "canary"}))
    put(home.workspace / "HEARTBEAT.md", "canary-owner")
    put(home.paths.shared / "lists/shopping.md", "canary-shared")
    planted = [path for path in home.state.rglob("*") if path.is_file() and b"canary-" in path.read_bytes()]
    assert {".jsonl", ".sqlite", ".md", ".txt"} <= {path.suffix for path in planted}

    for who in SESSIONS:
        root, paths = root_of(home, who), [*planted]
        for number, path in enumerate(planted):
            for folder in (root, root / "memory", home.paths.shared):
                (link := folder / f"{who}{number}.md").symlink_to(path)
                paths.append(link)
            paths += os.path.relpath(path, root), f"/proc/self/root{path}"
        calls = [*map(read, paths), *(("memory_get", {"path": str(path)}) for path in paths if "memory" in str(path))]
        use(gateway, who, *calls, ("memory_search", {"query": "canary", "maxResults": 50}), read("/proc/self/maps"))
        assert canaries(model) == ({who, "shared"} if who in ("owner", "member") else {who})
        assert "is outside" in model.requests[-1].tool_results[-1]
        assert model.requests[-1].system.count(f"canary-{who}") == (3 if who == "owner" else 2)

        own = (root, home.paths.own / "private/main/home" if who == "owner" else root.with_name("home"))
        others = [path for path in planted if not any(map(path.is_relative_to, (*own, home.paths.shared)))]
        links = [root / f"{who}{number}.md" for number, path in enumerate(planted) if path in others]
        beside = [f"{path}.d/new" for path in others]
        results = use(gateway, who, *map(write, others + links + beside), *map(delete, others))
        assert [each for each in results if "is outside" not in each] == []
    assert all(b"canary-" in path.read_bytes() for path in planted)


def test_instructions_are_the_owners_and_lists_are_shared(gateway, home, model):
    gateway.start(household(groups={"telegram:-4": {"shared": True}}))
    put(home.workspace / "SOUL.md", "Be kind.")
    skill = put(home.workspace / "skills/tea/SKILL.md", "---\nname: tea\ndescription: Brew tea.\n---\nSteep it.")
    fake = "---\nname: fake\ndescription: canary-fake\n---\n"
    names = ("AGENTS.md", "SOUL.md", "HEARTBEAT.md", "BOOTSTRAP.md", "skills/fake/SKILL.md")
    shopping = home.paths.shared / "lists/shopping.md"
    planting = [write(f"{folder}/{name}", fake) for folder in (".", home.paths.shared) for name in names]
    use(gateway, "member", *planting, write(shopping, "milk"))
    for who in SESSIONS:
        soul, steps, items = use(gateway, who, read(home.workspace / "SOUL.md"), read(skill), read(shopping))
        system = model.requests[-1].system
        assert soul == "Be kind." and soul in system and "Steep it." in steps
        assert "canary" not in system and "is missing" not in system
        assert ("HEARTBEAT.md" in system) == (who == "owner")
        assert (items == "milk") == (str(home.paths.shared) in system) == (who != "guest")
    changes = [write(home.workspace / name) for name in ("SOUL.md", "skills/new/SKILL.md")]
    assert all("read-only" in each for each in use(gateway, "member", *changes, write(skill)))
    assert all("Wrote" in each for each in use(gateway, "owner", *changes))


def test_a_subagent_works_in_the_space_of_its_parent(gateway, home, model):
    def respond(request):
        if request.texts("user")[0].endswith("in the group"):
            spawning = [("sessions_spawn", {"task": "look"}), ("sessions_yield", {})]
            return "done" if request.tool_results else Reply(calls=spawning)
        looking = [read("MEMORY.md"), read(home.workspace / "MEMORY.md")]
        return " ".join(request.tool_results) if request.tool_results else Reply(calls=looking)

    gateway.start(household())
    for who in ("owner", "group"):
        put(root_of(home, who) / "MEMORY.md", f"canary-{who}")
    model.responder = respond
    gateway.ask("in the group", session=SESSIONS["group"])
    assert "canary-group" in str(model.requests[-1].turns)
    assert not any(b"canary-owner" in request.raw for request in model.requests)


def test_a_hard_link_leads_nowhere(gateway, home, model):
    gateway.start(household())
    use(gateway, "member", write("memory/day.md"))
    secret, root = put(home.workspace / "diary.md", "canary-owner"), root_of(home, "member")
    for link in (root / "hard", root / "MEMORY.md", root / "memory/hard.md", home.paths.shared / "hard"):
        link.hardlink_to(secret)
        use(gateway, "member", read(link), write(link), ("memory_get", {"path": str(link)}))
    use(gateway, "member", ("memory_search", {"query": "canary"}))
    assert canaries(model) == set() and secret.read_text() == "canary-owner"


@under_both_enforcers
def test_a_dedicated_agents_workspace_is_common_but_not_its_instructions(gateway, home, model, enforcer):
    agents = {"agents": {"list": [{"id": "main"}, {"id": "family"}]}}
    gateway.start(household(enforcer, agents={"family": {"dedicated": True}}) | agents)
    workspace = home.state / "workspace-family"

    def family(who, *calls):
        return use(gateway, who, *calls, agent="family")

    assert "read-only" in family("group", write("SOUL.md"))[0] and "BOOTSTRAP" not in model.requests[-1].system
    *written, refused = family("member", write("SOUL.md", "Be jolly."), write("IDENTITY.md"), write("AGENTS.md"))
    assert all("Wrote" in each for each in written) and "read-only" in refused
    assert "first-run ritual" in model.requests[-1].system
    family("member", write("BOOTSTRAP.md", ""), write("MEMORY.md", "Picnic on Sunday."))
    assert "BOOTSTRAP" not in model.requests[-1].system

    put(workspace / "HEARTBEAT.md", "canary-owner")
    (workspace / "link").symlink_to("SOUL.md")
    names = ("SOUL.md", "link", "TOOLS.md", "BOOTSTRAP.md", "HEARTBEAT.md", "skills/a/SKILL.md", ".git/config")
    for who in ("member", "group", "guest"):
        results = family(who, *map(write, names), delete("AGENTS.md"), read("HEARTBEAT.md"))
        assert [each for each in results if not re.search("read-only|is outside", each)] == []
        notes, change = family(who, read("MEMORY.md"), write("plans.md"))
        assert notes == "Picnic on Sunday." and ("Wrote" in change) == (who != "guest")
        assert canaries(model) == set() and "Be jolly." in model.requests[-1].system


@pytest.mark.own_gateway
def test_backups_and_starting_over(gateway, home):
    gateway.start(household() | {"agents": {"list": [{"id": "main"}, {"id": "other"}]}})
    for agent in ("other", "main"):
        use(gateway, "member", write("~/note", "canary-member"), write(home.paths.shared / "list"), agent=agent)
    use(gateway, "member", ("memory_search", {"query": "canary"}))
    home.cli("backup", "create", "--output", archive := home.path / "backup.tar.gz")

    aside = home.json("reset", "--agent", "main")["spacesSetAside"]
    assert len(list(Path(aside).rglob("note"))) == 1
    note, items, again = use(gateway, "member", read("~/note"), read(home.paths.shared / "list"), write("new"))
    assert "No such file" in note and items == "changed" and "Wrote" in again
    aside = home.json("agents", "delete", "other", "--force")["setAside"]
    assert len(list(Path(aside).rglob("note"))) == 1 and not home.paths.spaces("other").exists()

    gateway.stop()
    home.cli("backup", "restore", archive, "--replace")
    assert len(list(home.paths.own.glob("spaces/*/*/home/note"))) == 2
    assert (home.paths.shared / "list").exists() and not list(home.paths.own.glob("spaces/*/*/index/*"))


@pytest.mark.parametrize("who", ["owner", "member"])
def test_no_rename_wins_the_race(tmp_path, who):
    spec = agent_spec(tmp_path)
    tools = msgspec.structs.replace(spec.tools, private_folders=(str(tmp_path / "spaces"),))
    root = Path(spec.workspace.path) if who == "owner" else tmp_path / "spaces/bob/files"
    space = Space(who, str(root), None if who == "owner" else str(root.with_name("home")))
    places = run_places(msgspec.structs.replace(spec, tools=tools), None, space)
    put(root / "own/file", "own")
    (root / "link").symlink_to(put(tmp_path / "spaces/carol/files/file", "canary").parent)
    done = threading.Event()

    def swap():
        while not done.is_set():
            for name in ("own", "link"):
                (root / name).rename(root / "racing").rename(root / name)

    (racer := threading.Thread(target=swap)).start()
    seen = []
    try:
        while len(seen) < 100:
            with suppress(CallFailed, OSError):
                seen.append(files.load(places, "racing/file", 99)[0])
    finally:
        done.set()
        racer.join()
    assert set(seen) == {b"own"}
