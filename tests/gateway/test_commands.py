import pytest
from hypothesis import given
from hypothesis import strategies as st

from supervisor.frontends.slash_commands import conversation
from supervisor.frontends.slash_commands import model as model_commands
from supervisor.gateway.turns.commands import CommandTable, is_stop_word

pytestmark = pytest.mark.shared_gateway

TABLE = CommandTable([*conversation.slash_commands(None), *model_commands.slash_commands()])
NAMES = """activation approve compact context elevated help model models new queue reset skill status steer stop
    subagents think usage verbose whoami"""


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


def test_a_model_by_its_number_for_one_message_or_for_a_new_conversation(gateway, model):
    gateway.start()
    assert gateway.say("/models").text.startswith("1. `acme/swift-1`\n2. `acme/deep-2`")
    assert "/models lists them" in gateway.say("/model 99").text
    for text in ("/model 2 just this once", "/think high and this", "/new deep-2", "afresh"):
        gateway.say(text)
    asked = [(request.model, request.last_text.splitlines()[-1]) for request in model.requests]
    assert asked == [("deep-2", "just this once"), ("swift-1", "and this"), ("deep-2", "afresh")]
    assert "Thinking: off" in gateway.say("/status").text
    assert 'does not list it; did you mean "acme/deep-2"?' in gateway.say("/model deeep-2").text


def test_only_a_whole_message_is_a_stop_word():
    assert all(map(is_stop_word, ("stop", " STOP!!", "Please stop.", "stop, please", "Arrête", "停止。")))
    assert not any(map(is_stop_word, ("", "stop the washing machine", "bus stop", "don't stop", "stop?")))


def test_a_wrong_argument_says_what_is_right_and_costs_no_model_call(gateway, model):
    gateway.start()
    for command, hint in [("/think loudly", "medium"), ("/queue cap:0", "Usage"), ("/steer", "/steer TEXT")]:
        outcome = gateway.say(command)
        assert (outcome.kind, hint in outcome.text) == ("failed", True)
    assert "at most 300s" in gateway.say("/queue debounce:500d").text
    listed = gateway.say("/help").text
    assert all(f"/{name}:" in listed for name in NAMES.split())
    assert "Owner: yes" in gateway.say("/whoami").text
    assert not model.requests


def test_text_that_only_looks_like_a_command_goes_to_the_model():
    for text in ("/etc/hosts is empty", "/new/folder", "please /stop", "/newish", "/_base", "/stop.", "//stop"):
        assert TABLE.parse(text) is None
    assert TABLE.parse(" /Think:  high\n") == ("think", "high")


@pytest.mark.own_gateway
@given(st.text().map(lambda text: f"/{text}") | st.text().map(lambda text: f"/new{text}"))
def test_only_known_commands_are_parsed(text):
    command = TABLE.parse(text)
    assert command is None or command[0] in TABLE.summaries()


def test_a_choice_that_cannot_be_stored_is_not_made(gateway, home):
    gateway.start()
    (home.paths.own / "preferences.json").mkdir()
    assert "Nothing was changed: cannot write" in gateway.say("/verbose on").text
    assert "Verbose is off" in gateway.say("/verbose").text
