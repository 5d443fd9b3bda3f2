import json
import re
import signal
import threading
from types import SimpleNamespace

import pytest

from supervisor.base.envelope import OPERATOR, TurnOptions
from supervisor.base.errors import UserError
from supervisor.features.subagents.jobs import Participant, SessionRef, SubagentJob
from supervisor.features.subagents.manager import SubagentManager, chain_of
from tests.channels.conftest import telegram  # noqa: F401
from tests.sandbox.conftest import docker_host, engine  # noqa: F401
from tests.subagents.test_session_tools import TWO, call, is_idle
from tests.support.fake_model import Reply
from tests.support.gateway import eventually, merged
from tests.support.terminal import at_terminal


def limits(**rules):
    return {"agents": {"defaults": {"subagents": rules}}}


def task_of(request):
    """None for a request that is not a subagent's."""
    return request.texts("user")[0].partition("[Subagent task]\n")[2] or None


def delegating(tasks, work, *, waits=True):
    """A model that spawns `tasks[its own task]`, yields, and repeats the reports. `work` does any other task."""

    def respond(request):
        if (task := task_of(request)) not in tasks:
            return work(request)
        if reports := [text for text in request.texts("user") if "Report of" in text]:
            return "heard " + " ".join(sorted(report.split("```")[1].strip() for report in reports))
        if request.last_role == "tool":
            return "started"
        spawns = [("sessions_spawn", each if isinstance(each, dict) else {"task": each}) for each in tasks[task]]
        return Reply(calls=spawns + [("sessions_yield", {})] * (waits is True or (waits == "top" and not task)))

    return respond


def children(model):
    return [request for request in list(model.requests) if task_of(request)]


def test_a_waiting_caller_gets_the_reports_in_its_own_turn(gateway, model):
    model.responder = delegating({None: "abcde"}, lambda request: task_of(request).upper())
    gateway.start(merged(limits(model="acme/deep-2"), {"agents": {"defaults": {"maxConcurrent": 1}}}))
    assert gateway.ask("go") == "heard A B C D E"
    child = children(model)[0]
    assert child.model == "deep-2" and "SOUL.md (" not in child.system
    assert "exec" in child.tool_names and not {"sessions_spawn", "sessions_send", "cron"} & set(child.tool_names)
    recent = json.loads(gateway.use_tool("subagents", {}))["recent"]
    assert [(row["task"], row["status"]) for row in recent] == [(task, "ok") for task in "abcde"]
    key = {"sessionKey": recent[0]["sessionKey"]}
    assert json.loads(gateway.use_tool("sessions_history", key))["messages"][-1]["text"] == "A"
    assert "out of reach" in gateway.use_tool("sessions_history", key, session="another")


def test_an_orchestrator_needs_no_slot_while_it_waits(gateway, model):
    model.responder = delegating({None: ["lead"], "lead": "xy"}, lambda request: task_of(request).upper())
    gateway.start(limits(maxSpawnDepth=2, maxConcurrent=1))
    assert gateway.ask("go") == "heard heard X Y"
    assert "sessions_spawn" not in next(each for each in children(model) if task_of(each) == "x").tool_names


def test_a_report_that_outlives_its_orchestrator_goes_up(gateway, model):
    gate = threading.Event()
    model.responder = delegating({None: ["lead"], "lead": "x"}, lambda _: Reply("X", gate=gate), waits="top")
    gateway.start(limits(maxSpawnDepth=2))
    assert gateway.ask("go") == "heard started"
    gate.set()
    eventually(lambda: not task_of(last := model.requests[-1]) and "\nX\n" in last.last_text, "the report")


def test_a_caller_who_left_hears_of_a_late_report_once_with_its_next_answer(gateway, model):
    gate = threading.Event()
    model.responder = delegating({None: ["dig"]}, lambda _: Reply("gold", gate=gate), waits=False)
    assert gateway.start().ask("go") == "started"
    assert any("call sessions_yield" in "".join(request.tool_results) for request in list(model.requests))
    gate.set()
    eventually(lambda: "heard gold" in (gateway.home.paths.own / "subagents.json").read_text(), "the answer")
    gateway.stop()
    model.responder = lambda request: request.last_text
    assert "gold" not in gateway.start().ask("well?", session="another")
    assert "has not seen it. Pass it on.]\n```\nheard gold\n```\nwell?" in gateway.ask("well?")
    assert "gold" not in gateway.ask("and?")


