"""A turn's file tools keep the folders that it began with, so a reload that takes some away must stop them."""

from supervisor.config.policy.sandbox import resolve_sandbox
from supervisor.config.settings import Settings


def narrowed_by(old: Settings, new: Settings, agent_id: str, session_key: str) -> str | None:
    """The setting under which the session's file tools no longer reach all that they did."""
    before, after = old.agents[agent_id], new.agents[agent_id]
    if after.spec.tools.workspace_only and not before.spec.tools.workspace_only:
        return "tools.fs.workspaceOnly"
    was, now = resolve_sandbox(old, before, session_key), resolve_sandbox(new, after, session_key)
    kept = {*was.mounts, *(was.docker.binds or ())} <= {*now.mounts, *(now.docker.binds or ())}
    return "this session's sandbox" if now.sandboxed and not (was.sandboxed and kept) else None
