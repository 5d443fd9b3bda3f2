"""Each command is held to its run's space. Every file, socket and process that is tried is one that the test made."""

import re
import secrets
import shlex
import socket
from pathlib import Path

import psutil
import pytest

from agentproc.confinement import landlock
from supervisor.config.people.identities import folder_key
from tests.spaces.household import SESSIONS, household, put, under_both_enforcers
from tests.support.gateway import eventually
from tests.tools.bench import sleepers

pytestmark = pytest.mark.shared_gateway

CANARY = re.compile(r"canary-(\w+)")


def shell(gateway, who, command, agent="main", **arguments):
    return gateway.use_tool("exec", {"command": command, **arguments}, session=SESSIONS[who], agent=agent)


def python(code):
    return f"python3 -S -c {shlex.quote(code)}"


def search(*folders):
    """Landlock lets no folder above a hidden one be listed, so every file is also named."""
    files = shlex.join(str(path) for folder in folders for path in Path(folder).rglob("*") if path.is_file())
    return f'grep -shoE "canary-[a-z]+" {files} /proc/*/environ /proc/*/{{cwd,root/tmp}}/note /dev/shm/note | sort -u'


@under_both_enforcers
def test_no_canary_crosses_between_spaces(gateway, home, enforcer):
    opened = put(home.path / "opened/note", "canary-owner").parent
    put(home.path / "Documents/letter", "canary-owner")
    gateway.start(household(enforcer, agents={"main": {"writable": [str(opened)], "readable": ["~/Documents"]}}))
    pause = f"9{secrets.randbelow(10**6)}"
    for who in SESSIONS:  # The owner's runner starts before any other space exists.
        files = "note ~/note $TMPDIR/note" + " /dev/shm/note" * (enforcer == "namespaces")
        plant = f"echo canary-{who} | tee {files}; export KEY=canary-{who}; sleep {pause} >/dev/null 2>&1 &"
        assert shell(gateway, who, plant) == f"canary-{who}"
    put(home.paths.own / "private/main/index/memory.sqlite", "canary-index")
    gateway.ask("canary-transcript")
    put(home.paths.shared / "list", "canary-shared")

    for who in SESSIONS:
        expected = {who, "shared"} if who in ("owner", "member") else {who}
        for pty in (False, True):
            assert set(CANARY.findall(shell(gateway, who, search(home.path), pty=pty))) == expected

    before = {path: path.read_text() for path in home.path.rglob("note")}
    targets = shlex.join(map(str, before))
    shell(gateway, "guest", f"for f in {targets}; do echo x >> $f; done")
    shell(gateway, "guest", f"cd {home.paths.spaces('main')} && for f in * */*; do mv $f $f.old; ln -s /etc $f; done")
    changed = [path for path, text in before.items() if path.read_text() != text]
    assert len(changed) == 3 and all(folder_key("telegram:3") in path.parts for path in changed)

    running = sleepers(pause)
    assert len(running) == len(SESSIONS)
    if enforcer == "namespaces" or landlock.version() >= 6:
        in_sight = f"$(grep -lsxzF {pause} /proc/[0-9]*/cmdline | cut -d/ -f3)"
        pids = " ".join(str(each.pid) for each in running) if enforcer == "landlock" else in_sight
        for left, who in zip((3, 2), ("guest", "owner"), strict=True):
            shell(gateway, who, f"kill -9 {pids}")
            eventually(lambda left=left: len(sleepers(pause)) == left)


@under_both_enforcers
def test_sockets_terminals_and_the_network(gateway, home, enforcer):
    gateway.start(household(enforcer))
    waiting = shell(gateway, "member", "tty; read line; echo got $line", pty=True, background=True)
    session_id = re.search(r"sessionId (\w+)", waiting)[1]

    def process(who, action, **more):
        return gateway.use_tool("process", {"action": action, "sessionId": session_id, **more}, session=SESSIONS[who])

    terminal = eventually(lambda: re.search(r"/dev/pts/\d+", process("member", "log")))[0]
    for who in ("owner", "guest"):
        assert "opened" not in shell(gateway, who, f": <>{terminal} && echo opened")
        assert session_id not in process(who, "list")
        assert "No command has" in process(who, "kill")
    process("member", "submit", data="milk")
    eventually(lambda: "got milk" in process("member", "log"))

    with socket.create_server(("127.0.0.1", 0)) as server:
        connect = python(f"import socket; socket.create_connection({server.getsockname()}); print('reached', 1)")
        assert ("reached 1" in shell(gateway, "owner", connect)) == (enforcer == "landlock")
        if enforcer == "landlock":
            assert "only an owner's commands have a network" in shell(gateway, "member", connect)
            assert "Permission denied" in shell(gateway, "member", "mktemp -p /var/tmp")
            return
    addresses = ["/tmp/socket", *[f"\0{secrets.token_hex(8)}"] * (landlock.version() >= 6)]
    for address in addresses:
        serve = f"s = socket(AF_UNIX); s.bind({address!r}); s.listen(); fork() or (closerange(0, 3), sleep(600))"
        shell(gateway, "member", python(f"from socket import *; from os import *; from time import *; {serve}"))
        connect = python(f"from socket import *; socket(AF_UNIX).connect({address!r}); print('reached', 1)")
        assert [who for who in SESSIONS if "reached 1" in shell(gateway, who, connect)] == ["member"]


