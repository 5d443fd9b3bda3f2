"""What an agent's old process may still do, and be beside, once the config has changed."""

import os
from collections.abc import Callable, Iterable
from functools import cache

import msgspec

from agentproc.protocol.confinement import SYSTEM_FOLDERS, ConfinementPlan, ancestors
from supervisor.config.settings import AgentSettings

_HIDDEN, _READ, _WRITE, _UNCONFINED = range(4)


def is_fit_for(old: AgentSettings, new: AgentSettings, unstarted: Iterable[AgentSettings] = ()) -> bool:
    """Whether the old process reaches nothing that the new settings deny, and all that a turn under them needs.

    The folders of `unstarted` agents do not count, since none of those starts while the old process can see them.
    """
    unused = {folder for agent in unstarted for folder in _own_folders(agent)}
    was, now = old.spec.commands, new.spec.commands
    if was and now and not (_covers(was.owners, now.owners, unused) and _covers(was.others, now.others, unused)):
        return False
    if was and now and not set(now.owners_only) <= {*was.owners_only, *unused}:
        return False
    return _covers(old.spec.confinement, new.spec.confinement, unused) and _bounds(old) == _bounds(new)


def _covers(was: ConfinementPlan | None, now: ConfinementPlan | None, unused: set[str]) -> bool:
    """Whether the two differ only in that the old one hides more, or in `unused` folders."""
    if was and now and set(now.hidden) <= {*was.hidden, *unused}:
        now = msgspec.structs.replace(now, hidden=was.hidden)
    return was == now


def _own_folders(agent: AgentSettings) -> tuple[str, ...]:
    spec = agent.spec
    auth_profiles = os.path.join(os.path.dirname(spec.sessions.directory), "agent")
    writable = spec.confinement.writable if spec.confinement else ()
    return spec.workspace.path, spec.sessions.directory, auth_profiles, *writable


def _bounds(agent: AgentSettings) -> object:
    workspace, tools = agent.spec.workspace, agent.spec.tools
    return agent.blocked, workspace.path, workspace.inject, tools.workspace_only, tools.patch_workspace_only


class VisibilityCheck:
    """Who can reach whose folders. It reads each link once, so make one for each reload."""

    def __init__(self) -> None:
        self._real: Callable[[str], str] = cache(os.path.realpath)
        self._rules = cache(self._rules_of)

    def exposes(self, old: AgentSettings, successor: AgentSettings | None, newcomer: AgentSettings) -> bool:
        """Whether the old process can do more in one of the newcomer's folders than its successor will."""
        folders = set(map(self._real, _own_folders(newcomer)))
        was = self._rules(old.spec.confinement)
        now = self._rules(successor.spec.confinement) if successor else {"/": _HIDDEN}
        inside = (path for path, access in was.items() if access and not folders.isdisjoint(ancestors(path)))
        return any(_access(was, path) > _access(now, path) for path in (*folders, *inside))

    def _rules_of(self, plan: ConfinementPlan | None) -> dict[str, int]:
        if plan is None:
            return {"/": _UNCONFINED}
        hidden = filter(None, (plan.state, *plan.hidden))
        kinds = ((_READ, (*SYSTEM_FOLDERS, *plan.shown, *plan.readable)), (_WRITE, plan.writable), (_HIDDEN, hidden))
        return {"/": _HIDDEN} | {self._real(path): access for access, paths in kinds for path in paths}


def _access(rules: dict[str, int], real_path: str) -> int:
    return next(rules[path] for path in (real_path, *ancestors(real_path)) if path in rules)
