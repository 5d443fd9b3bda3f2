import io
import os
import sqlite3
import tarfile
import threading
from pathlib import Path

import pytest

from tests.support.gateway import Gateway, Home


def create(home, *args):
    return Path(home.json("backup", "create", "--verify", *args)["archivePath"])


def test_a_backup_taken_under_load_carries_the_conversations_on_elsewhere(gateway, home, model, tmp_path):
    outside = tmp_path / "disk" / "family"
    agents = [{"id": "main"}, {"id": "family", "workspace": str(outside)}, {"id": "work", "workspace": "~/work"}]
    gateway.start({"agents": {"list": agents}})
    gateway.ask("I keep bees")
    gateway.ask("Soup on Friday", agent="family")
    gateway.say("/model deep-2")
    (outside / "menü.txt").write_text("soup")
    done = threading.Event()

    def chatter():
        while not done.is_set():
            gateway.ask("busy", session="busy")

    load = gateway.later(chatter)
    archive = create(home)
    done.set()
    load.result()
    assert archive.stat().st_mode & 0o077 == 0
    assert "No such file" in gateway.use_tool("exec", {"command": f"cat {archive}"}, agent="work")

    new_home = Home(tmp_path / "new")
    restored = new_home.json("backup", "restore", archive)
    assert restored["workspaces"]["work"] == str(new_home.path / "work")
    assert restored["mended"] == ["agents.list.1.workspace"]  # The old folder is still in use.
    successor = Gateway(new_home, model)
    try:
        successor.start().ask("What do I keep?")
        assert (b"I keep bees" in model.requests[-1].raw, model.requests[-1].model) == (True, "deep-2")
        assert successor.use_tool("read", {"path": "menü.txt"}, agent="family") == "soup"
        assert b"Soup on Friday" in model.requests[-1].raw
        assert "again" in successor.ask("again", session="busy")
    finally:
        successor.close()


def test_restoring_into_another_state_directory_keeps_comments_and_finds_the_workspace(home, tmp_path):
    home.write_config('// mine\n{ agents: { $include: "agents.json5" } }')
    (home.state / "agents.json5").write_text("{ /* none yet */ }")
    home.cli("setup")
    (home.workspace / "secret").symlink_to(home.config)
    os.mkfifo(home.workspace / "pipe")
    archive = create(home, "--output", f"{tmp_path}/usb/")
    home.env["OPENCLAW_STATE_DIR"] = str(state := tmp_path / "empty")
    home.cli("backup", "restore", archive)
    assert home.json("agents", "list")[0]["workspace"] == str(state / "workspace")
    assert (state / "openclaw.json").read_text().startswith("// mine")
    assert (state / "workspace" / "secret").is_symlink()


def test_a_database_is_copied_as_of_one_moment(home, tmp_path):
    home.cli("setup")
    live = sqlite3.connect(home.paths.own / "some.sqlite", isolation_level=None)
    live.executescript("PRAGMA journal_mode=WAL; CREATE TABLE t(x); INSERT INTO t VALUES (1); BEGIN; DELETE FROM t")
    archive = create(home)
    new_home = Home(tmp_path / "new")
    new_home.cli("backup", "restore", archive)
    assert [file.name for file in new_home.paths.own.glob("some.*")] == ["some.sqlite"]
    assert sqlite3.connect(new_home.paths.own / "some.sqlite").execute("SELECT x FROM t").fetchall() == [(1,)]


def test_nothing_in_use_is_overwritten(gateway, home):
    gateway.start()
    archive = create(home)
    assert "exists already" in home.cli("backup", "create", "--output", archive, status=1).stderr
    assert "among the files" in home.cli("backup", "create", "--output", home.workspace, status=1).stderr
    (home.workspace / "later.txt").write_text("newer")
    assert "--replace" in home.cli("backup", "restore", archive, status=1).stderr
    assert "already running" in home.cli("backup", "restore", archive, "--replace", status=1).stderr
    gateway.stop()
    aside = Path(home.json("backup", "restore", archive, "--replace")["setAside"])
    assert (aside / "workspace" / "later.txt").read_text() == "newer"
    assert not (home.workspace / "later.txt").exists()
    assert "hello" in gateway.start().ask("hello")


def test_a_config_outside_the_state_is_set_aside_with_the_includes_that_come_back(home):
    (folder := home.path / "etc" / "parts").mkdir(parents=True)
    home.env["OPENCLAW_CONFIG_PATH"] = str(config := folder.parent / "config.json5")
    config.write_text('{ tools: { $include: "parts/tools.json5" } }')
    (folder / "tools.json5").write_text("{}")
    archive = create(home)
    (folder / "tools.json5").write_text("{ /* newer */ }")
    aside = Path(home.json("backup", "restore", archive, "--replace")["setAside"])
    assert (folder / "tools.json5").read_text() == "{}"
    assert (aside / "config/parts/tools.json5").read_text() == "{ /* newer */ }"
    assert (aside / "config/config.json5").exists()


def repacked(archive, change):
    output = io.BytesIO()
    with tarfile.open(archive) as old, tarfile.open(fileobj=output, mode="w:gz") as new:
        for member in old:
            data = old.extractfile(member).read() if member.isreg() else b""
            if member.name.endswith("SOUL.md"):
                data = change(member, data)
            new.addfile(member, io.BytesIO(data))
    return output.getvalue()


def escaping(member, data):
    member.name = member.name.replace("SOUL.md", "../../../escaped")
    member.pax_headers = {}
    return data


@pytest.mark.parametrize(
    "damage",
    [
        lambda archive: archive.read_bytes()[:-20],
        lambda archive: b"not a backup",
        lambda archive: repacked(archive, lambda _, data: data.swapcase()),
        lambda archive: repacked(archive, escaping),
    ],
    ids=["cut", "other", "altered", "escaping"],
)
def test_a_damaged_backup_restores_nothing(home, tmp_path, damage):
    home.cli("setup")
    archive = create(home)
    archive.write_bytes(damage(archive))
    new_home = Home(tmp_path / "new")
    for verb in ("verify", "restore"):
        (line,) = new_home.cli("backup", verb, archive, status=1).stderr.splitlines()
        assert "is damaged or is not a backup" in line
    assert not new_home.state.exists()
