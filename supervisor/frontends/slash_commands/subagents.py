"""List this conversation's subagents."""

from supervisor.features.subagents.feature import Subagents
from supervisor.frontends.slash_commands._base import CommandCall

_SHOWN = 20


async def run(call: CommandCall) -> str:
    from supervisor.features.subagents.jobs import SessionRef
    from supervisor.features.subagents.prompts import title_of

    jobs = call.gateway.feature(Subagents).board.jobs.descendants(SessionRef(call.agent.id, call.session_key))
    lines = [f"- {job.status}: {title_of(job)}" for job in jobs]
    return "\n".join(lines[-_SHOWN:]) or "No subagents."
