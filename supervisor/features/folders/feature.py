"""Joins the gateway: an agent that is refused a folder has its owner asked."""

from functools import cached_property
from typing import TYPE_CHECKING

from agentproc.protocol.confinement import AskForFolder
from agentproc.protocol.link import Handlers
from agentproc.protocol.turns import RunTurn
from supervisor.channels.feature import Channels
from supervisor.features.approvals.feature import Approvals
from supervisor.features.folders.requests import ApplyFolderGrants
from supervisor.gateway.feature import Feature, GatewayContext
from supervisor.gateway.turns.run import Run

if TYPE_CHECKING:
    from supervisor.features.folders.opening import FolderOpener

_TOLD = "closed-folders"


class Folders(Feature):
    _has_asked = False

    def __init__(self, gateway: GatewayContext, approvals: Approvals, channels: Channels) -> None:
        super().__init__(gateway)
        self._approvals = approvals
        self._channels = channels

    @cached_property
    def _opener(self) -> "FolderOpener":
        from supervisor.features.folders.opening import FolderOpener

        self._has_asked = True
        return FolderOpener(self.gateway, self._approvals.grants)

    async def run(self) -> None:
        """Tell the owners, once, of closed folders that were in use: as after an upgrade, or a move."""
        household, paths = self.gateway.household, self.gateway.settings.paths
        if _TOLD not in household.record.told and any(paths.state.glob("agents/*/sessions/*.jsonl")):
            from supervisor.features.folders.notice import tell_of_closed_folders

            await tell_of_closed_folders(self.gateway, self._channels)
            household.tell_once(_TOLD)

    async def prepare(self, run: Run, turn: RunTurn) -> None:
        if self._has_asked:
            turn.instructions.extend(self._opener.opened_during(run))

    def serve_agent(self, agent_id: str, handlers: Handlers) -> None:
        async def ask(request: AskForFolder) -> str:
            return await self._opener.ask(self.gateway.turns.find_run(agent_id, request.run_id), request)

        handlers.add(AskForFolder, ask)

    def serve_control(self, handlers: Handlers) -> None:
        async def apply(_request: ApplyFolderGrants) -> None:
            self._opener.apply()

        handlers.add(ApplyFolderGrants, apply)
