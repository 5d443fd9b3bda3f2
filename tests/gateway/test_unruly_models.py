"""What people get when a model writes its calls as text, says nothing, is cut off, or goes round in circles."""

import re

from supervisor.features.schedule.requests import SaveJob
from tests.support.fake_model import Reply
from tests.support.gateway import eventually

LOOKING = Reply("One moment, I will look.", calls=[("read", {"path": "bins.txt"})])


def start(gateway, config=None):
    gateway.start(config).ask("hello", session="first")
    (gateway.home.workspace / "bins.txt").write_text("Tuesday")
    return gateway


def test_a_call_written_as_text_runs_under_the_usual_policy(gateway, model):
    start(gateway, {"tools": {"deny": ["write"]}})
    model.script('<tool_call>{"name":"read","arguments":{"path":"bins.txt"}}</tool_call>', "musing</think>On Tuesday.")
    assert gateway.ask("When?") == "On Tuesday."
    assert model.requests[-1].tool_results == ["Tuesday"]
    model.script('{"name":"write","arguments":{"path":"bins.txt","content":"Never"}}', "I may not.")
    assert gateway.ask("Change it") == "I may not."
    assert "not available" in model.requests[-1].tool_results[-1]
    assert (gateway.home.workspace / "bins.txt").read_text() == "Tuesday"
    assert "musing" not in "".join(model.requests[-1].texts("assistant"))


def test_a_small_model_is_told_the_names_of_files_whenever_they_change(gateway, model):
    start(gateway, {"agents": {"defaults": {"experimental": {"localModelLean": True}}}})
    model.responder = lambda _: "Fine"
    told = []
    for name in ("", "", "notes/car.md", ".hidden", "a]\nb"):
        if name:
            (file := gateway.home.workspace / name).parent.mkdir(exist_ok=True)
            file.touch()
        gateway.ask("Hi")
        told.append(re.findall(r"\[Files: (.*)]", model.requests[-1].last_text))
    assert told == [["bins.txt"], [], ["bins.txt, notes/car.md"], [], []]
    gateway.ask("Which bin is it today?")
    assert "you may need to read bins.txt]" in model.requests[-1].last_text


def test_an_empty_reply_is_asked_for_again_and_then_reported(gateway, model):
    start(gateway)
    for number, nothing in enumerate(("", " \n", Reply(reasoning="hm"), "<think>never closed", "[[reply_to_current]]")):
        model.script(LOOKING, nothing, "On Tuesday.", LOOKING, nothing, nothing)
        assert gateway.ask("When?", session=f"s{number}").endswith("On Tuesday.")
        assert "gave no answer" in gateway.error("When?", session=f"s{number}")
        assert not model.unused_replies
    gateway.ask("Next", session="s0")
    assert not [text for text in model.requests[-1].texts("user") if "was empty" in text]


def test_a_job_whose_answer_is_missing_or_cut_off_is_not_ok(gateway, home, model):
    start(gateway)
    scripts = {"gave no answer": [LOOKING, "", ""], "cut off": [Reply("Rain at", cut_short=True)]}
    for count, (cause, replies) in enumerate(scripts.items(), 1):
        model.script(*replies)
        job = {"schedule": {"at": "0s"}, "payload": {"message": "weather"}, "delivery": {"mode": "none"}}
        gateway.call(SaveJob(job))
        records = eventually(lambda count=count: len(runs := home.json("cron", "runs")["entries"]) == count and runs)
        assert [record["status"] for record in records if cause in record.get("error", "")] == ["error"]


def test_calls_that_get_nowhere_are_warned_and_stopped_but_work_and_waiting_are_not(gateway, model):
    start(gateway, {"tools": {"loopDetection": {"criticalThreshold": 6}}})

    def rounds(call):
        def respond(request):
            done = len(request.tool_results)
            return Reply(calls=[call(done, request)]) if done < 22 else "Done"

        model.responder = respond

    stuck = {"head -c {} missing.csv": 6, "date +%T.%N": 6, "date +%s%N": 6, "head -c 1{}0 bins.txt": 12}
    for number, (command, calls) in enumerate(stuck.items()):
        rounds(lambda done, _, command=command: ("exec", {"command": command.format(done + 1)}))
        assert "kept calling `exec`" in gateway.error("go", session=f"stuck{number}")
        results = model.requests[-1].tool_results
        assert len(results) == calls - 1
        assert "nothing new" not in results[0] and "nothing new" in results[-1]
    for number, command in enumerate(("touch {}.txt", "echo {}", "echo >> lines; wc -l < lines")):
        rounds(lambda done, _, command=command: ("exec", {"command": command.format(done)}))
        assert gateway.ask("go", session=f"working{number}") == "Done"

    def waiting(done, request, action):
        if not done:
            return "exec", {"command": "sleep 600", "background": True}
        return "process", {"action": action, "sessionId": re.search(r"sessionId ([\w-]+)", request.tool_results[0])[1]}

    for action in ("poll", "log"):
        rounds(lambda done, request, action=action: waiting(done, request, action))
        assert gateway.ask("go", session=action) == "Done"
        assert "nothing new" not in "".join(model.requests[-1].tool_results)


def test_a_turn_asks_before_it_passes_its_ceiling(gateway, model):
    start(gateway)
    steps = [Reply(calls=[("exec", {"command": f"echo {step}"})], input_tokens=90_000) for step in range(25)]
    model.script(*steps, "Done")
    assert "Shall I go on?" in gateway.error("go")
    assert len(model.requests[-1].tool_results) == 22
    assert gateway.ask("continue") == "Done"
    gateway.reload({"clawherd": {"defaults": {"turnBudgetTokens": 100_000}}})
    model.script(*steps[:2])
    assert "Shall I go on?" in gateway.error("go", session="thrifty")


def test_a_huge_message_is_kept_as_a_file(gateway, model):
    text = "START " + "word " * 2_000_000 + "END"
    model.responder = lambda _: "Seen"
    gateway.start().ask(text)
    gateway.ask("hi")
    assert [len(request.raw) < 50_000 for request in model.requests] == [True, True]
    shown = model.requests[0].last_text
    (saved,) = (gateway.home.workspace / "media" / "inbound").iterdir()
    assert "START" in shown and "END" in shown and saved.name in shown
    assert saved.read_text() == text
