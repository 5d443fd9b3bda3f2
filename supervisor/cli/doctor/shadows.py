"""Findings about files that an agent wrote under its own `~`, and meant for a folder of the owner's."""

import shlex
from collections.abc import Iterator
from pathlib import Path

from agentproc.protocol.confinement import ConfinementPlan
from agentproc.shared.home_links import SET_ASIDE, holds_files, is_behind_link, owners_folders
from supervisor.cli.doctor.finding import Finding


def shadows(plan: ConfinementPlan) -> Iterator[Finding]:
    """`--fix` merges none: an agent chose what is in them, and the owner's folder may be closed to it."""
    for shadow, name in _find(plan):
        theirs = Path(plan.homes[0], name)
        source, destination = shlex.quote(f"{shadow}/."), shlex.quote(f"{theirs}/")
        remedy = f"look through it, merge it with `cp -Ri {source} {destination}`, and delete it"
        if not any(map(theirs.is_relative_to, plan.writable)):
            remedy += f'; then add "~/{name}" to clawherd.agents.{plan.agent_id}.writable'
        yield Finding("warning", f"agent {plan.agent_id} wrote to {shadow} in place of {theirs}", remedy)


def _find(plan: ConfinementPlan) -> Iterator[tuple[Path, str]]:
    home = Path(plan.home)
    places = [(name, name) for name in sorted({*owners_folders(plan), *plan.home_links})]
    for folder in sorted(home.glob(f"{SET_ASIDE}/*")):
        places += ((f"{SET_ASIDE}/{folder.name}/{name}", name) for name in plan.home_links)
    found: list[Path] = []
    for place, name in places:
        shadow = home / place
        if not (is_behind_link(home, place) or any(map(shadow.is_relative_to, found))) and holds_files(shadow):
            found.append(shadow)
            yield shadow, name
