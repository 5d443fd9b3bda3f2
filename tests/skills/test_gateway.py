import shutil

import pytest

from supervisor.config.loading.loader import settings_from
from supervisor.features.skills import discovery
from supervisor.features.skills import front_matter_cache as manifests
from supervisor.features.skills.agent_skills import AgentSkillsCache
from tests.sandbox.conftest import docker_host, engine  # noqa: F401
from tests.skills.making import listed, write_skill

SECRET = "marker-secret-0123456789"
SHOW = {"command": 'echo "[$TEA_KEY] ${#TEA_KEY}"'}
HAS, LACKS = f"[[secret]] {len(SECRET)}", "[] 0"


def test_a_change_shows_in_the_next_turn_and_nothing_else_changes_the_prompt(gateway, home, model):
    home.env["PATH"] += f":{home.path}"
    gateway.start()
    bundled = listed(gateway)
    assert listed(gateway) == bundled and model.requests[0].system == model.requests[1].system
    tea = write_skill(home.workspace / ".agents/skills/drinks/tea", "Brews.")
    write_skill(home.path / ".agents/skills/coffee", requires={"bins": ["grinder"]})
    assert listed(gateway) == bundled | {"tea": ("Brews.", str(tea))}
    write_skill(tea.parent, "Steeps.")
    (home.path / "grinder").touch(0o755)
    now = listed(gateway)
    assert now["tea"][0] == "Steeps." and "coffee" in now
    tea.write_text("no front matter")
    assert set(listed(gateway)) == {*bundled, "coffee"}
    assert any(str(tea.parent) in warning for warning in gateway.status()["warnings"])
    shutil.rmtree(home.path / ".agents")
    assert listed(gateway) == bundled
    gateway.reload({"agents": {"defaults": {"skills": []}}})
    assert not listed(gateway) and "# Skills" not in model.requests[-1].system


@pytest.mark.trio
async def test_unchanged_skills_are_not_read_again_nor_parsed_after_a_restart(home, monkeypatch):
    for number in range(500):
        write_skill(home.state / f"skills/skill-{number}", "Words and more words. " * 10)
    home.paths.own.mkdir()
    settings = settings_from({}, home.paths)
    kits, agent = AgentSkillsCache(settings), settings.agent()
    kit = await kits.get(settings, agent, sandboxed=False)
    assert len(kit.skills) > 500 and len(kit.prompt) <= 18_000 and "more are not listed" in kit.prompt
    monkeypatch.setattr(manifests, "ParseSkills", None)
    assert (await AgentSkillsCache(settings).get(settings, agent, sandboxed=False)).prompt == kit.prompt
    monkeypatch.setattr(discovery, "entries", None)
    (home.state / "skills/skill-1/notes.txt").write_text("the skill's own data")
    assert await kits.get(settings, agent, sandboxed=False) is kit


@pytest.mark.shared_gateway
def test_skills_as_slash_commands(gateway, home, model):
    file = write_skill(home.state / "skills/make-tea", extra="disable-model-invocation: true\n")
    write_skill(home.state / "skills/quiet", extra="user-invocable: false\n")
    gateway.start()
    assert "make-tea" not in listed(gateway)
    for text in ("/make-tea green", "/make_tea green", "/skill make-tea green"):
        gateway.say(text)
        assert str(file) in model.requests[-1].last_text and "green" in model.requests[-1].last_text
    gateway.say("/quiet now")
    assert "SKILL.md" not in model.requests[-1].last_text
    assert "no skill 'quiet'" in gateway.say("/skill quiet").text
    assert "- make-tea: " in gateway.say("/skill").text


@pytest.mark.shared_gateway
@pytest.mark.parametrize("workspace_only", [False, True])
def test_shared_skills_can_be_read_and_not_changed(gateway, home, workspace_only):
    files = [write_skill(home.state / "skills/managed"), write_skill(home.state / "hidden-otherwise/extra")]
    (home.state / "skills/linked").symlink_to(write_skill(home.path / "repo/linked").parent)
    load = {"extraDirs": [str(home.state / "hidden-otherwise")]}
    gateway.start({"skills": {"load": load}, "tools": {"fs": {"workspaceOnly": workspace_only}}})
    skills = listed(gateway)
    assert {"managed", "extra", "linked", "new-skill"} <= set(skills)
    for name, (_, file) in skills.items():
        assert f"name: {name}" in gateway.use_tool("read", {"path": file})
    for file in files:
        gateway.use_tool("write", {"path": str(file), "content": "changed"})
        assert "changed" not in file.read_text()