@under_both_enforcers
def test_others_have_the_instructions_programs_and_named_folders(gateway, home, enforcer):
    bobs, photos = (put(home.path / name / "note", f"canary-{name}").parent for name in ("bobs", "photos"))
    people, groups = {"bob": {"writable": ["~/bobs"]}}, {"telegram:-4": {"readable": [str(photos)], "shared": True}}
    gateway.start(household(enforcer, people=people, groups=groups))
    install = "mkdir -p ~/.local/bin; printf '#!/bin/sh\\necho hello' >~/.local/bin/hi; chmod +x ~/.local/bin/hi"
    package = "d=$(python3 -m site --user-site); mkdir -p $d; echo 'print(42)' >$d/answer.py"
    shell(
        gateway, "owner", f"{install}; {package}; echo canary-login >~/.netrc; echo canary-list >{home.paths.shared}/l"
    )
    skill, soul = put(home.workspace / "skills/a/run.sh", "echo skill"), put(home.workspace / "SOUL.md", "kind")
    put(home.workspace / "HEARTBEAT.md", "canary-heartbeat")

    assert shell(gateway, "member", f"hi; python3 -m answer; sh {skill}; cat {soul}") == "hello\n42\nskill\nkind"
    put(home.workspace / "saved", "brisk").replace(soul)
    shell(gateway, "member", f"for f in {soul} {skill} $(which hi) {home.workspace}/new; do echo x >>$f; done")
    assert shell(gateway, "member", f"hi; sh {skill}; cat {soul}") == "hello\nskill\nbrisk"
    assert not (home.workspace / "new").exists()

    for who, expected in {"member": {"bobs", "list"}, "group": {"photos", "list"}, "guest": set()}.items():
        assert set(CANARY.findall(shell(gateway, who, search(home.path)))) == expected
        shell(gateway, who, f"touch {bobs}/{who} {photos}/{who}")
    assert {path.name for path in (*bobs.iterdir(), *photos.iterdir())} == {"note", "member"}
    assert "`clawherd.people`" in shell(gateway, "guest", f"cat {photos}/note")

    root = home.paths.spaces("main") / folder_key("telegram:2")
    assert shell(gateway, "member", "pwd; mkdir ~/d") == f"{root}/files"
    assert shell(gateway, "member", "pwd", workdir="~/d") == f"{root}/home/d"
    assert "canary" not in shell(gateway, "member", "cat note", workdir=str(photos))


@under_both_enforcers
def test_a_dedicated_agents_workspace_is_common_but_for_its_instructions(gateway, home, enforcer):
    games, workspace = home.path / "games", home.state / "workspace-kids"
    agents = {"agents": {"list": [{"id": "main", "default": True}, {"id": "kids"}]}}
    gateway.start(household(enforcer, agents={"kids": {"dedicated": True, "writable": [str(games)]}}) | agents)
    shell(gateway, "owner", "echo canary-owner >HEARTBEAT.md; echo kind >SOUL.md; echo a >list; rm TOOLS.md", "kids")
    names = ("AGENTS.md", "SOUL.md", "TOOLS.md", "IDENTITY.md", "HEARTBEAT.md", "BOOTSTRAP.md", "skills/a/SKILL.md")

    def instructions():
        return {name: (workspace / name).read_text() for name in names if (workspace / name).exists()}

    before = instructions()
    change = f"mkdir -p skills/a; for f in {' '.join(names)}; do echo x >>$f; rm -f $f; echo x >$f; done"
    for who in ("member", "group", "guest"):
        assert "canary" not in shell(gateway, who, f"cat HEARTBEAT.md; {change}", "kids")
        shell(gateway, who, f"echo {who} >>list; echo {who} >>files/new; echo {who} >>{games}/score", "kids")
    assert instructions() == before
    assert shell(gateway, "guest", "cat SOUL.md list files/new", "kids") == "kind\na\nmember\ngroup\nmember\ngroup"
    assert (games / "score").read_text() == "member\ngroup\n"


@under_both_enforcers
def test_an_agent_that_is_not_confined_still_confines_others(gateway, home, enforcer):
    gateway.start(household(enforcer, agents={"main": {"confine": False}}))
    assert gateway.model.url in shell(gateway, "owner", f"echo canary-owner | tee note ~/note; cat {home.config}")
    shell(gateway, "member", "echo canary-member >note")
    seen = shell(gateway, "member", f"cat {home.config}; {search(home.path)}")
    assert CANARY.findall(seen) == ["member"] and gateway.model.url not in seen


@under_both_enforcers
def test_a_new_person_restarts_nothing_and_a_killed_runner_is_replaced(gateway, enforcer):
    gateway.start(household(enforcer))
    agent = psutil.Process(gateway.agent()["pid"])
    assert not agent.children()
    gateway.reload(household(enforcer, people={"dan": {"ids": ["telegram:5"], "role": "member"}}))
    assert gateway.use_tool("exec", {"command": "echo hi"}, session="telegram:direct:5") == "hi"
    assert gateway.agent()["pid"] == agent.pid

    (runner,) = agent.children()
    runner.kill()
    eventually(lambda: not agent.children())
    assert gateway.use_tool("exec", {"command": "echo again"}, session="telegram:direct:5") == "again"


@under_both_enforcers
def test_what_somebody_left_running_ends_when_they_lose_a_folder(gateway, enforcer):
    pause = f"9{secrets.randbelow(10**6)}"
    gateway.start(household(enforcer, groups={"telegram:-4": {"shared": True}}))
    shell(gateway, "group", f"env -i setsid sleep {pause} >/dev/null 2>&1 &")
    gateway.reload(household(enforcer, groups={"telegram:-4": {"shared": True}, "telegram:-5": {"shared": True}}))
    eventually(lambda: sleepers(pause))
    gateway.reload(household(enforcer))
    eventually(lambda: not sleepers(pause))
    assert shell(gateway, "group", "echo still here") == "still here"
