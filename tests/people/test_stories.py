"""What the manual's page on people promises, done as it says."""

import io
import json
import re
import secrets
from pathlib import Path

import json5
from PIL import Image

from supervisor.features.schedule.requests import ListJobRuns, SaveJob
from tests.people.house import ALICE, BOB
from tests.spaces.household import under_both_enforcers
from tests.support.gateway import eventually, merged
from tests.tools.bench import sleepers

PAGE = Path(__file__).parents[2] / "docs/people.md"


def start_recipe(house, heading):
    """With the first config under a heading. Only the ids and the bot are ours."""
    block = re.search(rf"## {heading}\n.*?```json5\n(.*?)```", PAGE.read_text(), re.DOTALL)[1]
    config = json5.loads(block.replace("111111111", ALICE).replace("222222222", BOB))
    house.gateway.start(merged(config, {"channels": {"telegram": house.chats.network.config()}}))
    house.chats.wait_for_state("running")


def photo():
    Image.new("RGB", (8, 8), "red").save(data := io.BytesIO(), "PNG")
    return data.getvalue()


@under_both_enforcers
def test_a_spouse_is_paired_has_an_ordinary_day_is_removed_and_comes_back(house, enforcer):
    chats, gateway, model, home = house.chats, house.gateway, house.model, house.gateway.home
    chats.start({"allowFrom": [ALICE]}, clawherd={"confinement": {"enforcer": enforcer}})
    house.use("alice", "write", path="MEMORY.md", content="The present is a kayak.")
    code = re.search(r"Pairing code: (\w+)", house.command("bob", "hello"))[1]
    home.cli("pairing", "approve", code, "--name", "partner")

    house.add_job("bob", schedule={"at": "1s"}, payload={"text": "tickdentist"})
    chats.wait_for("tickdentist", "bob")
    house.use("bob", "write", path="MEMORY.md", content="I take oat milk.")
    assert "oat milk" in str(house.use("bob", "memory_search", query="milk"))
    assert house.use("bob", "exec", command="wc -w <MEMORY.md") == "4"
    chats.ask("Keep this.", "A red square.", "bob", file=("square.png", "image/png", photo()))
    assert b"data:image/" in model.requests[-1].raw and "oat milk" in model.requests[-1].system
    saved = re.search(r"saved as (\S+square.png)", model.requests[-1].last_text)[1]
    assert "Sent" in house.use("bob", "message", action="send", media=saved)
    assert any(each.file for each in chats.shown("bob"))
    shopping = re.search(r"shared folder is (\S+):", model.requests[-1].system)[1] + "/shopping.md"
    house.use("bob", "write", path=shopping, content="eggs\n")
    house.use("alice", "exec", command=f"echo flour >>{shopping}")
    assert house.use("bob", "read", path=shopping).split() == ["eggs", "flour"]
    assert not any(b"kayak" in request.raw and b"oat milk" in request.raw for request in model.requests)

    pause = f"9{secrets.randbelow(10**6)}"
    house.use("bob", "exec", command=f"setsid sleep {pause} & sleep {pause}", background=True)
    eventually(lambda: len(sleepers(pause)) == 2)
    job_id = house.add_job("bob", payload={"text": "tickbins"})["id"]
    house.use("bob", "sessions_spawn", task="HOLD the errand")
    chats.say("bob", "HOLD on")
    eventually(lambda: sum("HOLD" in request.last_text for request in model.requests) == 2)
    assert home.json("people", "remove", "partner")["jobs"] == [job_id]
    eventually(lambda: not sleepers(pause) and not gateway.agent()["running"], "their work to end")
    house.gate.set()
    gateway.call(SaveJob({"schedule": {"at": "0s"}}, job_id))
    assert house.use("alice", "exec", command="cat MEMORY.md") == "The present is a kayak."
    assert not gateway.call(ListJobRuns(job_id)) and "held answer" not in chats.texts("bob")

    home.cli("people", "add", "partner", f"telegram:{BOB}")
    chats.wait_for("tickbins", "bob")
    back = house.ask("bob", "I am back")
    assert "oat milk" in back.system and b"A red square." in back.raw
    assert not any("tick" in text for text in chats.texts("alice"))


def test_a_child_has_an_agent_and_a_guardian(house):
    start_recipe(house, "Give a child an agent")
    house.use("alice", "write", path="MEMORY.md", content="The present is a kayak.")
    asked = house.ask("bob", "What is a fraction?")
    assert "Agent: homework" in asked.system and b"kayak" not in asked.raw
    assert set(asked.tool_names) == {"read", "write", "edit", "apply_patch", "cron", "memory_search", "memory_get"}
    assert sum("parent is your guardian" in text for text in house.chats.texts("bob")) == 1
    assert "Guardian: parent" in house.command("bob", "/whoami") and "200,000" in house.command("bob", "/usage")
    assert "is outside" in house.use("bob", "read", path=str(house.gateway.home.workspace / "MEMORY.md"))
    house.add_job("bob", schedule={"at": "1s"}, payload={"text": "tickspelling"})
    house.chats.wait_for("tickspelling", "bob")

    (row,) = (row for row in house.use("alice", "sessions_list")["sessions"] if row.get("ward") == "child")
    assert "What is a fraction?" in str(house.use("alice", "sessions_history", sessionKey=row["key"]))


def test_a_couple_shares_everything(house):
    start_recipe(house, "Share everything as a couple")
    house.use("alice", "write", path="MEMORY.md", content="We fly on Friday.")
    job_id = house.add_job("alice")["id"]
    asked = house.ask("bob", "What did we say?")
    assert "We fly on Friday." in asked.system and job_id in json.dumps(asked.turns)
    assert house.use("bob", "exec", command="cat MEMORY.md") == "We fly on Friday."
    house.add_job("bob", schedule={"at": "1s"}, payload={"text": "tickpassport"})
    house.chats.wait_for("tickpassport", "bob")
    assert not any("tickpassport" in text for text in house.chats.texts("alice"))
