"""An agent's notes hold what it was told in private, so no group's run reads them."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from agentproc.protocol.frames import CallFailed
from supervisor.config.ids import normalize_agent_id
from supervisor.config.routing.keys import group_of
from supervisor.config.settings import AgentSettings, Settings
from supervisor.gateway.turns.run import Run

# The folders of a workspace that a group's run needs.
_SHARED = ("groups", "media", "skills")


def is_for_group(run: Run) -> bool:
    """Whether what the run says can reach a group, now or from its session's history."""
    options = run.options
    return run.origin.is_group or options.for_group or options.audience == "group" or bool(group_of(run.session_key))


def require_private(run: Run) -> None:
    if not run.turn or run.turn.private_paths:
        raise CallFailed("Memory is private, and this is a group's conversation. Use what was said here.", "denied")


def private_paths(settings: Settings, agent: AgentSettings) -> tuple[str, ...]:
    """The notes, and the index and the transcripts, which quote them."""
    from supervisor.features.memory.searching import notebook_of

    notebook = notebook_of(settings, agent)
    workspace = notebook.workspace
    extra = (path for each in notebook.extra_paths for path in _sparing_the_shared(each, workspace))
    copies = filter(None, (notebook.index_folder, agent.spec.sessions.directory))
    return f"{workspace}/MEMORY.md", f"{workspace}/memory", *extra, *copies


def _sparing_the_shared(extra_path: str, workspace: str) -> Iterator[str]:
    """The path itself or, if the workspace lies in it, all in there that can be or hold a note of the owner's."""
    top, own = Path(os.path.realpath(extra_path)), Path(os.path.realpath(workspace))
    if not own.is_relative_to(top):
        yield extra_path
        return
    spared = {own, *own.parents, *(own / name for name in _SHARED)}
    for folder in (each for each in reversed((own, *own.parents)) if each.is_relative_to(top)):
        if folder != top and not _is_searched(folder.name):
            return
        with suppress(OSError), os.scandir(folder) as entries:
            for entry in entries:
                can_be_notes = not entry.is_symlink() and (entry.is_dir() or entry.name.lower().endswith(".md"))
                if can_be_notes and _is_searched(entry.name) and Path(entry.path) not in spared:
                    yield entry.path


def _is_searched(name: str) -> bool:
    return not name.startswith(".") and name == name.encode(errors="replace").decode()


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
