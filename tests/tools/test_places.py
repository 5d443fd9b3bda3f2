"""File tools stay beneath a sandbox's mounts, or the workspace, whatever the path."""

import contextlib
import os
import threading
from types import SimpleNamespace

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from agentproc.protocol.frames import CallFailed
from agentproc.protocol.spaces import Space
from agentproc.protocol.tools import Mount, SandboxView
from agentproc.tools import files
from agentproc.tools.typed_paths import run_places
from tests.sessions.helpers import agent_spec
from tests.tools.bench import Bench


def lay_out(root):
    box, agent, outside = (root / name for name in ("box", "agent", "outside"))
    for folder in (box, agent, outside, box / "sub"):
        folder.mkdir()
        (folder / "file").write_text(folder.name)
    links = {"up": "..", "out": outside, "near": "../outside/file", "guest": "/agent", "dangling": outside / "new"}
    for name, target in links.items():
        (box / name).symlink_to(target)
    mounts = [(box, "/workspace", True), (agent, "/agent", False), (agent, "/workspace/.x/skills", False)]
    return SandboxView("/workspace", str(box), tuple(Mount(str(host), *rest) for host, *rest in mounts))


@pytest.fixture
async def boxed(tools, tmp_path):
    tools.turn.sandbox = lay_out(tmp_path)
    return tools


async def test_paths_mean_what_they_mean_in_the_container(boxed):
    for path in ("/agent/file", "../agent/file", "guest/file", "up/agent/file", ".x/skills/file"):
        assert await boxed.ok("read", path=path) == "agent"
    assert await boxed.ok("read", path="~/sub/../file") == "box"
    assert await boxed.ok("read", path="/agent") == "file"


async def test_a_mounted_folder_is_also_known_by_its_name_on_the_host(tmp_path, nursery, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    view = lay_out(tmp_path)
    (tmp_path / "linked").symlink_to("box")
    tools = Bench(tmp_path / "linked", nursery)
    tools.turn.sandbox = view
    for path in (f"{tmp_path}/box/file", f"{tmp_path}/linked/file", "~/linked/file"):
        assert await tools.ok("read", path=path) == "box"
    assert "read-only" in await tools.error("write", path=f"{tmp_path}/agent/file", content="x")
    for path in (f"{tmp_path}/box/../outside/file", f"{tmp_path}/boxes/file"):
        assert "outside the sandbox's folders" in await tools.error("read", path=path)
    tools.turn.sandbox = msgspec.structs.replace(view, home="/agent")
    assert await tools.ok("read", path="~/file") == "agent"


@pytest.mark.parametrize(
    "path", ["../outside/file", "out/file", "near", "up/outside/file", "dangling", "/..", "/tmp/x"]
)
async def test_nothing_outside_is_reached(boxed, tmp_path, path):
    assert "outside the sandbox's folders" in await boxed.error("read", path=path)
    assert "outside the sandbox's folders" in await boxed.error("write", path=path, content="x")
    assert [file.read_text() for file in (tmp_path / "outside").iterdir()] == ["outside"]


@pytest.mark.parametrize("path", ["/agent/file", "guest/new/file", ".x/skills/file"])
async def test_a_read_only_mount_is_not_changed(boxed, tmp_path, path):
    assert "read-only" in await boxed.error("write", path=path, content="x")
    assert [file.read_text() for file in (tmp_path / "agent").iterdir()] == ["agent"]


async def test_a_mount_whose_source_became_a_link_is_not_followed(boxed, tmp_path):
    (tmp_path / "agent").rename(tmp_path / "moved")
    (tmp_path / "agent").symlink_to(tmp_path / "outside")
    assert "Not a directory" in await boxed.error("read", path="/agent/file")


def test_no_path_leads_out(tmp_path):
    places = run_places(agent_spec(tmp_path), lay_out(tmp_path), None)
    words = ["..", ".", "", "up", "out", "near", "guest", "sub", "file", "outside", "workspace", ".x", "skills"]

    @given(st.lists(st.sampled_from(words), max_size=6))
    def check(parts):
        with contextlib.suppress(CallFailed, OSError):
            assert files.load(places, "/".join([*parts, "file"]), 99)[0] != b"outside"

    check()


def test_swapping_a_folder_for_a_link_never_wins_the_race(tmp_path):
    places, box = run_places(agent_spec(tmp_path), lay_out(tmp_path), None), tmp_path / "box"
    done = threading.Event()

    def swap():
        while not done.is_set():
            for name in ("sub", "out"):
                os.rename(box / name, box / "racing")
                os.rename(box / "racing", box / name)

    (racer := threading.Thread(target=swap)).start()
    seen, reads = set(), 0
    try:
        while reads < 200:
            with contextlib.suppress(CallFailed, OSError):
                seen.add(files.load(places, "racing/file", 99)[0])
                reads += 1
    finally:
        done.set()
        racer.join()
    assert seen == {b"sub"}


async def test_workspace_only_holds_file_tools_on_the_host(tmp_path, nursery):
    lay_out(tmp_path)
    (tmp_path / "linked").symlink_to("box")
    tools = Bench(tmp_path / "linked", nursery, workspace_only=True)
    for path in ("file", f"{tmp_path}/linked/file", f"{tmp_path}/box/file"):
        assert await tools.ok("read", path=path) == "box"
    for path in ("../outside/file", "out/file", f"{tmp_path}/outside/file", "~/file"):
        assert "tools.fs.workspaceOnly" in await tools.error("read", path=path)
        assert "tools.fs.workspaceOnly" in await tools.error("write", path=path, content="x")


async def test_a_holder_reaches_the_folders_opened_to_them_and_their_commands_tmp(tools, workspace, tmp_path):
    root, films, books = (tmp_path / name for name in ("bob/files", "media/films", "books"))
    for folder in (root, root.with_name("tmp"), films, books, workspace):
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "file").write_text(folder.name)
    (diverted := films / "new").symlink_to(workspace)
    opened = {"writable": (str(films), str(diverted)), "readable": (str(tmp_path),)}
    tools.turn.space = Space("bob", str(root), str(root.with_name("home")), **opened)
    assert [await tools.ok("read", path=path) for path in (f"{books}/file", "/tmp/file")] == ["books", "tmp"]
    await tools.ok("write", path=f"{films}/file", content="x")
    assert "read-only" in await tools.error("write", path=f"{books}/file", content="x")
    for folder in (workspace, diverted):
        assert "is outside" in await tools.error("read", path=f"{folder}/file")


@pytest.mark.parametrize(
    ("path", "home"),
    [("Documents/new", "owner"), ("Documents/mine", "own"), (".cache/a", "own"), ("notes", "own"), (".w/a", "owner")],
)
def test_a_confined_agents_tilde_is_its_owners_home_for_the_owners_folders(tmp_path, monkeypatch, path, home):
    for folder in ("owner/Documents", "owner/.cache", "own/Documents/mine"):
        (tmp_path / folder).mkdir(parents=True)
    monkeypatch.setenv("HOME", own := str(tmp_path / "own"))
    plan = SimpleNamespace(home=own, homes=[str(tmp_path / "owner")], home_links={".w": ""})
    spec = msgspec.structs.replace(agent_spec(tmp_path), confinement=plan)
    assert run_places(spec, None, None).absolute(f"~/{path}") == str(tmp_path / home / path)
