"""Commands in real containers, without a gateway, so that a test can abort a call or age a container."""

import os
import time
from types import SimpleNamespace

import pytest
import trio

from agentproc.protocol.tools import Mount
from supervisor.features.sandbox.inventory import use_folder
from tests.sandbox.bench import SandboxBench
from tests.tools.bench import sleepers, until
from tests.tools.shell_contract import ShellContract, telltale  # noqa: F401

pytestmark = pytest.mark.docker


@pytest.fixture
async def tools(engine, home, nursery):
    return await SandboxBench(home, nursery, engine.config()).begin()


class TestInAContainer(ShellContract):
    pass


async def test_a_command_that_prints_its_own_arguments_is_not_cut_short(tools):
    text = await tools.error("exec", command="cat /proc/[0-9]*/cmdline; echo; echo end; exit 7")
    assert text.endswith("end\n\n[exit code 7]")


async def test_a_container_that_was_stopped_or_removed_comes_back(tools, engine):
    job = await tools.start("cat")
    first = engine.only()
    first.kill()
    await tools.error("process", action="poll", sessionId=job, timeout=30_000)
    first.wait()
    assert await tools.ok("exec", command="echo again") == "again"
    assert engine.ids() == [first.id]
    first.remove(force=True)
    assert await tools.ok("exec", command="echo anew") == "anew"


async def test_an_idle_container_is_pruned_but_never_during_a_command(engine, home, nursery, telltale):  # noqa: F811
    tools = await SandboxBench(home, nursery, engine.config(scope="session")).begin()
    job = await tools.start(f"sleep {telltale}")
    busy = engine.only()
    tools.run.session_key = "agent:main:other"
    await tools.begin()
    tools.feature.finished(tools.run)
    assert len(engine.ids()) == 2
    for record in use_folder(home.paths).iterdir():
        os.utime(record, (time.time() - 25 * 3600,) * 2)
    await tools.feature.run()
    await until(lambda: len(list(use_folder(home.paths).iterdir())) == 1)
    assert engine.ids() == [busy.id]
    assert sleepers(telltale)
    await tools.ok("process", action="kill", sessionId=job)
    assert (use_folder(home.paths) / busy.name).stat().st_mtime > time.time() - 3600


async def test_a_container_past_its_age_goes_when_its_last_command_ends(engine, home, nursery, monkeypatch):
    # With an idle limit it would be a week overdue, which is taken for a wrong clock.
    tools = await SandboxBench(home, nursery, engine.config(prune={"idleHours": 0})).begin()
    job = await tools.start("cat")
    tools.feature.finished(tools.run)
    monkeypatch.setattr("supervisor.features.sandbox.pool.time", SimpleNamespace(time=lambda: time.time() + 8 * 86_400))
    await tools.feature.run()
    await tools.ok("process", action="write", sessionId=job, data="alive\n", eof=True)
    assert await tools.ok("process", action="poll", sessionId=job, timeout=30_000) == "alive\n\n[exit code 0]"
    await until(lambda: not engine.ids())


@pytest.mark.parametrize("access", ["none", "ro", "rw"])
async def test_an_added_mount_is_read_only_and_shows_new_files(engine, home, nursery, tmp_path, access):
    (skills := tmp_path / "skills").mkdir()
    tools = SandboxBench(home, nursery, engine.config(workspaceAccess=access))
    tools.feature.mount_sources.append(lambda *_: [Mount(str(skills), "/workspace/.more/skills", writable=True)])
    await tools.begin()
    container = engine.only().id
    (skills / "new").write_text("added later")
    assert await tools.ok("read", path=".more/skills/new") == "added later"
    assert await tools.ok("exec", command="cat .more/skills/new") == "added later"
    assert "Read-only" in await tools.error("exec", command="touch .more/skills/x")
    assert engine.ids() == [container]


async def test_file_tools_do_not_lose_a_race_with_a_command(tools, tmp_path):
    (tmp_path / "outside").mkdir()
    (tmp_path / "outside/file").write_text("outside")
    await tools.ok("exec", command=f"mkdir real; echo inside >real/file; ln -s {tmp_path}/outside link")
    swap = 'for $n ("real", "link") { rename $n, "racing"; rename "racing", $n }'
    job = await tools.start(f"perl -e 'until (-e \"stop\") {{ {swap} }}'")
    seen = []
    with trio.fail_after(120):
        while len(seen) < 30:
            if not (result := await tools.call("read", path="racing/file")).is_error:
                seen.append(result.content[0].text)
    await tools.ok("process", action="kill", sessionId=job)
    assert set(seen) == {"inside\n"}


async def test_many_first_commands_share_one_new_container(tools, engine):
    engine.only().remove(force=True)
    async with trio.open_nursery() as nursery:
        for _ in range(4):
            nursery.start_soon(lambda: tools.ok("exec", command="echo >>/tmp/count"))
    assert await tools.ok("exec", command="wc -l </tmp/count") == "4"
    assert len(engine.ids()) == 1


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a folder away")
async def test_commands_run_as_the_owner_of_the_workspace(engine, home, nursery):
    tools = SandboxBench(home, nursery, engine.config(workspaceAccess="rw"))
    os.chown(home.workspace, 1234, 2345)
    await tools.begin()
    assert await tools.ok("exec", command="echo one >made; id -u") == "1234"
    await tools.ok("edit", path="made", oldText="one", newText="two")
    assert await tools.ok("exec", command="echo three >>made; cat made") == "two\nthree"
    assert ((status := (home.workspace / "made").stat()).st_uid, status.st_gid) == (1234, 2345)
