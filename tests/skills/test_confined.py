import pytest

from tests.skills.making import listed, write_skill


@pytest.mark.parametrize("enforcer", ["namespaces", "landlock"])
def test_every_root_can_be_read_and_no_shared_one_written(gateway, home, enforcer):
    shared = {"personal": home.path / ".agents/skills", "managed": home.state / "skills", "extra": home.path / "more"}
    write_skill(shared["extra"] / "extra")
    config = {"skills": {"load": {"extraDirs": ["~/more"]}}, "clawherd": {"confinement": {"enforcer": enforcer}}}
    gateway.start(config).ask("hello")
    assert gateway.agent()["confinement"] == enforcer
    # Two of the roots are made only now, as by a first `skills install --global`.
    for name, root in shared.items():
        write_skill(root / name)
    files = {name: file for name, (_, file) in listed(gateway).items()}
    for name in (*shared, "server-health"):
        assert f"name: {name}" in gateway.use_tool("read", {"path": files[name]})
        assert f"name: {name}" in gateway.use_tool("exec", {"command": f"cat {files[name]}"})
    gateway.use_tool("exec", {"command": "; ".join(f"echo changed > {files[name]}" for name in shared)})
    assert not any("changed" in (root / name / "SKILL.md").read_text() for name, root in shared.items())
