"""What every part of a running gateway shares."""

from dataclasses import dataclass
from typing import Literal

from supervisor.base.tasks import Tasks
from supervisor.config.settings import Settings
from supervisor.gateway.agents.registry import Agents
from supervisor.gateway.preferences import Preferences
from supervisor.gateway.processes.table import ProcessTable

Phase = Literal["ready", "reloading", "stopping"]


@dataclass(eq=False)
class GatewayState:
    """The config in force, the processes, and the way to start a task. It knows nothing of turns or features."""

    settings: Settings  # replaced whole by a reload, so read it afresh
    tasks: Tasks
    processes: ProcessTable
    agents: Agents
    preferences: Preferences
    phase: Phase | None = None  # None while starting
