import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agentproc.shared.layout import resolve
from supervisor.config.confinement.plan import AgentFolders, HostFacts, plan_confinement, plan_helper
from supervisor.config.paths import Paths

PATHS = Paths.find({"HOME": "/nowhere/user"})
STATE = str(PATHS.state)


def plans(*agents, **host_facts):
    return plan_confinement(PATHS, agents, HostFacts(**host_facts)).agents


def usual(name):
    root = f"{STATE}/sandboxes"
    return AgentFolders(name, f"{STATE}/workspace-{name}", sandbox_root=root, sandbox_folders=[f"{root}/{name}"])


def test_agents_added_in_the_state_directory_change_no_other_plan():
    assert plans(usual("main"))["main"] == plans(usual("main"), *(usual(f"a{n}") for n in range(255)))["main"]


def test_what_lies_outside_the_state_directory_is_named():
    family = AgentFolders("family", "/nowhere/family", agent_dir="/nowhere/keys", sandbox_root="/nowhere/boxes")
    environ = {"DOCKER_HOST": "unix:///nowhere/docker.sock", "CREDENTIALS_DIRECTORY": "/nowhere/credentials"}
    plan = plans(usual("main"), family, files=[f"{STATE}/.env", "/nowhere/part.json5"], environ=environ)["main"]
    names = ("boxes", "credentials", "docker.sock", "family", "keys", "part.json5")
    assert plan.hidden == tuple(f"/nowhere/{name}" for name in names)
    assert {sys.prefix, f"{STATE}/skills", "/nowhere/user/.agents/skills"} <= set(plan.readable)


def test_a_program_that_the_gateway_runs_is_taken_from_the_agent_that_could_change_it():
    script = f"{STATE}/workspace-main/bin/secrets.sh"
    both = plans(usual("main"), usual("family"), programs=["/bin/sh", script])
    assert (both["main"].hidden, both["family"].hidden) == ((script,), ())


def test_two_agents_may_share_a_workspace():
    plan = plans(AgentFolders("a", "/nowhere/both"), AgentFolders("b", "/nowhere/both"))["a"]
    assert "/nowhere/both" in plan.writable
    assert plan.hidden == ()


def test_the_owner_may_open_an_agents_workspace_by_name_but_never_the_config():
    main = AgentFolders("main", "/nowhere/main", readable=["/nowhere/family", str(PATHS.config)])
    assert plans(main, AgentFolders("family", "/nowhere/family"))["main"].hidden == (str(PATHS.config),)


folders = st.builds(
    lambda top, names: "/".join([top, *names]),
    st.sampled_from(["/nowhere", "/nowhere/user", STATE, f"{STATE}/agents"]),
    st.lists(st.sampled_from(["a0", "a1", "work"]), max_size=2),
)


@given(st.lists(folders, min_size=2, max_size=4, unique=True))
def test_wherever_the_workspaces_are_the_nearest_rule_hides_what_is_not_ones_own(workspaces):
    agents = [AgentFolders(f"a{number}", workspace) for number, workspace in enumerate(workspaces)]
    for name, plan in plans(*agents).items():
        rules = dict.fromkeys((*plan.writable, *plan.readable), "open") | dict.fromkeys((STATE, *plan.hidden), "hidden")
        others = [path for a in agents if a.id != name for path in (Path(a.workspace), PATHS.sessions(a.id))]
        keys = [PATHS.sessions(agent.id).with_name("agent") for agent in agents]
        for secret in (*others, *keys, PATHS.config, PATHS.control_socket):
            assert next(rules[str(path)] for path in (secret, *secret.parents) if str(path) in rules) == "hidden"


def test_resolving_names_every_link_on_the_way(tmp_path):
    (tmp_path / "real/deep").mkdir(parents=True)
    (tmp_path / "first").symlink_to("second/..")
    (tmp_path / "second").symlink_to(tmp_path / "real/deep")
    (tmp_path / "loop").symlink_to("loop")
    real, links = resolve(f"{tmp_path}/first/./missing")
    assert (real, set(links)) == (f"{tmp_path}/real/missing", {f"{tmp_path}/first", f"{tmp_path}/second"})
    with pytest.raises(OSError, match="symbolic links"):
        resolve(f"{tmp_path}/loop")


def test_a_helpers_script_comes_with_its_project_and_never_with_the_home(tmp_path):
    for name in ("server/dist/index.js", "server/package.json", "loose.py", "models/weights"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    base = plan_confinement(Paths.find({"HOME": str(tmp_path)}), [], HostFacts()).helper
    named = [f"{tmp_path}/{name}" for name in ("server/dist/index.js", "loose.py", "models/weights")]
    plan = plan_helper(base, "server", readable=named)
    assert set(plan.shown) - {*base.shown, *named} == {f"{tmp_path}/server"}
