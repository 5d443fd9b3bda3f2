"""Has a released clawherd serve a household for a while, and keeps what it stored as test data.

Run it as root in a checkout of the release, with that checkout's Python, whose test support it uses:

    PYTHONPATH=. unshare --mount .venv/bin/python PATH/TO/record.py PATH/TO/tests/data/clawherd-0.1.0

The home is a tmpfs in that mount namespace, so that no file names a real path. A database is kept as `NAME.sql`.
"""

import json
import shutil
import signal
import sqlite3
import subprocess
import sys
import threading
import time
from contextlib import closing
from pathlib import Path

from tests.channels.chats import Chats
from tests.channels.drivers.telegram import TelegramDriver
from tests.channels.telegram.bot_api import Refusal
from tests.support.fake_model import FakeModel, Reply
from tests.support.gateway import Gateway, Home, eventually
from tests.ui.visitor import Caller

HOME = Path("/srv/owner")
LEFT_OUT = ("clawherd/logs/*", "clawherd/backups/*", "clawherd/private/**/*", "**/*.sqlite-*", "**/*.lock")


def writing(files, answer):
    return Reply(calls=[("write", {"path": path, "content": text}) for path, text in files.items()]), answer


def pairing_code(home, sender):
    def find():
        return next((each for each in home.json("pairing", "list")["requests"] if each["id"] == sender), None)

    return eventually(find)["code"]


def set_up(chats):
    home = chats.gateway.home
    home.cli("setup")
    (home.workspace / "BOOTSTRAP.md").unlink(missing_ok=True)
    chats.start(
        {"allowFrom": None, "groupAllowFrom": ["1001", "1002"]},
        agents={"defaults": {"userTimezone": "UTC"}},
        # The daily reset would archive the conversations if a test ran at four in the morning.
        session={"dmScope": "per-channel-peer", "reset": {"mode": "idle", "idleMinutes": 10_080}},
        tools={"exec": {"mode": "ask"}},
    )
    for person in ("alice", "bob", "mallory"):
        chats.say(person, "Hello?")
        code = pairing_code(home, chats.network.id_of(person))
        if person != "mallory":
            home.cli("pairing", "approve", code)
    chats.gateway.reload()  # The first to be approved has become the owner.
    return code


def talk(chats):
    model = chats.model
    notes = {
        "MEMORY.md": "The boiler code is 4711.\n",
        "USER.md": "Alice takes her tea black.\n",
        "memory/garden.md": "The leeks are in the north bed.\n",
    }
    model.script(*writing(notes, "I have noted all three."))
    chats.say("alice", "Note the boiler code, my tea and the leeks. Grüße!")
    chats.wait_for("I have noted all three.")

    model.script(Reply(calls=[("exec", {"command": "uname"})]), "It runs Linux.")
    chats.say("alice", "What does the server run?")
    (request,) = eventually(lambda: chats.gateway.home.json("approvals"))
    chats.gateway.home.cli("approvals", "approve", request["id"], "--always")
    chats.wait_for("It runs Linux.")

    chats.ask("An old question.", "An old answer.", "bob")
    chats.say("bob", "/new")
    eventually(lambda: list(chats.gateway.home.paths.sessions("main").glob("*.reset.*")))
    chats.wait_for_rest()
    chats.ask("My bicycle is green.", "A green bicycle, then.", "bob")

    model.script(*writing({"groups/family.md": "Pizza on Fridays.\n"}, "Pizza it is."))
    chats.say("alice", "Remember that Friday is pizza night.", group=True, mention=True)
    chats.wait_for("Pizza it is.", "group")
    chats.say("bob", "I would like olives on mine.", group=True)

    chats.say("alice", "/model acme/deep-2")
    chats.wait_for("deep-2")
    chats.say("bob", "/queue followup")
    chats.wait_for("followup", "bob")
    model.script("The terminal works.")
    chats.gateway.home.cli("agent", "--message", "This is the terminal.")


