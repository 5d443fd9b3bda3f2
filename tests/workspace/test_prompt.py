"""The system prompt, and the line ahead of each message."""

import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agentproc.prompt.project import ProjectLimits, project_context
from agentproc.prompt.system import SystemPrompt
from agentproc.protocol.models import ModelSpec
from agentproc.protocol.spaces import Space
from agentproc.protocol.tools import Mount, SandboxView
from agentproc.protocol.turns import ModelChoice, RunTurn, UserInput
from agentproc.shared.preface import preface
from agentproc.workspace.files import ALL_FILES
from agentproc.workspace.prepare import prepare_workspace
from agentproc.workspace.watch import BootstrapFile, Snapshot
from tests.sessions.helpers import agent_spec

MODEL = ModelSpec("acme", "swift-1")


@pytest.fixture
def root(tmp_path):
    prepare_workspace(agent_spec(tmp_path).workspace)
    return tmp_path / "workspace"


@pytest.fixture
def prompt(root):
    return SystemPrompt(agent_spec(root.parent))


def build(prompt, model=MODEL, tools=("read", "write"), **turn):
    choice = ModelChoice(model, tools)
    return prompt.build(RunTurn("run", "agent:main:main", [], [choice], **turn), choice)


def mark_files(root):
    for name in ALL_FILES:
        (root / name).write_text(f"<{name}>")


def shown(text):
    return re.findall(r"<(\w+)\.md>", text)


def test_each_audience_gets_its_files_in_order(root, prompt):
    mark_files(root)
    everything = ["AGENTS", "SOUL", "TOOLS", "IDENTITY", "USER", "HEARTBEAT", "BOOTSTRAP", "MEMORY"]
    assert shown(build(prompt)) == everything
    assert shown(build(prompt, audience="group")) == everything[:-1]
    assert shown(build(prompt, audience="cron")) == everything[:5]
    assert shown(build(prompt, audience="subagent")) == ["AGENTS", "TOOLS"]
    assert build(prompt, instructions=["One.", "Two."]).endswith("One.\n\nTwo.")


def test_it_changes_only_with_the_files(root, prompt):
    first = build(prompt)
    (root / "unrelated.txt").write_text("x")
    assert build(prompt) == build(SystemPrompt(agent_spec(root.parent))) == first
    (root / "SOUL.md").write_text("Speak in rhyme.")
    assert "Speak in rhyme." in build(prompt)


def test_blank_missing_huge_and_linked_files(root, prompt):
    (root.parent / "outside.md").write_text("<outside.md>")
    (root / "inside.md").write_text("<inside.md>")
    (root / "SOUL.md").write_bytes(b"\xef\xbb\xbf \r\n")
    (root / "TOOLS.md").write_bytes(b"x" * (2**21 + 1))
    for name in ("USER.md", "IDENTITY.md", "AGENTS.md"):
        (root / name).unlink()
    (root / "IDENTITY.md").symlink_to("../outside.md")
    (root / "AGENTS.md").symlink_to("inside.md")
    text = build(prompt)
    assert shown(text) == ["inside"]
    assert "## SOUL.md" not in text
    assert re.findall(r"^\[(\w+)\.md is missing.*\]$", text, re.MULTILINE) == ["TOOLS", "IDENTITY", "USER"]


def test_a_file_saved_on_windows_reads_the_same(root, prompt):
    (root / "USER.md").write_text("Zoë\n李\n")
    clean = build(prompt)
    (root / "USER.md").write_text("Zoë\n李\n", encoding="utf-8-sig", newline="\r\n")
    assert build(prompt) == clean
    (root / "USER.md").write_text("Zoë\n李\n", encoding="utf-16")
    assert "[USER.md is missing from this prompt: it is in UTF-16; save it as UTF-8]" in build(prompt)


def test_the_ritual_lasts_as_long_as_its_file(root, prompt):
    assert "first-run ritual" in build(prompt)
    assert "Do not start it here" in build(prompt, audience="group")
    (root / "memory").mkdir()
    assert "do not start BOOTSTRAP.md again" in build(prompt)
    (root / "BOOTSTRAP.md").unlink()
    assert "BOOTSTRAP" not in build(prompt)


def test_a_ritual_that_is_on_record_as_done_does_not_run_again(root, prompt):
    (root / "openclaw-workspace-state.json").write_text(json.dumps({"setupCompletedAt": "2026-01-01"}))
    assert "BOOTSTRAP" not in build(prompt)
    assert [file.problem for file in prompt.report() if file.problem] == ["left out: set-up is complete, so delete it"]


def test_a_long_file_keeps_both_ends_and_a_rule_in_the_middle(root, prompt):
    (root / "MEMORY.md").write_text("Ä" * 15_000 + "Ω" * 15_000)
    (root / "AGENTS.md").write_text("filler\n" * 3000 + "Never unlock the door.\n" + "filler\n" * 3000)
    text = build(prompt)
    assert f"Read {root}/MEMORY.md for the rest" in text
    assert text.count("Ä") == pytest.approx(3 * text.count("Ω"), abs=4)
    assert "Never unlock the door." in text
    assert str(prompt.report()[-1]).startswith("MEMORY.md: 30000 characters, 20000 in the prompt")


