"""What `clawherd status` reports."""

import os
from typing import TYPE_CHECKING, Any

import psutil
import trio

from agentproc.protocol.version import VERSION
from supervisor.processes.worker import State

if TYPE_CHECKING:
    from supervisor.gateway.gateway import Gateway


async def gather_status(gateway: "Gateway") -> dict[str, Any]:
    rejection = gateway.reloader.rejection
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
        "agents": [_agent_status(gateway, name) for name in gateway.settings.agents],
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


def _agent_status(gateway: "Gateway", name: str) -> dict[str, Any]:
    host, agent = gateway.agents[name], gateway.settings.agents[name]
    running, queued = gateway.turns.load(name)
    return host.worker.status(name) | {
        "model": agent.models[0].ref if agent.models else None,
        "workspace": agent.spec.workspace.path,
        "confinement": (host.program.enforcer or "off") if host.worker.state is State.RUNNING else None,
        "running": running,
        "queued": queued,
    }
