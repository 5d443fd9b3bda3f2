"""Whether a group hears a run."""

from supervisor.config.routing.keys import group_of
from supervisor.gateway.turns.run import Run


def is_for_group(run: Run) -> bool:
    """Whether what the run says can reach a group, now or from its session's history."""
    options = run.options
    return run.origin.is_group or options.for_group or options.audience == "group" or bool(group_of(run.session_key))
