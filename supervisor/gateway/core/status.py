"""What `clawherd status` reports."""

import os
from typing import TYPE_CHECKING, Any

import psutil
import trio

from agentproc.protocol.version import VERSION
from supervisor.config.settings import AgentSettings
from supervisor.gateway.agents.host import AgentHost
from supervisor.gateway.processes.worker import WorkerState

if TYPE_CHECKING:
    from supervisor.gateway.core.gateway import Gateway


async def gather_status(gateway: "Gateway") -> dict[str, Any]:
    rejection = gateway.reloader.rejection
    agents = [(gateway.agents[name], agent) for name, agent in gateway.settings.agents.items()]
    status: dict[str, Any] = {
        "gateway": {
            "state": gateway.phase or "starting",
            "pid": os.getpid(),
            "version": VERSION,
            "url": gateway.endpoint.url,
            "uptimeSeconds": round(trio.current_time() - gateway.started),
            "memoryBytes": psutil.Process().memory_full_info().pss,
            "config": str(gateway.settings.paths.config),
            "configError": rejection,
        },
        "agents": [await _agent_status(gateway, host, agent) for host, agent in agents],
        "channels": [],
        "helpers": [],
        "warnings": [f"the config on disk is invalid, so the last accepted one is running: {rejection}"]
        if rejection
        else [],
    }
    for feature in gateway.features:
        for key, value in (await feature.status()).items():
            status[key] = status.get(key, []) + value if isinstance(value, list) else value
    return status


async def _agent_status(gateway: "Gateway", host: AgentHost, agent: AgentSettings) -> dict[str, Any]:
    await trio.lowlevel.checkpoint()  # Reading a process's memory takes a millisecond, and there may be hundreds.
    running, queued = gateway.turns.load(agent.id)
    return host.worker.status(agent.id) | {
        "model": agent.models[0].ref if agent.models else None,
        "workspace": agent.spec.workspace.path,
        "confinement": (host.program.enforcer or "off") if host.worker.state is WorkerState.RUNNING else None,
        "running": running,
        "queued": queued,
    }