def test_an_open_terminal_shows_a_late_report_and_a_reminder(gateway, model):
    gate = threading.Event()
    model.responder = delegating({None: ["dig"]}, lambda _: Reply("gold", gate=gate), waits=False)
    with at_terminal(gateway.start().home, "tui") as terminal:
        terminal.expect_exact("Ctrl-D leaves")
        terminal.send("go\r")
        terminal.expect_exact("started")
        gate.set()
        terminal.expect_exact("gold")
        model.responder = lambda request: request.last_text
        assert "gold" not in gateway.ask("from a script")
        model.responder = lambda request: "Teatime" if "is due" in request.last_text else "Noted"
        model.script(call("cron", action="add", job={"schedule": {"at": "0s"}, "payload": {"message": "brew"}}))
        terminal.send("remind me\r")
        terminal.expect_exact("Teatime")
    assert not any("has not seen" in request.last_text for request in model.requests)


def test_a_late_answer_is_spent_by_a_terminal_that_opens_with_it_and_by_no_other(gateway, model):
    gate, record = threading.Event(), gateway.home.paths.own / "subagents.json"
    model.responder = delegating({None: ["dig"]}, lambda _: Reply("gold", gate=gate), waits=False)
    gateway.start()
    with at_terminal(gateway.home, "tui", "--session", "elsewhere") as terminal:
        terminal.expect_exact("Ctrl-D leaves")
        for session in ("seen", "unseen"):
            assert gateway.ask("go", session=session) == "started"
        gate.set()
        eventually(lambda: record.read_text().count("heard gold") == 2, "the answers")
        terminal.send("/session seen\r")
        terminal.expect_exact("gold")
    model.responder = lambda request: request.last_text
    assert ["gold" in gateway.ask("well?", session=session) for session in ("seen", "unseen")] == [False, True]


def test_a_child_has_no_more_than_its_parent(gateway, model):
    main = {"id": "main", "tools": {"deny": ["exec"]}, "subagents": {"allowAgents": ["work", "admin"]}}
    agents = [main, {"id": "work"}, {"id": "admin"}, {"id": "other"}]
    tasks = {None: [{"task": "t", "agentId": name} for name in ("work", "admin", "other")]}
    tasks[None].append({"task": "t", "sandbox": "require"})
    model.responder = delegating(
        tasks, lambda request: request.tool_results[-1] if request.tool_results else call("exec", command="true")
    )
    gateway.start({"agents": {"list": agents}, "clawherd": {"agents": {"admin": {"confine": False}}}})
    assert "`exec` is not available" in gateway.ask("go")
    assert "Agent: work" in children(model)[0].system
    _, admin, other, unboxed, _ = model.requests[-1].tool_results
    assert "not confined" in admin and "allowAgents" in other and "outside a sandbox" in unboxed


def test_a_failure_and_a_timeout_are_reported(gateway, model):
    replies = {"slow": Reply(gate=threading.Event()), "bad": Reply("nope", status=400), "quiet": "ANNOUNCE_SKIP"}
    model.responder = delegating({None: replies}, lambda request: replies[task_of(request)])
    gateway.start(limits(runTimeoutSeconds=3)).ask("go")
    reports = "\n".join(model.requests[-1].texts("user"))
    assert "status timeout" in reports and "status error" in reports and reports.count("Report of") == 2


def test_stop_reaches_children_and_theirs_after_the_parents_turn(gateway, model):
    model.responder = delegating({None: ["lead"], "lead": "xyz"}, lambda _: Reply(gate=threading.Event()), waits=False)
    gateway.start(limits(maxSpawnDepth=2, maxChildrenPerAgent=2))
    assert gateway.ask("go") == "started"
    eventually(lambda: any("maxChildrenPerAgent" in "".join(each.tool_results) for each in children(model)))
    held = eventually(lambda: len(found := [r for r in children(model) if task_of(r) != "lead"]) == 2 and found)
    assert "- running: x\n- running: y" in gateway.say("/subagents").text
    assert gateway.say("/stop").text == "Stopped."
    assert all(request.abandoned.wait(60) for request in held)
    eventually(lambda: is_idle(gateway), "quiet")
    gateway.stop()
    asked = len(model.requests)
    assert gateway.start().say("/stop").text == "Nothing was running." and len(model.requests) == asked


