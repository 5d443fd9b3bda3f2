"""The folders that an agent's skills, notes and recent tool calls mention, and that are closed to it."""

import os
import re

import msgspec

from agentproc.protocol.confinement import ancestors
from supervisor.config.settings import Settings
from supervisor.features.approvals.mentions import mentions
from supervisor.features.folders.targets import folder_to_open

_MAX_PATHS = 500
_MAX_FOUND = 30
_START = r"(?:~|\$HOME|\$\{HOME\})?/"
# In quotes it may have spaces. A bare one is no part of a URL or of a longer word.
_PATH = re.compile(rf"""["'`]({_START}[^"'`\n]{{1,300}})["'`]|(?<![\w.:/~}}-])({_START}[^\s"'`<>|;&*(),:]{{1,300}})""")
_HOME = re.compile(r"^(?:~|\$HOME|\$\{HOME\})")


class FolderInUse(msgspec.Struct, frozen=True, rename="camel"):
    agent_id: str
    path: str
    seen_in: str


def folders_in_use(settings: Settings) -> list[FolderInUse]:
    """Blocks. Only what exists counts, and of two folders of which one holds the other, the outer."""
    found = []
    for agent in (agent for agent in settings.agents.values() if agent.spec.confinement):
        seen: dict[str, str] = {}
        for place, text in mentions(settings, agent):
            for quoted, bare in _PATH.findall(text):
                seen.setdefault(_HOME.sub(lambda _: str(settings.paths.home), quoted or bare.rstrip(".")), place)
        closed: dict[str, str] = {}
        for path in [path for path in seen if os.path.exists(path)][:_MAX_PATHS]:
            # A file of settings in the home, such as `.bashrc`, is mentioned far more often than it is needed.
            if (folder := folder_to_open(agent.spec, path, writing=False)) and os.path.isdir(folder):
                closed.setdefault(folder, seen[path])
        outer = [folder for folder in closed if closed.keys().isdisjoint(ancestors(folder))]
        found += [FolderInUse(agent.id, folder, closed[folder]) for folder in outer[:_MAX_FOUND]]
    return found