@given(st.lists(st.integers(0, 900), min_size=8, max_size=8), st.integers(1, 600), st.integers(1, 2000))
def test_no_limit_is_ever_passed_and_no_cut_is_silent(sizes, per_file, total):
    files = {name: BootstrapFile(("- must\n" * size)[:size]) for name, size in zip(ALL_FILES, sizes, strict=True)}
    context = project_context(
        Snapshot(files, False, False), dict.fromkeys(ALL_FILES, "/w"), ProjectLimits(per_file, total)
    )
    assert sum(file.injected_chars for file in context.report) <= total
    for file, section in zip(context.report, context.sections, strict=True):
        assert file.injected_chars <= per_file
        assert section.endswith(f"\n\n{files[file.name].text}") != (f"Read /w/{file.name}" in section)


def test_a_small_model_gets_a_line_and_only_what_the_owner_wrote(root, prompt):
    small = ModelSpec("local", "tiny", context_window=8192, small=True)
    assert build(prompt, small, tools=()) == "You are a helpful assistant. Answer the last message briefly."
    (root / "USER.md").write_text("Ada")
    (root / "MEMORY.md").write_text("x" * 19_000)
    text = build(prompt, small)
    assert "Ada" in text
    assert len(text) < 4500


def test_a_small_model_is_told_of_the_shared_folder_where_that_is_in_use(root, prompt, tmp_path):
    small, shared = ModelSpec("local", "tiny", small=True), tmp_path / "lists"
    owners = Space("owner", str(root), shared=str(shared))
    members = Space("bob", str(tmp_path / "files"), str(tmp_path / "home"), shared=str(shared))
    assert [str(shared) in build(prompt, small, space=each) for each in (owners, members)] == [False, True]
    (shared / "shopping").mkdir(parents=True)
    assert str(shared) in build(prompt, small, space=owners)


def test_a_sandbox_without_the_workspace_gets_copies_but_no_memory(root, prompt, tmp_path):
    mark_files(root)
    (root / "SOUL.md").write_text("x" * 30_000)
    for name, copied in (("own", True), ("shared", False)):
        folder = tmp_path / name
        folder.mkdir()
        text = build(prompt, sandbox=SandboxView("/workspace", str(folder), (Mount(str(folder), "/workspace", True),)))
        assert str(tmp_path) not in text
        assert ("Read /workspace/SOUL.md" in text, (folder / "USER.md").exists()) == (copied, copied)
        assert "MEMORY" not in shown(text)
        assert not (folder / "MEMORY.md").exists()


def test_a_space_has_the_workspaces_instructions_and_its_own_notes(root, prompt, tmp_path):
    mark_files(root)
    own, box, shared = (tmp_path / name for name in ("files", "box", "lists"))
    space = Space("bob", str(own), str(tmp_path / "home"), shared=str(shared))
    instructions = ["AGENTS", "SOUL", "TOOLS", "IDENTITY"]
    assert shown(text := build(prompt, space=space)) == instructions and "missing" not in text
    own.mkdir()
    for name in ALL_FILES:
        (own / name).write_text(f"<own_{name}>")
    for audience in ("private", "group"):
        assert shown(build(prompt, space=space, audience=audience)) == [*instructions, "own_USER", "own_MEMORY"]
    assert shown(build(prompt, space=space, audience="cron")) == [*instructions, "own_USER"]
    assert shown(build(prompt, space=space, audience="subagent")) == ["AGENTS", "TOOLS"]

    mounts = Mount(str(own), "/workspace", True), Mount(str(shared), "/shared", True)
    text = build(prompt, space=space, sandbox=SandboxView("/workspace", str(own), mounts))
    assert "own_MEMORY" in shown(text) and "shared folder is /shared:" in text
    assert (own / "SOUL.md").read_text() == "<own_SOUL.md>"
    box.mkdir()
    common = SandboxView("/workspace", str(box), (Mount(str(box), "/workspace", True),))
    text = build(prompt, space=space, sandbox=common)
    assert "shared folder" not in text and {path.stem for path in box.iterdir()} == {*instructions}


def test_the_preface_gives_the_owners_time(local_zone):
    local_zone("Europe/Berlin")
    given_input = UserInput("id", "hi", 1_798_874_622_000, sender="Noor")
    assert preface(given_input) == '[Sat 2027-01-02 08:23 CET, from "Noor"]'


@given(st.text(st.sampled_from('"\\[]\n\r\u2028\u202e a,') | st.characters(), min_size=1))
def test_no_name_can_forge_a_preface(name):
    line = preface(UserInput("id", "hi", 0, sender=name))
    quoted = re.fullmatch(r"\[\w+ [-\d]+ [:\d]+ [-+\w]+, from ([^\[\]]*)\]", line)[1]
    assert json.loads(quoted).isprintable()