def delegate(chats):
    def respond(request):
        if request.last_role == "tool":
            return "A subagent is counting."
        if "There are 12 jars." in request.last_text:
            return "The count is 12."
        return "There are 12 jars."

    chats.model.responder = respond
    chats.model.script(Reply(calls=[("sessions_spawn", {"task": "Count the jars.", "label": "jars"})]))
    chats.say("alice", "Have the jars counted.")
    chats.wait_for("The count is 12.")
    chats.wait_for_rest()


def schedule(chats):
    home = chats.gateway.home
    reminder = {"name": "Dentist", "schedule": {"at": "72h"}, "payload": {"text": "Go to the dentist."}}
    chats.model.script(Reply(calls=[("cron", {"action": "add", "job": reminder})]), "I will remind you.")
    chats.say("alice", "Remind me of the dentist in three days.")
    chats.wait_for("I will remind you.")
    to_bob = ("--channel", "telegram", "--to", "1002")
    home.cli("cron", "add", "--name", "Bins", "--every", "7d", "--message", "Say which bins go out.", *to_bob)
    home.cli("cron", "add", "--name", "Meter", "--cron", "0 7 1 1 *", "--message", "Ask for the reading.", *to_bob)
    home.cli("cron", "disable", "Meter")
    chats.model.script("The blue bin goes out.")
    home.cli("cron", "run", "Bins", "--wait")
    chats.wait_for("The blue bin goes out.", "bob")
    chats.wait_for_rest()


def leave_messages_waiting(chats):
    """An answer to Alice that the network will not take yet, and two messages of Bob's: one running, one queued."""
    chats.network.api.faults["sendMessage"].append(Refusal("Too Many Requests", 429, retry_after=600))
    chats.model.script("The shop closes at six.")
    chats.say("alice", "When does the shop close?")
    eventually(lambda: not chats.network.api.faults["sendMessage"])
    asked = len(chats.model.requests)
    chats.model.script(Reply("Never sent.", gate=threading.Event()))
    chats.say("bob", "Where is my pump?")
    chats.model.wait_for_requests(asked + 1)
    chats.say("bob", "And where is my helmet?")
    eventually(lambda: chats.gateway.agent()["queued"])


def keep(state, folder):
    left_out = {file for pattern in LEFT_OUT for file in state.glob(pattern)}
    for file in [file for file in state.rglob("*") if file.is_file() and file not in left_out]:
        place = folder / file.relative_to(state)
        place.parent.mkdir(parents=True, exist_ok=True)
        if file.suffix == ".sqlite":
            place.with_suffix(".sql").write_text(dump(file))
        else:
            shutil.copyfile(file, place)


def dump(path):
    with closing(sqlite3.connect(path)) as database:
        names = ("auto_vacuum", "journal_mode", "user_version")
        pragmas = [f"PRAGMA {name} = {database.execute(f'PRAGMA {name}').fetchone()[0]};" for name in names]
        return "\n".join([*pragmas, *database.iterdump(), ""])


def main(folder):
    subprocess.run(["mount", "-t", "tmpfs", "tmpfs", HOME.parent], check=True)
    home, network = Home(HOME), TelegramDriver()
    with FakeModel() as model, closing(Gateway(home, model)) as gateway:
        chats = Chats(gateway, "telegram", network)
        code = set_up(chats)
        talk(chats)
        delegate(chats)
        schedule(chats)
        facts = {"home": str(HOME), "model": model.url, "bot": network.api.root, "pairingCode": code}
        facts |= {"signIn": Caller(gateway).ticket}
        leave_messages_waiting(chats)
        facts |= {"usage": home.json("models", "usage"), "time": int(time.time())}
        home.cli("backup", "create", "--verify", "--output", HOME / "backup.tar.gz")
        gateway.stop(signal.SIGKILL)
    shutil.rmtree(folder, ignore_errors=True)
    keep(home.state, folder / "state-dir")
    shutil.copyfile(HOME / "backup.tar.gz", folder / "backup.tar.gz")
    (folder / "facts.json").write_text(json.dumps(facts, indent=2) + "\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
