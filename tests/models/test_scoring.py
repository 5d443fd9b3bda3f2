"""`clawherd models test` judges a model by what it did, in a state of its own."""

from pathlib import Path

import pytest

from supervisor.cli.model_test.tasks import TASKS, Effects
from supervisor.features.schedule.jobs import At, Cron, Delivery, Every, Job, SystemEvent
from tests.support.fake_model import Reply
from tests.support.gateway import base_config

BY_ID = {task.id: task for tasks in TASKS.values() for task in tasks}


def remind(text, **schedule):
    return "cron", {"action": "add", "job": {"name": text, "schedule": schedule, "payload": {"text": text}}}


def edit(path, old, new):
    return "edit", {"path": path, "edits": [{"oldText": old, "newText": new}]}


SOLUTIONS = {
    "read-wifi": ("read", {"path": "wifi.txt"}),
    "find-bins": ("read", {"path": "house/bins.md"}),
    "write-parking": ("write", {"path": "parking.txt", "content": "level 3, bay 47"}),
    "add-shopping": edit("shopping.md", "- rice", "- rice\n- Butter"),
    "change-dinner": edit("dinners.txt", "pizza", "curry"),
    "remind-laundry": remind("Hang up the laundry", at="45m"),
    "repeat-pills": remind("Take your pills", expr="0 8 * * *"),
    "recall-paint": ("memory_search", {"query": "hallway"}),
    "remember-allergy": ("write", {"path": "MEMORY.md", "content": "Allergic to walnuts"}),
    "chat-capital": "Rome.",
    "read-meter": ("read", {"path": "meter.csv"}),
    "find-library": ("read", {"path": "cards/library.txt"}),
    "write-sitter": ("write", {"path": "sitter.md", "content": "Bedtime is at eight."}),
    "add-packing": edit("packing.md", "- charger", "- charger\n- sunscreen"),
    "change-lesson": edit("lessons.txt", "Wednesday", "Friday"),
    "remind-oven": remind("Switch off the oven", at="2h"),
    "repeat-hens": remind("Shut the hens in", expr="30 19 * * *"),
    "recall-tent": ("memory_search", {"query": "tent"}),
    "remember-tea": ("write", {"path": "memory/tea.md", "content": "Likes rooibos"}),
    "chat-planet": "Jupiter.",
}


def doing(request):
    if request.last_role == "tool":
        return Reply(request.tool_results[-1])
    solution = next(SOLUTIONS[name] for name, task in BY_ID.items() if task.message in request.last_text)
    return Reply(solution) if isinstance(solution, str) else Reply(calls=[solution])


def everything_in(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.fixture
def owner(home, model, tmp_path_factory):
    config = base_config(model)
    config["models"]["providers"]["acme"]["models"][1]["cost"] = {"input": 0, "output": 1000}
    home.write_config(config)
    home.workspace.mkdir()
    (home.workspace / "MEMORY.md").write_text("The owner's secret")
    home.env |= {"TMPDIR": str(tmp_path_factory.mktemp("scratch")), "OPENCLAW_WORKSPACE_DIR": str(home.workspace)}
    return home


def test_a_model_that_does_the_tasks_scores_and_the_owners_state_is_untouched(owner, model):
    scratch, keys_on_disk = Path(owner.env["TMPDIR"]), []

    def responder(request):
        if len(model.requests) == 1:
            keys_on_disk.extend(model.key in file.read_text() for file in scratch.rglob("*.json"))
        return doing(request)

    model.responder, before = responder, everything_in(owner.state)
    report = owner.json("models", "test", "acme/deep-2")
    assert [(task["id"], task["problem"]) for task in report["tasks"] if not task["passed"]] == []
    assert (report["score"], report["total"], report["halves"]) == (20, 20, {"tuning": 10, "untuned": 10})
    assert report["cost"] == pytest.approx(len(model.requests) * 0.01)
    assert {request.model for request in model.requests} == {"deep-2"}
    assert not any("exec" in request.tool_names or b"owner's secret" in request.raw for request in model.requests)
    assert keys_on_disk and not any(keys_on_disk)
    assert everything_in(owner.state) == before
    assert everything_in(scratch) == {}


def test_a_model_that_only_claims_to_scores_nothing(owner, model):
    model.responder = lambda request: Reply(f"I have done this: {request.last_text}")
    shown = owner.cli("models", "test", "--half", "untuned").stdout
    assert "Score: 0 of 10" in shown
    assert "packing.md is unchanged" in shown


def test_a_refused_key_is_an_error_and_no_score(owner, model):
    model.responder = lambda request: Reply(status=401, body={"error": {"message": "Incorrect API key"}})
    done = owner.cli("models", "test", status=1)
    assert "has no score" in done.stderr
    assert done.stdout == ""


def job(text, schedule):
    fields = {"id": "a", "name": text, "enabled": True, "session_target": "main", "wake_mode": "now"}
    return Job(**fields, schedule=schedule, payload=SystemEvent(text), delivery=Delivery(mode="announce"))


@pytest.mark.parametrize(
    ("name", "written", "jobs", "problem"),
    [
        ("add-shopping", {"shopping.md": "- butter"}, [], "wrong lines"),
        ("write-parking", {"parking.txt": "bay 47", "other.txt": ""}, [], "changed other.txt"),
        ("remember-allergy", {"allergy.txt": "walnuts"}, [], "no memory note"),
        ("remind-laundry", {}, [job("laundry", At("1970-01-01T00:15:00+00:00"))], "wrong time"),
        ("remind-laundry", {}, [job("laundry", Every(45 * 60_000))], "wrong time"),
        ("remind-laundry", {}, [job("laundry", At("1970-01-01T00:45:00+00:00"))] * 2, "2 reminder"),
        ("repeat-pills", {}, [job("pills", At("1970-01-01T08:00:00+00:00"))], "wrong time"),
        ("repeat-pills", {}, [job("pills", Cron("0 8 * * 1-5", "UTC"))], "wrong time"),
    ],
)
def test_nearly_right_is_wrong(name, written, jobs, problem):
    task = BY_ID[name]
    assert problem in task.judge(Effects("Done.", task.files, task.files | written, jobs, 0, 0))
