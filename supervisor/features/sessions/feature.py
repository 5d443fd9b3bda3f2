"""What the gateway shows of workspaces and sessions, and the models that compaction may call."""

from contextlib import suppress
from functools import partial
from typing import Any

import trio

from agentproc.protocol.frames import CallFailed
from agentproc.protocol.link import Handlers
from agentproc.protocol.sessions import DescribeSession, TidySessions
from agentproc.protocol.turns import MaintenanceTask, RunTurn
from agentproc.protocol.workspace import ContextFile, DescribeWorkspace
from supervisor.config.features.sessions import housekeeping_models, retention_settings
from supervisor.config.settings import AgentSettings
from supervisor.gateway.feature import Feature
from supervisor.gateway.processes.worker import WorkerState
from supervisor.gateway.turns.commands import CommandCall, SlashCommand
from supervisor.gateway.turns.run import Run

_TIMEOUT_SECONDS = 2  # A hung agent must not hang the status that would show it.


class Sessions(Feature):
    def commands(self) -> list[SlashCommand]:
        return [
            SlashCommand(
                "compact",
                "Summarise this conversation to make room. Text after the command says what to keep.",
                partial(_queue_maintenance, "compact"),
            ),
            SlashCommand(
                "context",
                "Show what fills the model's window, and what was cut.",
                partial(_queue_maintenance, "context"),
            ),
        ]

    def serve_control(self, handlers: Handlers) -> None:
        from supervisor.features.sessions.requests import CleanSessions

        async def clean(request: CleanSessions) -> list[str]:
            settings = self.gateway.settings
            tidy = TidySessions(retention_settings(settings.config.session.maintenance), request.dry_run)
            return await self.gateway.agents[settings.agent(request.agent_id).id].call(tidy)

        handlers.add(CleanSessions, clean)

    async def prepare(self, run: Run, turn: RunTurn) -> None:
        for model in housekeeping_models(run.agent.spec.sessions):
            run.models.setdefault(model.ref, model)

    async def session_facts(self, agent: AgentSettings, session_key: str) -> dict[str, str]:
        info = None
        if self._is_running(agent.id):
            with trio.move_on_after(_TIMEOUT_SECONDS), suppress(CallFailed):
                info = await self.gateway.agents[agent.id].call(DescribeSession(session_key))
        if not info or not info.total_tokens:
            return {}
        window = f" of {info.context_tokens:,}" if info.context_tokens else ""
        return {"Context": f"{info.total_tokens:,}{window} tokens", "Compactions": str(info.compaction_count)}

    async def status(self) -> dict[str, Any]:
        files: dict[str, list[ContextFile]] = {name: [] for name in self.gateway.settings.agents}

        async def ask(agent_id: str) -> None:
            with suppress(CallFailed):
                files[agent_id] = await self.gateway.agents[agent_id].call(DescribeWorkspace())

        with trio.move_on_after(_TIMEOUT_SECONDS):
            async with trio.open_nursery() as nursery:
                for agent_id in filter(self._is_running, files):
                    nursery.start_soon(ask, agent_id)
        warnings = [f"agent {name}: {file}" for name, own in files.items() for file in own if file.problem]
        return {"bootstrapFiles": files, "warnings": warnings}

    def _is_running(self, agent_id: str) -> bool:
        return self.gateway.agents[agent_id].worker.state is WorkerState.RUNNING


async def _queue_maintenance(task: MaintenanceTask, call: CommandCall) -> None:
    """These commands need all that a turn has (its model, tools and prompt), and so travel as one."""
    call.forward(call.argument, "followup", maintenance=task)
