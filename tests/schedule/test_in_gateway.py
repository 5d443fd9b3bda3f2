"""Jobs, heartbeats and webhooks in a real gateway, with Telegram behind it."""

import json
import re
import signal
import threading

from supervisor.features.schedule.requests import ListJobRuns, ListJobs, RemoveJob, RunJob, SaveJob
from tests.support.fake_model import Reply
from tests.support.gateway import TOKEN, eventually

HOOKS = {"enabled": True, "token": "hook-token-for-tests"}
LATER = {"schedule": {"at": "1d"}, "payload": {"message": "the task"}}


def start(chats, **root):
    owners = {"ownerAllowFrom": [f"telegram:{chats.network.id_of('alice')}"]}
    return chats.start({"groupAllowFrom": [chats.network.id_of("alice")]}, **{"commands": owners} | root)


def cron(chats, arguments, **how):
    """Have Alice's run call the tool."""
    chats.model.script(Reply(calls=[("cron", arguments)]))
    chats.ask("schedule it", f"noted {len(chats.model.requests)}", **how)
    result = chats.model.requests[-1].tool_results[-1]
    return json.loads(result) if result[0] in "{[" else result


def run(gateway, job_id):
    run_id = gateway.call(RunJob(job_id))
    return eventually(lambda: next((r for r in gateway.call(ListJobRuns(job_id)) if r["runId"] == run_id), None))


def hook(gateway, name, body, token=HOOKS["token"]):
    return gateway.http.post(f"/hooks/{name}", json=body, headers={"Authorization": f"Bearer {token}"})


def test_a_reminder_comes_back_to_its_chat_and_conversation(telegram):
    start(telegram)
    job = cron(telegram, {"action": "add", "job": {"schedule": {"at": "1d"}, "payload": {"text": "call Mum"}}})
    telegram.model.script(Reply("Let me look", calls=[("read", {"path": "USER.md"})]), "Time to call Mum")
    telegram.gateway.call(SaveJob({"schedule": {"at": "0s"}}, job["id"]))
    telegram.wait_for("Time to call Mum")
    assert "schedule it" in telegram.model.requests[-1].texts("user")[0]
    assert "Let me look" not in telegram.texts()
    eventually(lambda: not telegram.gateway.call(ListJobs()), "the job to be deleted")
    assert telegram.gateway.home.json("cron", "runs")["entries"][0]["summary"] == "Time to call Mum"


def test_a_job_as_models_really_write_it(telegram):
    start(telegram)
    bins = {"schedule": {"at": "2099-01-06T07:00Z", "everyMs": 14 * 86_400_000, "tz": ""}, "text": "bins"}
    job = cron(telegram, {"action": "add", "job": json.dumps(bins), "patch": ""})
    assert (job["name"], job["schedule"]["kind"], job["schedule"]["anchorMs"]) == ("bins", "every", 4071366000000)
    for extra, hint in [({"timezone": "Asia/Tokyo"}, "`tz`"), ({"at": "1d"}, "cannot also")]:
        patch = {"schedule": {"expr": "0 7 * * *"} | extra}
        assert hint in cron(telegram, {"action": "update", "jobId": job["id"], "patch": patch})


def test_a_reminder_that_the_model_passes_over_still_arrives(telegram):
    start(telegram).model.script("NO_REPLY")
    telegram.gateway.call(SaveJob({"schedule": {"at": "0s"}, "payload": {"text": "Take the pills"}}))
    telegram.wait_for("⏰ Take the pills")


def test_a_briefing_from_a_fresh_session_can_be_answered(telegram):
    start(telegram).model.script("Rain at noon. More?")
    telegram.gateway.call(SaveJob({"schedule": {"at": "0s"}, "payload": {"message": "the weather"}}))
    telegram.wait_for("Rain at noon. More?")
    telegram.ask("yes", "all day")
    telegram.ask("thanks", "welcome")
    assert ["Rain at noon" in request.last_text for request in telegram.model.requests] == [False, True, False]


