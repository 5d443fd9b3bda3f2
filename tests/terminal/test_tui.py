import stat
import threading
from contextlib import contextmanager

import pytest

from tests.support.fake_model import Reply
from tests.support.gateway import TIMEOUT, eventually
from tests.support.terminal import at_terminal, exit_status

pytestmark = pytest.mark.shared_gateway

UP, CTRL_C, CTRL_D = "\x1b[A", "\x03", "\x04"


@contextmanager
def tui(gateway, *args):
    with at_terminal(gateway.home, "tui", *args) as terminal:
        terminal.expect_exact("Ctrl-D leaves")
        yield terminal


@pytest.fixture
def chat(gateway):
    with tui(gateway.start()) as terminal:
        yield terminal


def sent(model, number):
    """The text of the user's message in a request, without the line that the agent puts before it."""
    return model.wait_for_requests(number).last_text.partition("\n")[2]


def wait_until_idle(gateway):
    eventually(lambda: not gateway.agent()["running"])


def test_text_shows_before_the_answer_is_complete_and_ctrl_c_stops_the_run(chat, model):
    model.script(Reply(["Once", "upon", "never"], stall_after=3), "Afresh")
    chat.send("a story\r")
    chat.expect_exact("Once")
    chat.send(CTRL_C)
    chat.expect_exact("Stopped.")
    assert model.requests[0].abandoned.wait(TIMEOUT)
    chat.send("again\r")
    chat.expect_exact("Afresh")
    chat.send(CTRL_D)
    assert exit_status(chat) == 0


def test_tools_are_shown_and_typing_steers_the_run(chat, model, gateway):
    gate = threading.Event()
    model.script(Reply(calls=[("read", {"path": "AGENTS.md"})], gate=gate), "Steered")
    chat.send("look\r")
    model.wait_for_requests(1)
    chat.send("and be brief\r")
    eventually(lambda: gateway.agent()["queued"])
    gate.set()
    chat.expect_exact("• read AGENTS.md")
    chat.expect_exact("Steered")
    assert [role for role, _ in model.requests[1].turns[-2:]] == ["tool", "user"]
    assert sent(model, 2) == "and be brief"


def test_editing_paste_and_new_lines_make_one_message(chat, model):
    chat.send("wrld\x01\x06o\x05\x1b\r\x1b[200~größe\r\n/stop\x1b[201~\r")
    assert sent(model, 1) == "world\ngröße\n/stop"


def test_model_text_cannot_command_the_terminal(chat, model):
    model.script(Reply(["a\x1b]52;c;ZXZpbA==\x07b\x1b", "[2Jc\x9b2J\rd\n", "Finished\n"]))
    chat.send("go\r")
    chat.expect_exact("Finished")
    assert "a]52;c;ZXZpbA==b[2Jc2Jd" in chat.before
    assert not any(command in chat.before for command in ("\x1b]", "\x07", "\x1b[2J", "\x9b"))


def test_commands_are_completed_and_run_by_the_gateway(chat, model):
    chat.send("/who")
    chat.expect_exact("knows")
    chat.send("\t\r")
    chat.expect_exact("webchat")
    assert model.requests == []


def test_a_later_chat_has_the_conversation_and_the_input_history(gateway, model):
    model.script("Noted", "Twice", "Thrice")
    with tui(gateway.start(), "--session", "trip", "--message", "first") as chat:
        chat.expect_exact("Noted")
        chat.send("pack socks\r")
        chat.expect_exact("Twice")
        wait_until_idle(gateway)
    with tui(gateway, "--session", "trip") as chat:
        assert all(text in chat.before for text in ("first", "Noted", "Twice", "agent:main:trip"))
        chat.expect_exact(">")
        chat.send(UP)
        chat.expect_exact("socks")
        chat.send("\r")
        assert sent(model, 3) == "pack socks"
    assert stat.S_IMODE((gateway.home.paths.own / "terminal-history").stat().st_mode) == 0o600


def test_it_can_move_to_another_agent(gateway, model):
    with tui(gateway.start({"agents": {"list": [{"id": "main"}, {"id": "family"}]}})) as chat:
        chat.send("/agent nobody\r")
        chat.expect_exact("there is no agent")
        chat.send("/agent family\r")
        chat.expect_exact("agent:family:main")
        chat.send("hello\r")
        assert "family" in model.wait_for_requests(1).system


@pytest.mark.own_gateway
def test_it_survives_a_restart_of_the_gateway(chat, model, gateway):
    model.script(Reply(["Half", "way", "there"], stall_after=2), "Back")
    chat.send("one\r")
    chat.expect_exact("Half")
    gateway.process.kill()
    chat.expect_exact("the gateway stopped")
    chat.send("never mind\r")
    chat.expect_exact("waiting")
    chat.send(CTRL_C)
    chat.expect_exact("Not sent.")
    chat.send("two\r")
    gateway.start()
    chat.expect_exact("Back")
    assert model.requests[-1].last_text.endswith("two")
    assert b"never mind" not in model.requests[-1].raw


def test_ctrl_c_clears_the_line_and_twice_leaves(chat, model):
    chat.send(f"draft{CTRL_C}{CTRL_C}")
    chat.expect_exact("again")
    chat.send(CTRL_C)
    assert exit_status(chat) == 0
    assert model.requests == []


def test_piped_lines_are_answered_in_turn(gateway, model):
    gateway.start()
    model.script(Reply(calls=[("read", {"path": "AGENTS.md"})]), "one\x1b[2J", "two")
    done = gateway.home.cli("tui", input="\ufeffcafé\r\n\r\nnext\r\n/exit\r\nunread\r\n")
    assert (done.stdout, done.stderr) == ("one[2J\ntwo\n", "• read AGENTS.md\n")
    assert (sent(model, 1), sent(model, 3), len(model.requests)) == ("café", "next", 3)


def test_without_a_gateway_it_says_so(home):
    (line,) = home.cli("tui", status=1).stderr.splitlines()
    assert "no gateway is running" in line


def test_a_message_that_a_stop_leaves_unread_returns_to_the_input_line(chat, model, gateway):
    model.script(Reply(gate=threading.Event()), "Afresh")
    chat.send("a story\r")
    model.wait_for_requests(1)
    chat.send("about owls\r")
    eventually(lambda: gateway.agent()["queued"])
    chat.send(CTRL_C)
    chat.expect_exact("Stopped.")
    eventually(lambda: chat.send("\r") and len(model.requests) > 1)
    assert sent(model, 2).endswith("about owls")
