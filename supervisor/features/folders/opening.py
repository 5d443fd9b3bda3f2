"""Asking an owner for a folder, and applying a yes.

A confined process cannot be given more, so the agent is replaced. The turns that it was running go on in the new one.
"""

from collections import Counter
from weakref import WeakKeyDictionary

import trio

from agentproc.protocol.confinement import AskForFolder
from agentproc.protocol.frames import CallFailed
from agentproc.shared.threads import run_in_thread
from supervisor.config.grants import GRANT_VERBS, Grant, GrantKind, read_grants
from supervisor.config.loading.confining import with_confinement
from supervisor.features.approvals.grants import Grants
from supervisor.features.approvals.requests import ANSWER_MINUTES
from supervisor.features.folders.targets import folder_to_open
from supervisor.gateway.state import GatewayState
from supervisor.gateway.turns.run import Run

# How long the agent's other turns get to finish before they are interrupted.
_PATIENCE_SECONDS = 30
_POLL_SECONDS = 0.1


class FolderOpener:
    def __init__(self, gateway: GatewayState, grants: Grants) -> None:
        self._gateway = gateway
        self._grants = grants
        self._once: set[Grant] = set()
        self._opened: WeakKeyDictionary[Run, list[str]] = WeakKeyDictionary()
        self._waiting: Counter[str] = Counter()  # turns that wait for a new process, by agent

    async def ask(self, run: Run, request: AskForFolder) -> str:
        """See `AskForFolder`."""
        host = self._gateway.agents[run.agent_id]
        if not run.access.space.is_owners:
            return ""
        spec, writing = host.program.agent.spec, request.writing
        if not (target := await run_in_thread(lambda: folder_to_open(spec, request.path, writing=writing))):
            return ""
        kind: GrantKind = "writable" if writing else "readable"
        reason = f"a yes opens it to every owner, and restarts {run.agent_id}, which ends its background commands"
        try:
            await self._grants.request(run, kind, target, reason, "")
        except CallFailed as refusal:
            return str(refusal)
        grant = Grant(kind, run.agent_id, run.access.principal.key, target)
        if grant not in {*read_grants(self._gateway.settings.paths), *self._once}:
            self._once.add(grant)
            self._gateway.tasks.start_soon(self._close_later, grant)
        self.apply()
        if host.program.agent.spec == run.agent.spec:
            return ""
        told = f"The owner has just let you {GRANT_VERBS[kind]} {target}. Repeat the call that was interrupted for it."
        self._opened.setdefault(run, []).append(told)
        await self._replace(run.agent_id)
        return ""

    def opened_during(self, run: Run) -> list[str]:
        """Instructions for a run that is resumed."""
        return self._opened.get(run, [])

    def apply(self) -> None:
        """Plan every agent's confinement again, by the config that is running and the grants as they are now."""
        self._gateway.settings = with_confinement(self._gateway.settings, self._once)
        self._gateway.agents.apply(self._gateway.settings)

    async def _replace(self, agent_id: str) -> None:
        """The old process's end cancels this."""
        host = self._gateway.agents[agent_id]
        self._waiting[agent_id] += 1
        try:
            with trio.move_on_after(_PATIENCE_SECONDS):
                while host.turn_count > self._waiting[agent_id]:
                    await trio.sleep(_POLL_SECONDS)
            host.force_restart()
            await trio.sleep(_PATIENCE_SECONDS)
        finally:
            self._waiting[agent_id] -= 1

    async def _close_later(self, grant: Grant) -> None:
        await trio.sleep(ANSWER_MINUTES * 60)
        self._once.discard(grant)
        self.apply()
