"""`clawherd people` and `clawherd pairing`, beside a running gateway."""

import json
import threading

import pexpect
import pytest

from supervisor.base.chat_events import Person
from supervisor.config.accounts.pairing import MAX_PENDING, Pairing
from supervisor.config.people.identities import folder_key
from tests.channels.conftest import telegram  # noqa: F401
from tests.support.gateway import CLAWHERD, TIMEOUT, base_config, eventually, merged

BOT = {"botToken": "1:a"}


def listed(home):
    return {person["ids"][0]: person["role"] for person in home.json("people", "list")["people"]}


def request_from(home, sender):
    return Pairing(home.paths, "telegram").request("default", Person(sender))


def test_letting_somebody_in_moves_nothing_and_removing_them_takes_effect_at_once(telegram, home, model):  # noqa: F811
    alice, bob = (telegram.network.id_of(name) for name in ("alice", "bob"))
    telegram.start({"allowFrom": [alice]})
    telegram.ask("my secret is plum", "noted")
    telegram.say("bob", "hello")
    telegram.wait_for("Pairing code", "bob")
    (request,) = home.json("pairing", "list")["requests"]
    done = home.cli("pairing", "approve", request["code"])
    assert "a member" in done.stdout and "AGENTS.md" in done.stderr
    again = home.cli("people", "set", bob, "--name", "partner", "--timezone", "Asia/Tokyo")
    assert "AGENTS.md" not in again.stderr

    telegram.ask("hello again", "welcome", "bob")
    sent = json.dumps(model.requests[-1].body)
    assert "plum" not in sent and "JST" in sent and 'partner\\", a member' in sent
    telegram.ask("still me", "yes")
    assert "plum" in (sent := json.dumps(model.requests[-1].body)) and "hello again" not in sent and "an owner" in sent

    asked, release = threading.Event(), threading.Event()
    model.responder = lambda _request: (asked.set(), release.wait(TIMEOUT), "too late")[-1]
    telegram.say("bob", "think for long")
    assert asked.wait(TIMEOUT)
    assert "no jobs" in home.cli("people", "remove", "partner").stdout
    eventually(lambda: not telegram.gateway.agent()["running"], "the turn to be stopped")
    release.set()
    count = len(model.requests)
    telegram.say("bob", "am I in?")
    eventually(lambda: f"a message from {bob}" in telegram.gateway.log.rpartition("reloaded")[2])
    assert len(model.requests) == count and "too late" not in telegram.texts("bob")
    assert listed(home) == {f"telegram:{alice}": "owner"}


def test_until_an_owner_is_named_the_chat_status_and_doctor_say_why(telegram, home):  # noqa: F811
    telegram.start()
    (home.workspace / "MEMORY.md").write_text("a note")
    telegram.ask("hello", "one")
    telegram.ask("hello", "two")
    assert sum("--role owner" in text for text in telegram.texts()) == 1
    assert any("--role owner" in warning for warning in telegram.gateway.status()["warnings"])
    assert "--role owner" in home.cli("doctor").stdout
    home.cli("people", "set", telegram.network.id_of("alice"), "--role", "owner")
    assert not telegram.gateway.status()["warnings"]
    telegram.say("alice", "/whoami")
    telegram.wait_for("Role: owner")


def test_start_asks_which_ids_are_the_owners(home, model):
    channels = {"telegram": BOT | {"allowFrom": [7, 8], "apiRoot": "http://127.0.0.1:9"}}
    home.write_config(merged(base_config(model), {"channels": channels, "gateway": {"port": 0}}))
    chat = pexpect.spawn(CLAWHERD, ["start"], env=home.env, timeout=TIMEOUT, encoding="utf-8")
    try:
        chat.expect("Which are your own")
        chat.sendline("3")
        chat.expect("from 1 to 2")
        chat.sendline("2")
        eventually(lambda: "ownerAllowFrom" in home.config.read_text())
    finally:
        chat.terminate(force=True)
    assert listed(home) == {"telegram:8": "owner", "telegram:7": "member"}


