"""An agent's notes hold what it was told in private, so no group's run reads them."""

import os
from typing import TYPE_CHECKING

from agentproc.protocol.frames import CallFailed
from supervisor.config.ids import normalize_agent_id
from supervisor.config.settings import Settings
from supervisor.routing.keys import group_of

if TYPE_CHECKING:
    from supervisor.turns.run import Run


def is_for_group(run: "Run") -> bool:
    """Whether what the run says can reach a group, now or from its session's history."""
    options = run.options
    return run.origin.is_group or options.for_group or options.audience == "group" or bool(group_of(run.session_key))


def require_private(run: "Run") -> None:
    if not run.turn or run.turn.private_paths:
        raise CallFailed("Memory is private, and this is a group's conversation. Use what was said here.", "denied")


def group_agents(settings: Settings) -> set[str]:
    """Those whose workspace no direct chat reaches, so that their notes are the groups' own."""
    in_groups, in_private = set[str](), {settings.default_agent}
    for binding in settings.config.bindings:
        peer = binding.match.peer
        is_group = peer.kind in ("group", "channel") if peer else binding.match.guild_id
        (in_groups if is_group else in_private).add(normalize_agent_id(binding.agent_id))
    folders = {agent.id: os.path.realpath(agent.spec.workspace.path) for agent in settings.agents.values()}
    private = {folder for name, folder in folders.items() if name in in_private or name not in in_groups}
    return {name for name, folder in folders.items() if folder not in private}
