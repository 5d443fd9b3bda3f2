"""A confined agent has a `HOME` of its own, but its owner's notes and skills say `~/.openclaw/workspace`."""

import os
from contextlib import suppress
from pathlib import Path

from agentproc.protocol.confinement import ConfinementPlan


def link_home(plan: ConfinementPlan) -> None:
    """Make `~/...` lead to the paths that the agent is given. Call it once confined: the agent can write there."""
    home = Path(plan.home)
    for name in sorted(plan.home_links):
        link, target = home / name, Path(plan.homes[0], name)
        # Behind an earlier link lies the real folder, which must be left as it is.
        if not os.path.exists(target) or any((home / above).is_symlink() for above in Path(name).parents[:-1]):
            continue
        with suppress(OSError):  # What the agent has put there itself stays.
            if link.is_symlink():
                link.unlink()
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(target)
