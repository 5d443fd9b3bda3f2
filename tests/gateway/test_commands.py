from hypothesis import given
from hypothesis import strategies as st

from supervisor.commands._base import command_summaries, parse_command


def test_new_forgets_the_conversation(gateway, model):
    gateway.start()
    gateway.say("remember the bees")
    assert gateway.say("/new").kind == "command"
    gateway.say("and now?")
    gateway.say("/reset start with this")
    assert [len(request.texts("user")) for request in model.requests] == [1, 1, 1]
    assert model.requests[-1].last_text.endswith("start with this")


def test_a_sessions_choices_are_its_own_and_survive_a_restart(gateway, model):
    gateway.start()
    for command in ("/model deep-2", "/think: high", "/VERBOSE on", "/queue collect debounce:2s cap:5 drop:old"):
        assert gateway.say(command).kind == "command"
    gateway.stop()
    gateway.start()
    gateway.say("here")
    gateway.say("elsewhere", session="other")
    assert [request.model for request in model.requests] == ["deep-2", "swift-1"]
    assert all(fact in gateway.say("/status").text for fact in ("acme/deep-2", "Thinking: high", "Verbose: on"))
    assert gateway.say("/queue").text == "Queue: collect, debounce 2000 ms, cap 5, drop old."
    assert gateway.say("/queue default").text == "Queue: steer, debounce 500 ms, cap 20, drop summarize."
    assert "acme/swift-1" in gateway.say("/model default").text


def test_a_wrong_argument_says_what_is_right_and_costs_no_model_call(gateway, model):
    gateway.start()
    for command, hint in [("/think loudly", "medium"), ("/queue cap:0", "Usage"), ("/steer", "/steer TEXT")]:
        outcome = gateway.say(command)
        assert (outcome.kind, hint in outcome.text) == ("failed", True)
    assert "at most 300s" in gateway.say("/queue debounce:500d").text
    assert all(f"/{name}:" in gateway.say("/help").text for name in command_summaries())
    assert "Owner: yes" in gateway.say("/whoami").text
    assert not model.requests


def test_text_that_only_looks_like_a_command_goes_to_the_model():
    for text in ("/etc/hosts is empty", "/new/folder", "please /stop", "/newish", "/_base", "/stop.", "//stop"):
        assert parse_command(text) is None
    assert parse_command(" /Think:  high\n") == ("think", "high")


@given(st.text().map(lambda text: f"/{text}") | st.text().map(lambda text: f"/new{text}"))
def test_only_known_commands_are_parsed(text):
    command = parse_command(text)
    assert command is None or command[0] in command_summaries()


def test_a_choice_that_cannot_be_stored_is_not_made(gateway, home):
    gateway.start()
    (home.paths.own / "preferences.json").mkdir()
    assert "Nothing was changed: cannot write" in gateway.say("/verbose on").text
    assert "Verbose is off" in gateway.say("/verbose").text