def test_a_chat_hears_the_result_once_across_a_crash(telegram):  # noqa: F811
    gateway, model, gate = telegram.gateway, telegram.model, threading.Event()
    model.responder = delegating({None: ["dig"]}, lambda _: Reply("gold", gate=gate))
    telegram.start().say("alice", "go")
    eventually(lambda: children(model) and gateway.agent()["running"] == 1, "the parent's turn to end")
    gateway.stop(signal.SIGKILL)
    telegram.start()
    gate.set()
    telegram.wait_for("heard gold")
    telegram.settle()
    gateway.stop()
    telegram.start().settle()
    assert telegram.texts() == ["heard gold"]
    assert len([request for request in model.requests if not task_of(request)]) == 2


def test_a_chat_is_woken_by_the_background_commands_whose_end_the_model_has_not_seen(telegram):  # noqa: F811
    def poll(request):
        return call(
            "process",
            action="poll",
            sessionId=re.findall(r"sessionId (\w+)", request.tool_results[0])[0],
            timeout=30000,
        )

    telegram.start(commands={"ownerAllowFrom": [f"telegram:{telegram.network.id_of('alice')}"]})
    model, workspace = telegram.model, telegram.gateway.home.workspace
    commands = ["sleep 0.2; echo polled", "sleep 0.2", "until [ -e go ]; do sleep 0.05; done; echo fetched; exit 3"]
    model.script(Reply(calls=[("exec", {"command": each, "background": True}) for each in commands]), poll, "started")
    model.responder = lambda request: "woken"
    telegram.say("alice", "go")
    telegram.wait_for("started")
    (workspace / "go").touch()
    telegram.wait_for("woken")
    telegram.settle()
    (report,) = model.requests[-1].texts("user")[1:]
    assert "has ended: exit code 3" in report and "\nfetched\n" in report
    assert "you are woken" in model.requests[-1].tool_results[2]
    assert "woken" not in telegram.gateway.use_tool("exec", {"command": "sleep 9", "background": True})


def test_nothing_from_before_a_stop_or_a_new_conversation_wakes_or_haunts_it(gateway, model):
    def leave_running(name):
        command = f"until [ -e {name} ]; do sleep 0.02; done; echo {name}; touch {name}.done"
        model.script(call("exec", command=command, background=True), "started")
        assert gateway.say("go").answer == "started"

    def end(name):
        (gateway.home.workspace / name).touch()
        eventually((gateway.home.workspace / f"{name}.done").exists, "the command's end")

    model.responder = lambda request: request.last_text
    gateway.start()
    leave_running("stop")
    gateway.say("/stop")
    leave_running("new")
    gateway.say("/new")
    end("new")
    leave_running("last")
    end("last")
    record = gateway.home.paths.own / "subagents.json"
    eventually(lambda: record.exists() and re.search('"unheard":"[^"]*echo last', record.read_text()), "the answer")
    assert sum("has ended" in request.last_text for request in model.requests) == 1
    gateway.say("/new")
    assert "has not seen" not in gateway.ask("hello")


def test_a_chain_ends_even_when_its_earlier_jobs_have_left_the_record(tmp_path):
    board, party = (
        SubagentManager(None, None, None, tmp_path / "jobs.json"),
        Participant(SessionRef("main", "key"), OPERATOR, TurnOptions()),
    )
    input_id, links = "from outside", 0
    with pytest.raises(UserError, match="at most 50"):
        for links in range(60):  # noqa: B007
            run = SimpleNamespace(id="run", lead=SimpleNamespace(input=SimpleNamespace(id=input_id)))
            board.check_chain(job := SubagentJob("id", "command", chain_of(run), party, party, ""))
            input_id = job.chain.input_id("report")
    assert links == 50


@pytest.mark.docker
def test_a_sandboxed_parent_sees_only_its_tree_and_its_child_stays_inside(engine, gateway, model):  # noqa: F811
    tools = {"sessions": {"visibility": "agent"}, "elevated": {"allowFrom": {"webchat": ["*"]}}}
    agents = [{"id": "main", "subagents": {"allowAgents": ["*"]}}, {"id": "work", "sandbox": {"mode": "off"}}]
    gateway.start(merged(engine.config(), merged(TWO, {"agents": {"list": agents}, "tools": tools})))
    assert "is sandboxed" in gateway.use_tool("sessions_history", {"sessionKey": "trip"})
    assert "outside a sandbox" in gateway.use_tool("sessions_spawn", {"task": "t", "agentId": "work"})
    model.responder = delegating(
        {None: "t"}, lambda r: r.tool_results[-1] if r.tool_results else call("exec", command="true", elevated=True)
    )
    assert "never elevated" in gateway.ask("go")