def test_before_any_message_the_main_session_speaks_to_the_owner(telegram):
    start(telegram).model.script("Renew the passport")
    telegram.gateway.call(SaveJob({"schedule": {"at": "0s"}, "payload": {"text": "passport"}}))
    telegram.wait_for("Renew the passport")


def test_a_job_from_a_group_has_that_groups_rights(telegram):
    start(telegram, tools={"toolsBySender": {"*": {"deny": ["exec"]}}})
    (telegram.gateway.home.workspace / "MEMORY.md").write_text("the safe's code is 4711")
    private = cron(telegram, {"action": "add", **LATER})
    in_group = {"group": True, "mention": True}
    job = cron(telegram, {"action": "add", "job": LATER | {"sessionTarget": "main"}}, **in_group)
    assert [each["id"] for each in cron(telegram, {"action": "list"}, **in_group)["jobs"]] == [job["id"]]
    assert "no job" in cron(telegram, {"action": "get", "jobId": private["id"]}, **in_group)
    elsewhere = LATER | {"sessionTarget": "session:agent:main:main"}
    assert "another session" in cron(telegram, {"action": "add", "job": elsewhere}, **in_group)

    # `exec` is allowed again, but the job's maker did not have it.
    telegram.reload(commands={"ownerAllowFrom": [telegram.network.id_of("alice")]})
    telegram.model.script(Reply(calls=[("exec", {"command": "id"}), ("memory_search", {"query": "safe"})]), "report")
    assert ":group:" in run(telegram.gateway, job["id"])["sessionKey"]
    request = telegram.model.requests[-1]
    assert "exec" not in request.tool_names and "uid=" not in request.tool_results[-2]
    assert b"4711" not in request.raw
    telegram.wait_for("report", "group")

    telegram.reload(commands={"ownerAllowFrom": [telegram.network.id_of("bob")]})
    assert "on hold" in run(telegram.gateway, private["id"])["error"]
    assert run(telegram.gateway, job["id"])["status"] == "ok"  # As a member, Alice may still keep a group's job.


def test_a_job_reaches_only_the_chats_that_its_maker_can(telegram):
    start(telegram)
    to_bob = {"action": "add", "job": LATER | {"delivery": {"to": telegram.network.id_of("bob")}}}
    job = cron(telegram, to_bob)
    telegram.model.script("for Bob")
    run(telegram.gateway, job["id"])
    telegram.wait_for("for Bob", "bob")
    owners = {"ownerAllowFrom": [telegram.network.id_of("alice")]}
    telegram.reload(commands=owners, tools={"message": {"crossContext": {"allowWithinProvider": False}}})
    assert "crossContext" in run(telegram.gateway, job["id"])["error"]
    assert "crossContext" in cron(telegram, to_bob)
    telegram.reload(commands=owners, tools={"deny": ["message"]})
    assert "`message` is not allowed" in cron(telegram, to_bob)
    assert "only for itself" in cron(telegram, {"action": "add", "job": LATER | {"agentId": "other"}})


def test_a_killed_gateway_finishes_a_job_without_repeating_its_tools(telegram):
    gateway, model = telegram.start().gateway, telegram.model
    model.script(Reply(calls=[("exec", {"command": "echo once >> count"})]), Reply("lost", gate=threading.Event()))
    gateway.home.cli("cron", "add", "0s", "count it", "--to", telegram.network.id_of("alice"))
    model.wait_for_requests(2)
    gateway.stop(signal.SIGKILL)
    model.script("counted")
    gateway.start()
    telegram.wait_for("counted")
    telegram.settle()
    assert telegram.texts() == ["counted"]
    assert (gateway.home.workspace / "count").read_text() == "once\n"


def test_failures_are_told_once_and_keep_the_reminder(telegram):
    gateway = telegram.start().gateway
    job = {
        "schedule": {"everyMs": 10**9},
        "payload": {"text": "pills"},
        "delivery": {"to": telegram.network.id_of("alice")},
    }
    job_id = gateway.call(SaveJob(job))["id"]
    telegram.model.responder = lambda request: Reply("no such model", status=404)
    assert [run(gateway, job_id)["status"] for _ in range(2)] == ["error", "error"]
    telegram.settle()
    (notice,) = telegram.texts()
    assert "no such model" in notice and "It said: pills" in notice
    gateway.call(RemoveJob(job_id))
    assert gateway.call(ListJobs()) == []


