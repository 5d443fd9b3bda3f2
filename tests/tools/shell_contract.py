"""What `exec` and `process` do wherever the command runs. A test module imports these and provides `tools`."""

import os
import random

import pytest
import trio

from agentproc.protocol.turns import ModelChoice
from tests.tools.bench import sleepers, until

# Children that stay in the group, leave the session, lose their parent, drop the environment and ignore TERM.
FAMILY = "sleep {0} & setsid sleep {0} & (setsid sleep {0} &); env -i setsid sleep {0} & trap '' TERM; sleep {0}"


@pytest.fixture
def telltale():
    return f"300.{os.getpid()}{random.SystemRandom().randrange(10**9)}"


class ShellContract:
    async def test_output_status_folder_and_variables(self, tools):
        await tools.ok("write", path="sub dir/a", content="żółw\n")
        command = 'cat a; echo "$WHO $OPENCLAW_SHELL"; [[ -n $BASH ]] && exit 3'
        text = await tools.error("exec", command=command, workdir="sub dir", env={"WHO": "it's $me"})
        assert text == "żółw\nit's $me exec\n\n[exit code 3]"
        assert "".join(tools.live) == "żółw\nit's $me exec\n"
        assert await tools.ok("exec", command="echo oops >&2") == "oops"
        assert await tools.ok("exec", command="cat") == "(no output)"
        assert await tools.ok("exec", command="cat", yieldMs=100_000) == "(no output)"
        assert "exit code 137" in await tools.error("exec", command="kill -9 $$")
        assert "absent" in await tools.error("exec", command="true", workdir="absent")

    async def test_a_flood_is_cut_in_the_middle(self, tools):
        tools.turn.choices = [ModelChoice(tools.model, ("exec",))]
        text = await tools.ok("exec", command="echo first; yes | head -c 200000000; echo last")
        assert text.startswith("first\ny\n") and text.endswith("y\nlast")
        assert "199,970,011 bytes left out" in text
        assert len("".join(tools.live)) < 1_000_000

    async def test_a_secret_is_usable_but_masked(self, tools):
        tools.turn.secret_env = {"TOKEN": "hunter2-hunter2"}
        command = 'echo ${#TOKEN}; printf %s "${TOKEN:0:5}"; sleep 0.05; echo "${TOKEN:5}"'
        assert await tools.ok("exec", command=command) == "15\n[secret]"
        assert "hunt" not in "".join(tools.live)

    async def test_a_timeout_kills_the_command(self, tools, telltale):
        text = await tools.error("exec", command=FAMILY.format(telltale), timeout=0.5, yieldMs=100_000)
        assert "killed at its timeout of 0.5 s" in text
        assert not sleepers(telltale)

    async def test_an_abort_kills_the_whole_command_and_no_other(self, tools, telltale):
        other = await tools.start("cat")
        async with trio.open_nursery() as nursery:
            nursery.start_soon(lambda: tools.call("exec", command=FAMILY.format(telltale), yieldMs=100_000))
            await until(lambda: len(sleepers(telltale)) == 5)
            nursery.cancel_scope.cancel()
        assert not sleepers(telltale)
        assert "Still running" in await tools.ok("process", action="poll", sessionId=other)

    async def test_a_server_left_behind_neither_blocks_the_call_nor_dies(self, tools):
        server = "until [ -e go ]; do sleep 0.02; done; echo late; touch lived"
        assert await tools.ok("exec", command=f"({server}) & echo started", yieldMs=100_000) == "started"
        await tools.ok("exec", command="touch go; until [ -e lived ]; do sleep 0.02; done", timeout=60, yieldMs=100_000)

    async def test_a_background_command_takes_input_and_reports_once(self, tools):
        job = await tools.start("while read -r line; do echo got $line; done; exit 4")
        await tools.ok("process", action="write", sessionId=job, data="a\n")
        await tools.wait_for(job, "got a")
        assert (await tools.ok("process", action="poll", sessionId=job)).startswith("got a\n")
        assert "still running" in await tools.error("process", action="clear", sessionId=job)
        await tools.ok("process", action="write", sessionId=job, data="b\n", eof=True)
        assert await tools.error("process", action="poll", sessionId=job, timeout=30_000) == "got b\n\n[exit code 4]"
        assert f"{job}  exit code 4" in await tools.ok("process", action="list")
        assert "no more input" in await tools.error("process", action="write", sessionId=job, data="c")
        await tools.ok("process", action="clear", sessionId=job)
        assert await tools.ok("process", action="list") == "No background commands"

    async def test_a_slow_command_moves_to_the_background_and_can_be_killed(self, tools, telltale):
        job = (await tools.call("exec", command=f"sleep {telltale}", yieldMs=10)).details["sessionId"]
        await until(lambda: sleepers(telltale))
        assert "[killed]" in await tools.ok("process", action="kill", sessionId=job)
        assert not sleepers(telltale)

    async def test_a_terminal_takes_keys(self, tools, telltale):
        job = await tools.start(f"stty size </dev/tty; read -r name; echo hello $name; sleep {telltale}", pty=True)
        await tools.wait_for(job, "30 120")
        await tools.ok("process", action="send-keys", sessionId=job, keys=["Adx", "BSpace", "a"])
        await tools.ok("process", action="submit", sessionId=job)
        await tools.wait_for(job, "hello Ada")
        await until(lambda: sleepers(telltale))
        await tools.ok("process", action="send-keys", sessionId=job, keys=["C-c"])
        assert "exit code 130" in await tools.error("process", action="poll", sessionId=job, timeout=30_000)
