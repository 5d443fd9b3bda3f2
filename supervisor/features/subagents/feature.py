"""Subagents, and messages between sessions. Nothing is loaded until a session tool is used, or work was left."""

from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from agentproc.protocol.link import Handlers
from agentproc.protocol.sandbox import FollowCommand
from agentproc.protocol.turns import RunTurn
from supervisor.channels.feature import Channels
from supervisor.config.people.access import Access
from supervisor.features.terminal.feature import Terminal
from supervisor.gateway.feature import Feature, GatewayContext
from supervisor.gateway.turns.commands import CommandCall, SlashCommand
from supervisor.gateway.turns.run import Run

if TYPE_CHECKING:
    from supervisor.features.subagents.background import BackgroundCommands
    from supervisor.features.subagents.manager import SubagentManager

_LISTED = 20


class Subagents(Feature):
    """Connects the job manager to turns, `/stop` and `/subagents`. Its hooks do nothing until that is loaded."""

    _is_loaded = False
    _commands: "BackgroundCommands | None" = None

    def __init__(self, gateway: GatewayContext, channels: Channels, terminal: Terminal) -> None:
        super().__init__(gateway)
        self._channels = channels
        self._terminal = terminal

    @cached_property
    def manager(self) -> "SubagentManager":
        from supervisor.features.subagents.manager import SubagentManager

        self._is_loaded = True
        return SubagentManager(self.gateway, self._channels, self._terminal, self._file)

    async def run(self) -> None:
        if self._file.exists():
            await self.manager.resume()

    def commands(self) -> list[SlashCommand]:
        return [SlashCommand("subagents", "List this conversation's subagents.", self._list)]

    def serve_agent(self, agent_id: str, handlers: Handlers) -> None:
        async def follow(request: FollowCommand) -> None:
            from supervisor.features.subagents.background import BackgroundCommands

            self._commands = self._commands or BackgroundCommands(self.gateway, self.manager)
            self._commands.follow(self.gateway.turns.find_run(agent_id, request.run_id), request.launch_id)

        handlers.add(FollowCommand, follow)

    async def prepare(self, run: Run, turn: RunTurn) -> None:
        if self._is_loaded:
            self.manager.reports.prepend_unseen_answers(run, turn)

    def finished(self, run: Run) -> None:
        if self._is_loaded:
            self.manager.reports.mark_answers_told(run)
        if self._commands:
            self._commands.run_ended()

    def answers_shown(self, session_key: str) -> None:
        if self._is_loaded:
            self.manager.reports.mark_answers_shown(session_key)

    async def stop_session(self, agent_id: str, session_key: str, by: Access) -> int:
        if not self._is_loaded:
            return 0
        from supervisor.features.subagents.jobs import SessionRef

        session = SessionRef(agent_id, session_key)
        if self._commands:
            self._commands.stop_following(session, by)
        return await self.manager.stop(session, by)

    async def _list(self, call: CommandCall) -> str:
        from supervisor.features.subagents.jobs import SessionRef
        from supervisor.features.subagents.prompts import title_of

        jobs = self.manager.jobs.descendants(SessionRef(call.agent.id, call.session_key), call.access.principal.key)
        lines = [f"- {job.status}: {title_of(job)}" for job in jobs]
        return "\n".join(lines[-_LISTED:]) or "No subagents."

    @property
    def _file(self) -> Path:
        return self.gateway.settings.paths.own / "subagents.json"
