"""`/stop` and the commands that have left the turn."""

import re

import pytest

from tests.support.fake_model import Reply
from tests.support.gateway import eventually
from tests.tools.bench import sleepers
from tests.tools.shell_contract import telltale  # noqa: F401


def leave_running(gateway, arguments, **where):
    gateway.model.script(Reply(calls=[("exec", arguments)]), "started")
    assert gateway.say("go", **where).answer == "started"


def test_stop_kills_the_sessions_commands_and_names_what_was_detached(gateway, telltale):  # noqa: F811
    gateway.start()
    leave_running(gateway, {"command": f"sleep {telltale}", "yieldMs": 10})
    assert gateway.say("/stop", session="agent:main:other").text == "Nothing was running."
    assert sleepers(telltale)
    assert gateway.say("/stop").text == "Stopped. Background commands ended: 1."
    assert not sleepers(telltale)
    assert gateway.say("/stop").text == "Nothing was running."

    leave_running(gateway, {"command": f"nohup sleep {telltale} >/dev/null 2>&1 &"})
    assert re.match(r"Still running, .*: sleep \(pid \d+\)", gateway.say("/stop").text)
    assert len(gateway.model.requests) == 4


@pytest.mark.docker
def test_stop_kills_a_background_command_in_a_sandbox(gateway, engine, telltale):  # noqa: F811
    gateway.start(engine.config())
    leave_running(gateway, {"command": f"sleep {telltale}", "background": True})
    assert gateway.say("/stop").text == "Stopped. Background commands ended: 1."
    assert not sleepers(telltale)
    leave_running(gateway, {"command": f"nohup sleep {telltale} >/dev/null 2>&1 &"})
    eventually(lambda: sleepers(telltale))
    assert re.match(r"Still running, .*: sleep \(pid \d+\)", gateway.say("/stop").text)
    assert gateway.say("/stop", session="agent:main:other").text == "Nothing was running."
