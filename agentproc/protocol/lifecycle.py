"""Starting a worker, and checking that it lives."""

import msgspec

from agentproc.protocol.confinement import CommandPlans, ConfinementPlan
from agentproc.protocol.frames import FailureKind, Request
from agentproc.protocol.sessions import SessionsSpec
from agentproc.protocol.tools import ToolsSpec
from agentproc.protocol.workspace import WorkspaceSpec

# A handshake that fails with this kind is not retried: only the owner can fix its cause.
REFUSED: FailureKind = "refused"


class AgentSpec(msgspec.Struct, frozen=True):
    """All that is fixed for the life of an agent's process. A reload that changes it replaces the process."""

    id: str
    workspace: WorkspaceSpec
    sessions: SessionsSpec
    tools: ToolsSpec
    timezone: str | None = None
    confinement: ConfinementPlan | None = None
    commands: CommandPlans | None = None


class ForkAgent(Request[None, int]):
    """The first call on an agent's socket. The answer is its pid."""

    version: str
    spec: msgspec.Raw  # an `AgentSpec`, read only once the version is known to match


class StartAgent(Request[None, str | None]):
    """The second call: prepare the workspace and confine yourself. The answer names the enforcer in force."""


class Ping(Request[None, str]):
    """The heartbeat. The answer is the worker's version."""
