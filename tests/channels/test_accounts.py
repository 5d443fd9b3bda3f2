"""Accounts as their owner handles them: the commands, `status` and reloads."""

import json
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from tests.channels.drivers.telegram import TelegramDriver
from tests.support.fake_model import Reply
from tests.support.gateway import eventually


@pytest.fixture
def second():
    network = TelegramDriver(bot_id=777, username="second_bot")
    yield network
    network.close()


def test_from_adding_a_bot_to_the_owners_first_answer(telegram, second):
    home, api = telegram.gateway.home, telegram.network.api
    telegram.gateway.start()
    home.config.write_text("// mine\n" + home.config.read_text())
    add = ("channels", "add", "--channel", "telegram", "--api-root")
    refused = home.cli(*add, api.root, "--token", "1:wrong-token-value", status=1).stderr
    assert "refuses its botToken" in refused
    assert "wrong-token-value" not in refused + home.config.read_text()
    assert "@herd_bot" in home.cli(*add, api.root, "--token", "-", input=f"{api.token}\r\n").stdout
    assert home.config.read_text().startswith("// mine")
    telegram.wait_for_state("running")

    telegram.say("alice", "/start")
    telegram.wait_for("Pairing code")
    (request,) = home.json("pairing", "list", "telegram")["requests"]
    home.cli("pairing", "approve", "NOSUCH", status=1)
    assert "now the owner" in home.cli("pairing", "approve", request["code"].lower(), "--notify").stdout
    telegram.ask("remember the code word plum", "Noted")
    telegram.gateway.ask("and from the terminal")
    assert b"plum" in telegram.model.requests[-1].raw

    home.cli(*add, second.api.root, "--token", second.api.token, "--account", "Work")
    telegram.wait_for_state("running", "work")
    rows = home.json("channels", "status")
    assert {row["id"]: row["identity"] for row in rows} == {
        "telegram:default": "@herd_bot",
        "telegram:work": "@second_bot",
    }
    home.cli("channels", "logout")
    eventually(lambda: [row["id"] for row in telegram.gateway.status()["channels"]] == ["telegram:work"])
    assert [row["enabled"] for row in home.json("channels", "list")] == [False, True]


def test_a_slow_or_failed_account_disturbs_no_other(telegram, second):
    second.api.faults["getMe"].append(answer := threading.Event())
    accounts = {"slow": second.config(), "bad": {"botToken": "9:never-issued"}, "none": {"tokenFile": "/nowhere"}}
    telegram.start({"accounts": accounts})
    telegram.ask("hello", "Undisturbed")
    assert telegram.status("slow")["state"] == "connecting"
    assert "botToken" in telegram.wait_for_state("blocked", "bad")["reason"]
    assert "/nowhere" in telegram.status("none")["reason"]
    answer.set()
    telegram.wait_for_state("running", "slow")


def test_a_reload_touches_only_the_changed_account_and_loses_nothing(telegram, second):
    home, gate = telegram.gateway.home, threading.Event()
    (token_file := home.path / "token").write_text(f"\ufeff{second.api.token}\r\n")
    other = {"accounts": {"other": {"tokenFile": str(token_file), "apiRoot": second.api.root}, "default": {}}}
    telegram.start(other)
    untouched, before = telegram.wait_for_state("running", "other")["pid"], telegram.status()["pid"]
    assert second.api.token not in telegram.gateway.use_tool("read", {"path": str(token_file)})
    assert not Path(f"/proc/{before}/root{home.config}").exists()

    telegram.model.script(Reply("Across the reload", gate=gate))
    telegram.say("alice", "slowly")
    telegram.model.wait_for_requests(3)
    other["accounts"]["default"] = {"linkPreview": False}
    telegram.gateway.reload(telegram.config(other))
    gate.set()
    telegram.wait_for("Across the reload")
    assert telegram.texts() == ["Across the reload"]
    assert (telegram.status("other")["pid"], telegram.status()["pid"] != before) == (untouched, True)
    assert json.loads(telegram.network.api.called("sendMessage")[-1]["link_preview_options"])["is_disabled"]


def test_message_send(shared):
    home = shared.gateway.home
    shared.start()
    (home.path / "photo.png").write_bytes(b"\x89PNG picture")
    sent = home.json("message", "send", "-t", "telegram:-1008:topic:77", "-m", "**Look**", "--media", "photo.png")
    text, photo = shared.shown("group")
    assert (text.id, text.thread, photo.thread, sent["queued"]) == (sent["messageId"], "77", "77", False)
    assert shared.network.api.called("sendPhoto")
    for wrong, why in [
        (("-t", "31337", "-m", "x"), "Chat not found"),
        (("-t", "my friend", "-m", "x"), "a Telegram target is"),
        (("-t", "1001"), "nothing to send"),
        (("-t", "1001", "--media", "absent"), "absent"),
        (("-t", "1001", "-m", "x", "--account", "b"), "its accounts are default"),
    ]:
        assert why in home.cli("message", "send", *wrong, status=1).stderr


def test_message_send_needs_a_gateway(home):
    assert "no gateway" in home.cli("message", "send", "-t", "1001", "-m", "x", status=1).stderr


def test_agent_delivers_its_answer(shared):
    shared.start()
    shared.gateway.model.script("The report")
    done = shared.gateway.home.json("agent", "-m", "report", "--deliver", "--to", "1001")
    assert (shared.texts(), done["delivery"]["to"]) == (["The report"], "1001")


def test_no_library_is_loaded_outside_its_worker(telegram):
    home = telegram.gateway.home
    telegram.gateway.configure(telegram.config())
    script = "import sys; from supervisor.cli.main import main; main(); print(*sys.modules, file=sys.stderr)"
    for verb in (["channels", "list"], ["config", "validate"], ["status"]):
        loaded = subprocess.run([sys.executable, "-c", script, *verb], env=home.env, capture_output=True, text=True)
        assert "supervisor.cli.main" in loaded.stderr
        assert not {"telegram", "httpx", "trio", "asyncio", "markdown_it", "sqlite3"} & set(loaded.stderr.split())
