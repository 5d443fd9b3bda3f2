"""Offering to open the private addresses that agents have been using."""

import sys

from supervisor.base.output import print_table
from supervisor.config.editing.editor import KeyPath, edit_config
from supervisor.config.ids import normalize_agent_id
from supervisor.config.network.rules import agent_network
from supervisor.config.settings import Settings
from supervisor.features.network.in_use import AddressInUse


def offer_addresses(settings: Settings, found: list[AddressInUse], *, may_ask: bool) -> None:
    """List them, and at a terminal ask about each."""
    print("\nAgents reach nothing on this host or your network until it is opened. These seem to be in use:")
    print_table(("agent", "address", "seen in"), [(each.agent_id, each.address, each.seen_in) for each in found])
    if not (may_ask and sys.stdin.isatty() and sys.stdout.isatty()):
        print("Choose with `clawherd network suggest`, or answer when an agent asks for one.")
        return
    chosen = [each for each in found if agrees(f"Open {each.address} to {each.agent_id}? [y/N] ")]
    open_addresses(settings, chosen)
    print(f"Opened {len(chosen)} of {len(found)}.")


def open_addresses(settings: Settings, chosen: list[AddressInUse]) -> None:
    """Add each to its agent's `network.allow`. A new list starts with the default one, which it replaces."""
    written = {normalize_agent_id(name): name for name in settings.config.clawherd.agents}
    changes: dict[KeyPath, list[str]] = {}
    for each in chosen:
        path = ("clawherd", "agents", written.get(each.agent_id, each.agent_id), "network", "allow")
        allowed = agent_network(settings, settings.agent(each.agent_id)).allow or ()
        changes.setdefault(path, list(allowed)).append(each.address)
    if changes:
        edit_config(settings.paths, changes)


def agrees(question: str) -> bool:
    print(question, end="", flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")
