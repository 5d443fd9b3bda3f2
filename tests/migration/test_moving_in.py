"""A household goes on in clawherd where it left off in OpenClaw."""

import json
import os
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from tests.migration.recorded import NEWER, OLDER
from tests.support.fake_model import Reply
from tests.support.gateway import eventually


def assert_household_goes_on(gateway, model, telegram):
    def has_shown(text):
        return eventually(lambda: any(text in shown.text for shown in telegram.shown()), text)

    (job,) = eventually(lambda: gateway.home.json("cron", "list")["jobs"])
    model.script("Put the bins out.")
    gateway.home.cli("cron", "run", job["id"])
    has_shown("Put the bins out.")  # in the chat that only OpenClaw has heard from

    model.script(Reply(calls=[("exec", {"command": "uname"}), ("exec", {"command": "id"})]), "Still Linux.")
    telegram.say("alice", "And now?")
    has_shown("Still Linux.")
    request = model.requests[-1]
    assert request.model == "deep-2"
    assert "watering" in request.system and "Be brief." in request.system
    assert "Summary: the boiler code is 4711." in request.texts("user")[0]
    assert "The bins go out" not in str(request.turns)
    assert "Grüße!" in request.texts("user")[-2]
    old, allowed, refused = request.tool_results
    assert old == "Linux" and "Linux" in allowed and "uid=" not in refused
    telegram.say("alice", "/queue")
    has_shown("collect")

    assert "leeks" in gateway.use_tool("read", {"path": "beds.md"}, agent="garden")
    assert "The leeks are in." in model.requests[-1].texts("assistant")


def test_it_runs_on_the_older_state_as_it_is(lived_in, home, gateway, model, telegram):
    lived_in(OLDER, home.path)
    assert "nothing to copy" in home.cli("migrate", "--yes").stdout
    assert_household_goes_on(gateway.start(), model, telegram)


@pytest.mark.parametrize("version", [OLDER, NEWER])
def test_it_runs_on_a_copy(version, lived_in, tmp_path, home, gateway, model, telegram):
    source = lived_in(version, tmp_path / "owner")
    report = home.json("migrate", "--from", source, "--yes")
    assert report["workspaces"]["garden"] == str(home.path / "garden")
    source.parent.rename(tmp_path / "gone")
    assert_household_goes_on(gateway.start(), model, telegram)
    if version == NEWER:
        gateway.ask("Where is the key?", agent="garden", session="agent:garden:shed")
        assert "kale, " * 999 in str(model.requests[-1].turns)
        assert "under the pot" not in str(model.requests[-1].turns)


def test_choices_are_believed_only_at_the_first_start(lived_in, home, gateway, model):
    index = lived_in(OLDER, home.path) / "agents/garden/sessions/sessions.json"
    rows = json.loads(index.read_text())
    index.write_text(json.dumps(rows | {"agent:main:other": {"modelOverride": "deep-2"}}))
    gateway.start().ask("hello", session="agent:main:other")
    gateway.stop()
    index.write_text(json.dumps({key: row | {"modelOverride": "deep-2"} for key, row in rows.items()}))
    gateway.start().ask("hello", agent="garden")
    assert [request.model for request in model.requests] == ["swift-1", "swift-1"]


def test_the_advice_on_a_newer_state_works_and_leaves_no_key_in_sight(lived_in, home, gateway):
    lived_in(NEWER, home.path)
    advice = home.cli("gateway", status=78).stderr
    assert home.cli("migrate", status=1).stderr == advice
    environ = home.env | {"PATH": f"{Path(sys.executable).parent}:{home.env['PATH']}"}
    said = subprocess.check_output(advice.split("`")[1] + " --yes", shell=True, env=environ, text=True)
    assert f"lock away {home.path}/garden.\n" in said
    main = home.json("agents", "list")[0]
    assert main["workspace"] == str(home.workspace / "main")
    assert (home.workspace / "main" / "AGENTS.md").exists()

    for name in ("2027-openclaw-backup.tar.gz", "2027-clawherd-backup.tar.gz", "notes.txt"):
        (home.path / name).write_text(name)
    gateway.start({"clawherd": {"defaults": {"readable": ["~"]}}})  # since a home under /tmp is hidden as a whole
    seen = gateway.use_tool("exec", {"command": f"cd {home.path}; cat .openclaw-*/openclaw.json *.gz notes.txt 2>&-"})
    assert seen.partition("\n")[0] == "notes.txt"


def test_nothing_runs_beside_whoever_has_openclaws_database_open(lived_in, home, tmp_path):
    state = lived_in(OLDER, home.path)
    with closing(sqlite3.connect(state / "state" / "openclaw.sqlite")) as database:
        database.execute("SELECT * FROM cron_jobs").fetchall()
        assert "OpenClaw is running" in home.cli("gateway", status=1).stderr
        home.env["OPENCLAW_STATE_DIR"] = str(tmp_path / "new")
        assert "OpenClaw is running" in home.cli("migrate", "--from", state, "--yes", status=1).stderr
    assert not (tmp_path / "new").exists()


def test_openclaws_lock_file_counts_only_while_its_process_lives(home, tmp_path, monkeypatch):
    from supervisor.gateway.openclaw_state import why_in_use

    home.write_config({})
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    lock = tmp_path / f"openclaw-{home.state.stat().st_uid}" / "gateway.0a1b2c3d.lock"
    lock.parent.mkdir()
    fields = Path("/proc/self/stat").read_text().rpartition(")")[2].split()

    def is_in_use(**changes):
        held = {"pid": os.getpid(), "startTime": int(fields[19]), "configPath": str(home.config)}
        lock.write_text(json.dumps(held | changes))
        return bool(why_in_use(home.paths))

    assert is_in_use()
    assert not is_in_use(startTime=1)
    assert not is_in_use(configPath=str(lock))