def test_a_reminder_outlasts_a_stop_whether_it_waits_or_runs(telegram):
    gateway, model = start(telegram).gateway, telegram.model
    model.script(Reply(gate=threading.Event()), Reply(gate=threading.Event()))
    gateway.later(gateway.say, "a long task")
    model.wait_for_requests(1)
    gateway.call(SaveJob({"schedule": {"at": "0s"}, "payload": {"text": "oven"}}))
    eventually(lambda: gateway.agent()["queued"], "the reminder to wait")
    gateway.say("/stop")
    assert "oven" in model.wait_for_requests(2).last_text
    gateway.say("/stop")
    telegram.wait_for("It said: oven")


def test_a_passing_fault_is_retried_without_a_second_message(gateway, model):
    gateway.start({"cron": {"retry": {"maxAttempts": 1, "backoffMs": [0]}}})
    busy = Reply("overloaded", status=503, headers={"retry-after-ms": 1})
    model.responder = lambda request: busy
    job_id = gateway.call(SaveJob(LATER))["id"]
    assert run(gateway, job_id)["status"] == "error"
    model.script(*[busy] * (len(model.requests) // 2), "at last")
    assert run(gateway, job_id)["summary"] == "at last"
    assert len(model.requests[-1].texts("user")) == 1


def test_the_command_line(gateway, home, model):
    gateway.configure({"agents": {"defaults": {"userTimezone": "Asia/Tokyo"}}})
    added = home.cli("cron", "add", "0 7 * * *", "the news", "--name", "News", "--tools", "group:fs")
    assert "07:00:00+09:00" in added.stdout and "No gateway" in added.stderr
    for words, cause in [
        (["--at", "2001-01-01"], "has passed"),
        (["--every", "often"], "not an interval"),
        (["--cron", "* * * * *", "--tz", "Mars"], "not a time zone"),
        (["--at", "1h", "--agent", "nobody"], "there is no agent"),
        (["--at", "1h", "--to", "7"], "no channel is configured"),
    ]:
        assert cause in home.cli("cron", "add", *words, "--message", "x", status=1).stderr
    gateway.start()
    model.script("first", "second")
    assert home.cli("cron", "run", "News", "--wait").stdout == "ok: first\n"
    job = home.json("cron", "edit", "News", "--every", "2h", "--message", "the weather")
    assert job["schedule"]["everyMs"] == 7_200_000 and job["payload"]["toolsAllow"] == ["group:fs"]
    home.cli("cron", "run", "News", "--wait")
    assert len(model.requests[-1].texts("user")) == 1 and "the weather" in model.requests[-1].last_text
    assert set(model.requests[-1].tool_names) == {"read", "write", "edit", "apply_patch"}
    (earlier,) = home.paths.sessions("main").glob("one-off/*")  # which the agent clears after 30 days
    assert "the news" in earlier.read_text() and not list(home.paths.sessions("main").glob("*.reset.*"))
    home.cli("cron", "disable", job["id"][:8])
    assert "every 2h  disabled  ok" in home.cli("cron", "list", "--all").stdout
    assert home.json("cron", "status")["jobs"] == 1


def test_heartbeats_are_silent_when_well_and_stop_at_the_budget(telegram):
    heartbeat = {"every": "1s", "target": "telegram", "to": telegram.network.id_of("alice")}
    telegram.start(agents={"defaults": {"heartbeat": heartbeat}}, clawherd={"defaults": {"dailyBudgetTokens": 3000}})
    gateway, model = telegram.gateway, telegram.model
    eventually(lambda: gateway.status()["heartbeats"][0]["last"] == "nothing to check")
    assert not model.requests
    model.script(*(Reply(text, input_tokens=1000) for text in ("All fine. HEARTBEAT_OK", "Oven is on", "Oven is on")))
    (gateway.home.workspace / "HEARTBEAT.md").write_text("- check the oven")
    telegram.wait_for("daily budget")
    eventually(lambda: gateway.log.count("failed: agent main has used") >= 2)
    telegram.settle()
    assert len(model.requests) == 3 and "check the oven" in model.requests[0].last_text
    assert "cron" not in model.requests[0].tool_names
    assert model.requests[2].texts("assistant") == ["Oven is on"]
    assert [text[:10] for text in telegram.texts()] == ["Oven is on", "⚠️ Heartbe"]


def test_webhooks(telegram):
    gateway, model = start(telegram).gateway, telegram.model
    assert hook(gateway, "wake", {"text": "x"}).status_code == 404
    telegram.reload(hooks=HOOKS, cron={"enabled": False}, session={"dmScope": "main"})
    telegram.ask("hello", "hi")
    model.script("The door is open")
    assert hook(gateway, "wake", {"text": "door open"}).json() == {"ok": True, "mode": "now"}
    telegram.wait_for("The door is open")
    assert re.search("<<<EXTERNAL_UNTRUSTED_CONTENT.*\ndoor open\n<<<END", model.requests[-1].last_text)
    model.script("The wash is done")
    assert hook(gateway, "agent", {"message": "washer", "to": telegram.network.id_of("bob")}).json()["runId"]
    telegram.wait_for("The wash is done", "bob")
    assert len(model.requests[-1].texts("user")) == 1
    assert not {"cron", "gateway"} & set(model.requests[-1].tool_names)


def test_a_mapping_reads_another_programs_json(gateway, model):
    template = "{{ alerts[0].name }} {{alerts[1].name}}{{payload.level}} {{query.room}}{{headers.Authorization}} {{on}}"
    mappings = [
        {"match": {"path": "/alarm", "source": "js"}, "transform": {"module": "filter.js"}},
        {"match": {"path": "alarm"}, "messageTemplate": template, "sessionKey": "hook:alarms"},
        {"match": {"path": "mail"}, "messageTemplate": "mail", "sessionKey": "{{id}}"},
        {"match": {"source": "door"}, "action": "wake", "textTemplate": "{{payload}}"},
    ]
    gateway.start({"hooks": HOOKS | {"mappings": mappings}})
    assert hook(gateway, "alarm?room=K%C3%B6k", {"alerts": [{"name": "{{now}}"}], "level": 3, "on": True}).json()["ok"]
    assert "\n{{now}} 3 Kök true\n<<<END" in model.wait_for_requests(1).last_text
    assert eventually(lambda: gateway.call(ListJobRuns()))[0]["sessionKey"] == "agent:main:hook:alarms"
    assert hook(gateway, "any", {"source": "door"}).json() == {"ok": True, "mode": "now"}
    assert '\n{"source":"door"}\n' in model.wait_for_requests(2).last_text
    refused = [("alarm", {"source": "js"}), ("mail", {"id": "main"}), ("other", {})]
    assert [hook(gateway, *call).status_code for call in refused] == [501, 400, 404]
    assert hook(gateway, "other", {}, token="wrong").status_code == 401


def test_webhooks_refuse(gateway, model):
    hooks = HOOKS | {"allowedAgentIds": ["main"], "maxBodyBytes": 200}
    gateway.start({"hooks": hooks, "agents": {"list": [{"id": "main"}, {"id": "other"}]}})
    assert hook(gateway, "wake", {"text": "x"}, token=TOKEN).status_code == 401
    assert gateway.post("x", headers={"Authorization": f"Bearer {HOOKS['token']}"}).status_code == 401
    assert hook(gateway, "wake", {"text": "x" * 200}).status_code == 413
    for body in (
        {},
        [],
        {"message": " "},
        {"message": "x", "agentId": "other"},
        {"message": "x", "sessionKey": "main"},
    ):
        assert hook(gateway, "agent", body).status_code == 400
    assert not model.requests


def test_unused_it_opens_no_store(gateway):
    gateway.start().ask("hello")
    assert not list(gateway.home.paths.own.glob("cron*")) + list(gateway.home.paths.own.glob("private/*/index/*"))
