"""Seeding and attestation."""

import errno
import hashlib
import json
import os
import shutil

import pytest

from agentproc.protocol.frames import CallFailed
from agentproc.protocol.workspace import SeedWorkspace, WorkspaceSpec
from agentproc.workspace.files import SEEDED
from agentproc.workspace.prepare import prepare_workspace
from agentproc.workspace.watch import WorkspaceWatch
from supervisor.gateway.offline import call_offline

STATE = "openclaw-workspace-state.json"


@pytest.fixture
def root(tmp_path):
    return tmp_path / "workspace"


@pytest.fixture
def marker(root):
    return root.parent / "workspace-attestations" / f"{hashlib.sha256(bytes(root)).hexdigest()}.attested"


def spec_of(root, **options):
    return WorkspaceSpec(str(root), str(root.parent), agent_id="kitchen", **options)


def prepare(root, **options):
    return prepare_workspace(spec_of(root, **options))


def fill(root, files):
    root.mkdir(exist_ok=True)
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)


def contents(root):
    return {path: path.read_bytes() for path in root.rglob("*") if path.is_file()}


def assert_refused(root, **options):
    before = contents(root), root.exists()
    with pytest.raises(CallFailed, match=r"vanished.*Restore it.*clawherd reset --agent kitchen") as refusal:
        prepare(root, **options)
    assert refusal.value.kind == "refused"
    assert (contents(root), root.exists()) == before


def test_a_new_workspace_is_seeded_and_attested(root, marker):
    assert set(prepare(root)) == {*SEEDED, "BOOTSTRAP.md"}
    first, _time, *generated = marker.read_text().splitlines()
    assert first == "openclaw-workspace-attestation:v1"
    assert generated == [f"generated:{n}:{hashlib.sha256((root / n).read_bytes()).hexdigest()}" for n in sorted(SEEDED)]
    assert list(json.loads((root / STATE).read_text())) == ["version", "bootstrapSeededAt"]
    assert prepare(root) == []


@pytest.mark.parametrize("name", [*SEEDED, "MEMORY.md", "memory/2026-01-01.md"])
def test_the_ritual_is_only_for_a_workspace_with_nothing_in_it(root, name):
    fill(root, {name: "mine"})
    assert "BOOTSTRAP.md" not in prepare(root) + prepare(root)
    assert (root / name).read_text() == "mine"


def test_after_the_ritual_only_setup_brings_back_optional_files(root):
    prepare(root)
    (root / "BOOTSTRAP.md").unlink()
    assert prepare(root) == []
    for name in ("SOUL.md", "TOOLS.md"):
        (root / name).unlink()
    assert prepare(root) == ["TOOLS.md"]
    assert call_offline(SeedWorkspace(spec_of(root))) == ["SOUL.md"]


def test_optional_files_can_be_skipped(root):
    written = prepare(root, never_seed=("SOUL.md", "AGENTS.md"))
    assert ("SOUL.md" in written, "AGENTS.md" in written) == (False, True)


@pytest.mark.parametrize("state", [{"bootstrapSeededAt": "2026-01-01"}, {"setupCompletedAt": "2026-01-01"}])
def test_a_lived_in_workspace_with_a_leftover_ritual_is_not_touched(root, state):
    fill(root, dict.fromkeys([*SEEDED, "BOOTSTRAP.md", "memory/a.md"], "mine\r\n") | {STATE: json.dumps(state)})
    before = contents(root)
    prepare(root)
    assert contents(root) == before


@pytest.mark.parametrize("left", [None, [], [".git/HEAD"], ["notes.txt"], ["AGENTS.md"], ["AGENTS.md", STATE]])
def test_a_wiped_workspace_is_refused_however_old_the_marker(root, marker, left):
    prepare(root)
    files = {name: (root / name).read_text() if (root / name).exists() else "x" for name in left or []}
    shutil.rmtree(root)
    if left is not None:
        fill(root, files)
    os.utime(marker, (0, 0))
    assert_refused(root)


@pytest.mark.parametrize("name", ["memory/a.md", "AGENTS.md", "skills/home/lights/SKILL.md"])
def test_something_of_the_owners_is_enough(root, name):
    prepare(root)
    shutil.rmtree(root)
    fill(root, {name: "mine"})
    assert "BOOTSTRAP.md" not in prepare(root)


def test_openclaws_templates_are_known_by_its_marker_and_stay_known(root, marker):
    fill(root, {"AGENTS.md": "their template", "SOUL.md": "mine"})
    digest = hashlib.sha256(b"their template").hexdigest()
    fill(marker.parent, {marker.name: f"openclaw-workspace-attestation:v1\n2026\ngenerated:AGENTS.md:{digest}\n"})
    prepare(root)
    shutil.rmtree(root)
    fill(root, {"AGENTS.md": "their template"})
    assert_refused(root)


def test_the_older_marker_counts_and_a_void_one_does_not(root):
    older = root.with_suffix(".attested")
    older.write_text("openclaw-workspace-attestation:v1\n")
    assert_refused(root)
    for void in ("something else\n", "openclaw-workspace-attestation:v1\n" + "x" * 2048):
        older.write_text(void)
        assert prepare(root, skip_bootstrap=True) == []


def test_skip_bootstrap_attests_content_that_arrives_while_the_agent_runs(root, marker):
    prepare(root, skip_bootstrap=True)
    assert (list(root.iterdir()), marker.exists()) == ([], False)
    watch = WorkspaceWatch(spec_of(root, skip_bootstrap=True))
    watch.look()
    fill(root, {"notes.txt": "x"})
    watch.look()
    (root / "notes.txt").unlink()
    with pytest.raises(CallFailed, match="vanished"):
        watch.look()
    assert_refused(root, skip_bootstrap=True)


def test_skip_bootstrap_can_be_turned_off_later(root):
    fill(root, {"notes.txt": "x"})
    prepare(root, skip_bootstrap=True)
    assert "AGENTS.md" in prepare(root)


def test_no_link_or_pipe_in_the_workspace_is_followed(root, tmp_path):
    fill(tmp_path / "outside", {"kept": "kept"})
    root.mkdir()
    (root / "AGENTS.md").symlink_to(tmp_path / "outside" / "made")
    (root / STATE).symlink_to(tmp_path / "outside" / "kept")
    os.mkfifo(root / "SOUL.md")
    prepare(root)
    assert contents(tmp_path / "outside") == {tmp_path / "outside" / "kept": b"kept"}


def test_a_file_in_the_workspaces_place_is_explained(root):
    root.write_text("x")
    with pytest.raises(CallFailed, match="is not a folder"):
        call_offline(SeedWorkspace(spec_of(root)))


def disk_is_full(_descriptor):
    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


def test_a_full_disk_leaves_no_half_seeded_file_and_the_start_is_tried_again(root, monkeypatch):
    with monkeypatch.context() as full:
        full.setattr(os, "fsync", disk_is_full)
        with pytest.raises(CallFailed, match="No space left") as failure:
            prepare(root)
    assert failure.value.kind == "error"
    assert set(prepare(root)) == {"BOOTSTRAP.md", *SEEDED}


def test_a_full_disk_does_not_stop_an_attested_workspace(root, marker, monkeypatch):
    prepare(root)
    before = marker.read_bytes()
    monkeypatch.setattr(os, "fsync", disk_is_full)
    assert prepare(root) == []
    assert marker.read_bytes() == before
