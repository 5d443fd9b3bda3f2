"""List this conversation's subagents."""

from supervisor.commands._base import CommandCall
from supervisor.subagents.feature import Subagents

_SHOWN = 20


async def run(call: CommandCall) -> str:
    from supervisor.subagents.jobs import Session
    from supervisor.subagents.wording import title_of

    jobs = call.gateway.feature(Subagents).board.jobs.descendants(Session(call.agent.id, call.session_key))
    lines = [f"- {job.status}: {title_of(job)}" for job in jobs]
    return "\n".join(lines[-_SHOWN:]) or "No subagents."