@pytest.mark.shared_gateway
def test_a_secret_goes_only_to_agents_that_have_the_skill(gateway, home):
    write_skill(home.state / "skills/tea", primaryEnv="TEA_KEY")
    agents = [{"id": "main"}, {"id": "kid", "skills": ["homework"]}]
    gateway.start({"agents": {"list": agents}, "skills": {"entries": {"tea": {"apiKey": SECRET}}}})
    assert gateway.use_tool("exec", SHOW) == HAS
    write_skill(home.state / "workspace-kid/skills/tea", primaryEnv="TEA_KEY")
    write_skill(home.state / "workspace-kid/skills/homework", primaryEnv="TEA_KEY", skillKey="tea")
    assert gateway.use_tool("exec", SHOW, agent="kid") == LACKS


@pytest.mark.shared_gateway
def test_a_workspace_skill_keeps_its_secret_from_a_later_namesake(gateway, home):
    write_skill(home.workspace / "skills/tea", primaryEnv="TEA_KEY")
    agents = [{"id": "main"}, {"id": "kid"}]
    gateway.start({"agents": {"list": agents}, "skills": {"entries": {"tea": {"env": {"TEA_KEY": SECRET}}}}})
    assert gateway.use_tool("exec", SHOW) == HAS
    write_skill(home.state / "workspace-kid/skills/tea", primaryEnv="TEA_KEY")
    gateway.stop()
    gateway.start()
    assert (gateway.use_tool("exec", SHOW), gateway.use_tool("exec", SHOW, agent="kid")) == (HAS, LACKS)
    assert "is withheld" in home.cli("skills", "check", "--agent", "kid").stdout


@pytest.mark.parametrize("root", ["skills", "workspace/skills"])
def test_only_the_owners_skills_draw_on_the_environment_and_never_on_the_gateways_keys(gateway, home, model, root):
    home.env |= {"TEA_KEY": SECRET, "ACME_KEY": model.key}
    write_skill(home.state / root / "tea", requires={"env": ["TEA_KEY"]})
    write_skill(home.state / root / "nosy", requires={"env": ["ACME_KEY"]}, always=True)
    gateway.start()
    assert gateway.use_tool("exec", SHOW) == (HAS if root == "skills" else LACKS)
    assert gateway.use_tool("exec", {"command": "echo ${#ACME_KEY}"}) == "0"


@pytest.mark.docker
@pytest.mark.parametrize("access", ["none", "ro", "rw"])
def test_every_listed_path_opens_in_a_sandbox_which_sees_new_skills(engine, gateway, home, access):  # noqa: F811
    def check(expected):
        skills = listed(gateway)
        assert set(skills) == {"new-skill", *expected}
        for name, (_, file) in skills.items():
            assert f"name: {name}" in gateway.use_tool("read", {"path": file})
            assert f"name: {name}" in shell(f"cat {file}")

    def shell(command):
        return gateway.use_tool("exec", {"command": command, "yieldMs": 100_000})

    write_skill(home.workspace / "skills/own")
    (home.state / "skills").mkdir()
    (home.state / "skills/tea").symlink_to(write_skill(home.path / "repo/tea", primaryEnv="TEA_KEY").parent)
    config = {"skills": {"allowBundled": ["new-skill"], "entries": {"tea": {"apiKey": SECRET}}}}
    gateway.start(engine.config(workspaceAccess=access) | config | {"tools": {"fs": {"workspaceOnly": access == "ro"}}})
    check({"own", "tea"})
    container = engine.only().id
    write_skill(home.path / ".agents/skills/later")
    shutil.rmtree(home.workspace / "skills")
    (script := home.path / "repo/tea/brew.sh").write_text("echo brewed")
    script.chmod(0o755)
    check({"tea", "later"})
    assert shell(f"ls /.skills/main; /.skills/main/tea/brew.sh; {SHOW['command']}").split("\n") == [
        *("later", "new-skill", "tea", "brewed", LACKS)
    ]
    assert "Read-only" in shell("touch /.skills/main/tea/x")
    assert engine.only().id == container


@pytest.mark.docker
def test_agents_with_different_skills_share_a_container(engine, gateway, home):  # noqa: F811
    write_skill(home.workspace / "skills/one")
    write_skill(home.state / "workspace-kid/skills/two")
    config = engine.config(scope="shared")
    config["agents"]["list"] = [{"id": "main"}, {"id": "kid"}]
    gateway.start(config)
    for agent, name in (("main", "one"), ("kid", "two")):
        command = {"command": f"cat {listed(gateway, agent=agent)[name][1]}", "yieldMs": 100_000}
        assert f"body of {name}" in gateway.use_tool("exec", command, agent=agent)
