"""Starting a worker, checking that it lives, and hearing its log."""

import msgspec

from agentproc.protocol.confinement import ConfinementPlan
from agentproc.protocol.frames import Request
from agentproc.protocol.sessions import SessionsSpec
from agentproc.protocol.tools import ToolsSpec
from agentproc.protocol.workspace import WorkspaceSpec

# A handshake that fails with this kind is not retried: only the owner can mend its cause.
REFUSED = "refused"


class AgentSpec(msgspec.Struct, frozen=True):
    """All that is fixed for the life of an agent's process. A reload that changes it replaces the process."""

    id: str
    workspace: WorkspaceSpec
    sessions: SessionsSpec
    tools: ToolsSpec
    timezone: str | None = None
    confinement: ConfinementPlan | None = None


class Ping(Request[None, None]):
    """The heartbeat."""


class Log(Request[None, None]):
    level: int
    topic: str
    message: str
