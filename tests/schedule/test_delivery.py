"""`ok` means that the answer arrived: for jobs, webhooks and heartbeats, also across an outage and a restart."""

import signal

from supervisor.features.schedule.requests import ListJobRuns, ListJobs, SaveJob
from tests.channels.telegram.bot_api import Refusal
from tests.faults.machine import Clock
from tests.schedule.test_in_gateway import HOOKS, cron, hook, start
from tests.support.gateway import eventually

BLOCKED = Refusal("Forbidden: bot was blocked by the user", 403)
BUSY = Refusal("Too Many Requests: retry after 600", 429, retry_after=600)


def reminder(text, **more):
    return {"schedule": {"at": "0s"}, "payload": {"text": text}, **more}


def statuses(gateway):
    return [run["status"] for run in gateway.call(ListJobRuns())]


def test_a_refused_answer_keeps_its_job_and_tells_the_author(telegram):
    gateway, model, bob = start(telegram, hooks=HOOKS).gateway, telegram.model, telegram.network.id_of("bob")
    later = reminder("bins", schedule={"at": "1d"}, delivery={"to": bob})
    job_id = cron(telegram, {"action": "add", "job": later})["id"]
    telegram.network.fail_next_send(BLOCKED)
    model.script("Bins tonight")
    gateway.call(SaveJob({"schedule": {"at": "0s"}}, job_id))
    notice = telegram.wait_for("reached nobody").text
    assert "blocked" in notice and "Bins tonight" in notice
    (run,) = gateway.call(ListJobRuns())
    assert run["status"] == "error" and "deliveredTo" not in run
    assert "blocked" in gateway.home.cli("cron", "list").stdout
    assert any("reached nobody" in line for line in gateway.status()["warnings"])
    telegram.settle()
    assert len(model.requests) == 3

    model.script("Bins, again")
    gateway.call(SaveJob({"schedule": {"at": "0s"}}, job_id))
    telegram.wait_for("Bins, again", "bob")
    eventually(lambda: not gateway.call(ListJobs()), "the job to be deleted")

    telegram.network.fail_next_send(BLOCKED)
    model.script("The wash is done")
    hook(gateway, "agent", {"message": "washer", "to": bob})
    telegram.wait_for("It said: The wash is done")
    assert statuses(gateway) == ["error", "ok", "error"] and len(gateway.call(ListJobs())) == 1


def test_an_answer_that_waits_for_the_network_is_followed_across_a_restart(telegram):
    gateway, model = start(telegram).gateway, telegram.model
    telegram.network.fail_next_send(BUSY)
    model.script("Take the pills")
    gateway.call(SaveJob(reminder("pills")))
    eventually(lambda: statuses(gateway) == ["queued"], "the run to be queued")
    assert "queued" in gateway.home.cli("cron", "list").stdout
    gateway.stop(signal.SIGKILL)
    gateway.start()
    eventually(lambda: not gateway.call(ListJobs()), "the job to be deleted")
    (run,) = gateway.call(ListJobRuns())
    assert run["status"] == "ok" and run["deliveredTo"].endswith(telegram.network.id_of("alice"))
    assert telegram.texts() == ["Take the pills"] and len(model.requests) == 1


def test_an_answer_with_no_chat_is_an_error_unless_none_was_wanted(gateway, model):
    gateway.start()
    gateway.call(SaveJob(reminder("quiet", delivery={"mode": "none"})))
    eventually(lambda: statuses(gateway) == ["ok"])
    gateway.call(SaveJob(reminder("oven")))
    eventually(lambda: statuses(gateway) == ["error", "ok"])
    (job,) = gateway.call(ListJobs())
    assert job["name"] == "oven" and "no chat" in job["state"]["lastError"]


def test_a_refused_alert_fails_the_heartbeat_and_is_sent_again(telegram):
    heartbeat = {"every": "1s", "target": "telegram", "to": telegram.network.id_of("bob")}
    telegram.model.responder = lambda request: "Oven is on"
    telegram.network.fail_next_send(BLOCKED)
    gateway = start(telegram, agents={"defaults": {"heartbeat": heartbeat}}).gateway
    eventually(lambda: gateway.status()["heartbeats"][0]["last"] == "nothing to check")
    (gateway.home.workspace / "HEARTBEAT.md").write_text("- check the oven")
    assert "blocked" in telegram.wait_for("alert reached nobody").text
    telegram.wait_for("Oven is on", "bob")
    assert "the heartbeat of main failed: it could not be delivered" in gateway.log


def test_a_reminder_outlasts_a_start_with_the_clock_400_days_ahead(telegram, tmp_path):
    gateway, clock = start(telegram).gateway, Clock(tmp_path)
    telegram.model.responder = lambda request: f"Passport {request.number}"
    due = gateway.call(SaveJob(reminder("passport", schedule={"at": "3d"})))["state"]["nextRunAtMs"]
    gateway.home.env |= clock.env

    def restart(days_ahead):
        gateway.stop()
        clock.set_ahead(days_ahead * 86_400)
        gateway.start(executable=clock.launcher)

    restart(400)
    eventually(lambda: statuses(gateway) == ["ok"])
    restart(0)
    eventually(lambda: gateway.call(ListJobs())[0]["state"].get("nextRunAtMs") == due, "the job's own time")
    restart(3)
    telegram.wait_for("Passport 2")
    eventually(lambda: not gateway.call(ListJobs()), "the job to be deleted")
