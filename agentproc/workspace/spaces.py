"""The folders of a run's space."""

import logging
import os

from agentproc.protocol.lifecycle import AgentSpec
from agentproc.protocol.spaces import Space

log = logging.getLogger(__name__)


def space_or_workspace(spec: AgentSpec, space: Space | None) -> Space:
    """A request that names no space is an owner's."""
    return space or Space("owner", spec.workspace.path)


def make_folders(spec: AgentSpec, space: Space) -> None:
    """Never the workspace, whose absence must be noticed. A run can go on without them, as on a full disk."""
    for folder in (space.root, space.home, space.tmp, space.shared):
        if folder and folder != spec.workspace.path and not os.path.isdir(folder):
            try:
                os.makedirs(os.path.dirname(folder), 0o700, exist_ok=True)
                os.makedirs(folder, 0o700, exist_ok=True)
            except OSError as error:
                log.warning("cannot make %s: %s", folder, error.strerror)