@pytest.mark.parametrize(("flags", "role"), [([], "owner"), (["--as", "member"], "member"), (["--as=guest"], "guest")])
def test_only_the_very_first_person_becomes_the_owner_unasked(home, flags, role):
    home.write_config({"channels": {"telegram": BOT}})
    assert home.json("pairing", "approve", request_from(home, "7"), *flags)["role"] == role
    assert home.json("pairing", "approve", request_from(home, "8"))["role"] == "member"
    assert listed(home) == {"telegram:7": role, "telegram:8": "member"}


def test_strangers_cannot_block_a_request_and_a_denied_one_cannot_ask_again(home):
    home.write_config({"channels": {"telegram": BOT}})
    assert all(request_from(home, str(number)) for number in range(100, 101 + MAX_PENDING))
    home.cli("pairing", "deny", code := request_from(home, "7"))
    assert request_from(home, "7") is None
    assert "no request has that code" in home.cli("pairing", "approve", code, status=1).stderr
    home.cli("people", "add", "late", "7")
    assert listed(home) == {"telegram:7": "owner"}


def test_people_are_added_linked_and_removed_with_the_config_kept(home):
    whatsapp = '{dmPolicy: "allowlist", allowFrom: ["+15550100"], groups: {"*": {}}}'
    home.write_config(
        f'// ours\n{{channels: {{telegram: {{botToken: "1:a"}}, whatsapp: {whatsapp}}}}}',
    )
    assert "needs its channel" in home.cli("people", "add", "child", "8", status=1).stderr
    child = home.json("people", "add", "child", "tg:8", "--guardian", "whatsapp:+1 555 0100")
    assert (child["role"], child["admitted"], child["guardian"]) == ("member", True, "whatsapp-+15550100")
    home.cli("people", "set", "whatsapp:+15550100", "--name", "parent")
    assert "time zone" in home.cli("people", "set", "child", "--timezone", "Nowhere", status=78).stderr
    child = home.json("people", "link", "child", "whatsapp:+15550111")
    assert (child["ids"], child["guardian"]) == (["telegram:8", "whatsapp:+15550111"], "parent")
    assert "is parent" in home.cli("people", "link", "child", "whatsapp:+15550100", status=1).stderr
    assert "only owner" in home.cli("people", "remove", "parent", status=1).stderr

    assert home.json("people", "remove", "child")["blocked"]
    assert listed(home) == {"whatsapp:+15550100": "owner"}
    assert home.json("config", "get", "channels.whatsapp.allowFrom") == ["+15550100"]
    home.cli("people", "add", "child", "tg:8")
    assert listed(home)["telegram:8"] == "member"
    assert home.config.read_text().startswith("// ours")


def test_linking_makes_no_owner_and_keeps_the_space_and_anybody_can_be_removed(home):
    channels = {"telegram": BOT | {"dmPolicy": "open", "allowFrom": [7, 8, 9, 10, "*"]}}
    links = {"identityLinks": {"aunt": ["telegram:10"]}}
    home.write_config({"channels": channels, "commands": {"ownerAllowFrom": ["tg:7"]}, "session": links})
    assert "must be an owner first" in home.cli("people", "link", "tg:8", "tg:7", status=1).stderr
    assert "must be an owner first" in home.cli("people", "add", "partner", "tg:8", "tg:7", status=1).stderr
    (space := home.paths.spaces("main") / folder_key("telegram:9")).mkdir(parents=True)
    assert home.json("people", "link", "tg:9", "tg:8")["spaces"] == {"main": str(space)}

    assert home.json("people", "remove", "tg:666")["blocked"] and home.json("people", "remove", "aunt")["blocked"]
    assert listed(home) == {"telegram:7": "owner", "telegram:9": "member"}
    assert json.loads(home.config.read_text())["session"] == links
