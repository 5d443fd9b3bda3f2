"""What `clawherd sessions cleanup` asks of the gateway."""

from agentproc.protocol.frames import Request


class CleanSessions(Request[None, list[str]]):
    """Apply `session.maintenance`, whatever its mode. The result has the keys of the sessions that went, or would."""

    agent_id: str
    dry_run: bool
