"""Offering to open the folders that agents have been using."""

import sys

from supervisor.base.output import print_table
from supervisor.cli.addresses import agrees
from supervisor.config.editing.editor import KeyPath, edit_config
from supervisor.config.ids import normalize_agent_id
from supervisor.config.settings import Settings
from supervisor.features.folders.in_use import FolderInUse


def offer_folders(settings: Settings, found: list[FolderInUse], *, may_ask: bool) -> None:
    """List them, and at a terminal ask about each."""
    print("\nAgents see none of your folders until they are opened. These seem to be in use:")
    print_table(("agent", "folder", "seen in"), [(each.agent_id, each.path, each.seen_in) for each in found])
    if not (may_ask and sys.stdin.isatty() and sys.stdout.isatty()):
        print(
            "Choose with `clawherd folders suggest` at a terminal, or add --yes. Otherwise each is asked for in chat."
        )
        return
    chosen = [each for each in found if agrees(f"Let {each.agent_id} read {each.path}? [y/N] ")]
    open_folders(settings, chosen)
    print(f"Opened {len(chosen)} of {len(found)}.")


def open_folders(settings: Settings, chosen: list[FolderInUse]) -> None:
    """Add each to its agent's `readable`. A new list starts with the default one, which it replaces."""
    written = {normalize_agent_id(name): name for name in settings.config.clawherd.agents}
    changes: dict[KeyPath, list[str]] = {}
    for each in chosen:
        path = ("clawherd", "agents", written.get(each.agent_id, each.agent_id), "readable")
        changes.setdefault(path, list(settings.agent(each.agent_id).own.readable or ())).append(each.path)
    if changes:
        edit_config(settings.paths, changes)
