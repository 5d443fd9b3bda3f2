"""Whom a container serves: one space, unless the config shares it on purpose."""

from agentproc.protocol.spaces import Space
from supervisor.base.envelope import OPERATOR, Origin, TurnOptions
from supervisor.config.people.access import resolve_access
from supervisor.config.people.household import Household
from supervisor.config.policy.sandbox import SandboxSettings, SpaceFolders, is_scope_set, resolve_sandbox
from supervisor.config.settings import AgentSettings


def space_folders(household: Household, agent: AgentSettings, space: Space) -> SpaceFolders:
    """A container that several use gets no folder that only some of them may have."""
    if is_scope_set(household.settings.config, agent.config):
        return SpaceFolders()
    is_in_workspace = space.root == agent.spec.workspace.path
    if is_in_workspace and space.is_writable:
        return SpaceFolders() if household.is_dedicated(agent.id) else SpaceFolders(shared=space.shared)
    root = None if is_in_workspace else space.root
    return SpaceFolders(space.holder, root, space.is_writable, space.shared, space.writable, space.readable)


def sandbox_of_session(
    household: Household, agent: AgentSettings, session_key: str, origin: Origin = OPERATOR
) -> SandboxSettings:
    """What a run in the session would get."""
    space = resolve_access(household, agent, session_key, origin, TurnOptions()).space
    return resolve_sandbox(household.settings, agent, session_key, space_folders(household, agent, space))
