"""Subagents, and messages between sessions. Nothing is loaded until a session tool is used, or work was left."""

from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from agentproc.protocol.link import Handlers
from agentproc.protocol.sandbox import FollowCommand
from supervisor.gateway.feature import Feature

if TYPE_CHECKING:
    from agentproc.protocol.turns import RunTurn
    from supervisor.features.subagents.background import Commands
    from supervisor.features.subagents.manager import SubagentManager
    from supervisor.gateway.turns.run import Run


class Subagents(Feature):
    _is_open = False
    _commands: "Commands | None" = None

    @cached_property
    def board(self) -> "SubagentManager":
        from supervisor.features.subagents.manager import SubagentManager

        self._is_open = True
        return SubagentManager(self.gateway, self._file)

    async def run(self) -> None:
        if self._file.exists():
            await self.board.resume()

    def serve_agent(self, agent_id: str, handlers: Handlers) -> None:
        async def follow(request: FollowCommand) -> None:
            from supervisor.features.subagents.background import Commands

            self._commands = self._commands or Commands(self.gateway, self.board)
            self._commands.follow(self.gateway.turns.find_run(agent_id, request.run_id), request.launch_id)

        handlers.add(FollowCommand, follow)

    async def prepare(self, run: "Run", turn: "RunTurn") -> None:
        if self._is_open:
            self.board.reports.remind(run, turn)

    def finished(self, run: "Run") -> None:
        if self._is_open:
            self.board.reports.heard(run)
        if self._commands:
            self._commands.run_ended()

    def shown(self, session_key: str) -> None:
        """A screen has the session's latest answers, so no later caller needs to be told them."""
        if self._is_open:
            self.board.reports.shown(session_key)

    async def stop(self, agent_id: str, session_key: str) -> int:
        """End all that a session has set going. Returns how many jobs that was."""
        if not self._is_open:
            return 0
        from supervisor.features.subagents.jobs import SessionRef

        session = SessionRef(agent_id, session_key)
        if self._commands:
            self._commands.stop_following(session)
        return await self.board.stop(session)

    @property
    def _file(self) -> Path:
        return self.gateway.settings.paths.own / "subagents.json"


FEATURE = Subagents
