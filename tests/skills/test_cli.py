import os
import subprocess

from tests.skills.making import write_skill


def states(home, *options):
    rows = home.json("skills", "list", *options)["skills"]
    return {row["name"]: (row["state"], "; ".join(row["reasons"])) for row in rows}


def test_the_six_roots_and_their_order(home):
    home.write_config({"skills": {"load": {"extraDirs": ["~/extra"]}}})
    roots = [home.workspace / "skills", home.workspace / ".agents/skills", home.path / ".agents/skills"]
    for root in (*roots, home.state / "skills", home.path / "extra"):
        write_skill(root / "group/any-folder", name="new-skill")
    skill = home.json("skills", "info", "new-skill")
    copies = [(copy["source"], copy["state"]) for copy in (skill, *skill["others"])]
    losers = ("project", "personal", "managed", "bundled", "extra")
    assert copies == [("workspace", "ready"), *((source, "shadowed") for source in losers)]
    assert "new-skill" in home.cli("skills", "info", "new-skil", status=1).stderr


def test_each_gate_says_why(home):
    entries = {"off": {"enabled": False}, "other-key": {"apiKey": "k" * 10}, "opt-in": {"enabled": True}}
    agents = [{"id": "main"}, {"id": "few", "skills": ["present"]}]
    home.write_config({"skills": {"entries": entries, "allowBundled": ["new-skill"]}, "agents": {"list": agents}})
    gates = {
        "mac": {"os": ["darwin"], "always": True},
        "absent": {"requires": {"bins": ["sh", "no-such-program"]}},
        "present": {"requires": {"anyBins": ["no-such-program", "sh"]}},
        "forced": {"always": True, "requires": {"bins": ["no-such-program"]}},
        "keyless": {"requires": {"env": ["A_KEY"]}, "primaryEnv": "A_KEY"},
        "keyed": {"requires": {"env": ["A_KEY"]}, "primaryEnv": "A_KEY", "skillKey": "other-key"},
        "slack": {"requires": {"config": ["channels.slack"]}},
        "opt-in": {"requires": {"config": ["skills.entries.opt-in.enabled"]}},
        "off": {},
    }
    for name, gate in gates.items():
        write_skill(home.state / "skills" / name, **gate)
    found = states(home)
    ready = {name for name, (state, _) in found.items() if state == "ready"}
    assert ready == {"present", "forced", "keyed", "opt-in", "new-skill"}
    assert found["mac"] == ("missing", "it is for darwin")
    assert found["absent"] == ("missing", "the program no-such-program is not on PATH")
    assert found["keyless"] == ("missing", "it needs A_KEY, from skills.entries.keyless.apiKey")
    assert found["off"] == ("disabled", "skills.entries.off.enabled is false")
    assert found["shared-lists"] == ("disabled", "it is not in skills.allowBundled")
    assert list(states(home, "--agent", "few", "--eligible")) == ["present"]
    assert "slack (missing): the config's channels.slack is not set" in home.cli("skills", "check").stdout


def test_odd_files_in_a_workspace_are_reported_and_skipped(home):
    home.write_config({"skills": {"load": {"allowSymlinkTargets": ["~/trusted"]}}})
    root = home.workspace / "skills"
    for name in ("pipe", "huge", "pointer", "loop"):
        (root / name).mkdir(parents=True)
    os.mkfifo(root / "pipe/SKILL.md")
    (root / "huge/SKILL.md").touch()
    os.truncate(root / "huge/SKILL.md", 1 << 34)
    private = write_skill(home.path / "private/diary", "Private words.")
    (root / "pointer/SKILL.md").symlink_to(private)
    (root / "outside").symlink_to(private.parent)
    (root / "loop/again").symlink_to(root)
    (root / "linked").symlink_to(write_skill(home.path / "trusted/linked").parent)
    write_skill(root / "climber", name="../up")
    write_skill(root / "good")
    found = states(home)
    malformed = {name for name, (state, _) in found.items() if state == "malformed"}
    assert malformed == {"pipe", "huge", "pointer", "outside", "../up"}
    assert found["good"] == found["linked"] == ("ready", "")
    assert "Private" not in home.cli("skills", "-v").stdout


def test_install_from_a_folder(home):
    home.write_config({})
    source = write_skill(home.path / "download", name="tea").parent
    (source / "brew.sh").touch(0o755)
    (source / "key").symlink_to(home.config)
    home.cli("skills", "install", "./download")
    installed = home.workspace / "skills/tea"
    assert sorted(os.listdir(installed)) == ["SKILL.md", "brew.sh"] and os.access(installed / "brew.sh", os.X_OK)
    write_skill(source, "Newer.", name="tea")
    assert "--force" in home.cli("skills", "install", source, status=1).stderr
    home.cli("skills", "install", source, "--force")
    assert "Newer." in (installed / "SKILL.md").read_text() and os.listdir(installed.parent) == ["tea"]
    assert "no SKILL.md" in home.cli("skills", "install", home.path, status=1).stderr
    assert "cannot name" in home.cli("skills", "install", source, "--as", "../x", status=1).stderr
    home.write_config({"security": {"installPolicy": {"enabled": True}}})
    assert "installPolicy" in home.cli("skills", "install", source, "--global", status=1).stderr


def test_install_follows_no_link_in_the_workspace(home):
    home.write_config({})
    home.workspace.mkdir()
    (target := home.path / "elsewhere").mkdir()
    (home.workspace / "skills").symlink_to(target)
    home.cli("skills", "install", write_skill(home.path / "tea").parent, status=1)
    assert not os.listdir(target)


def test_install_from_git(home):
    home.write_config({})
    repository = write_skill(home.path / "repo", "First.", name="tea").parent
    script = "git init -q; git add .; $C; git tag v1; sed -i s/First/Second/ SKILL.md; $C"
    commit = "git -c user.name=test -c user.email=test@example.org commit -qam change"
    subprocess.run(["sh", "-ec", script], cwd=repository, env=home.env | {"C": commit}, check=True)
    for ref, text in (("@v1", "First."), ("", "Second.")):
        home.cli("skills", "install", f"file://{repository}{ref}", "--global", "--force")
        assert text in (home.state / "skills/tea/SKILL.md").read_text()
    assert os.listdir(home.state / "skills/tea") == ["SKILL.md"]
    assert "git failed" in home.cli("skills", "install", f"file://{repository}@v9", status=1).stderr
