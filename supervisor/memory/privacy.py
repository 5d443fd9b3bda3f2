"""An agent's notes hold what it was told in private, so no group's run reads them."""

from typing import TYPE_CHECKING

from agentproc.protocol.frames import CallFailed
from supervisor.routing.keys import group_of

if TYPE_CHECKING:
    from supervisor.turns.run import Run


def is_for_group(run: "Run") -> bool:
    """Whether what the run says can reach a group, now or from its session's history."""
    return run.origin.is_group or run.options.audience == "group" or bool(group_of(run.session_key))


def require_private(run: "Run") -> None:
    if is_for_group(run):
        raise CallFailed("Memory is private, and this is a group's conversation. Use what was said here.", "denied")
