"""`sessions_send`: one session asks another."""

from typing import Any

import msgspec

from agentproc.protocol.sessions import ListSessions
from supervisor.base.envelope import Origin, TurnOptions
from supervisor.base.errors import UserError
from supervisor.config.routing.keys import is_main_key, subagent_depth
from supervisor.features.subagents.arguments import SessionsSend
from supervisor.features.subagents.jobs import Chain, Participant, SessionRef, SubagentJob
from supervisor.features.subagents.manager import SubagentManager, chain_of, new_job_id, party_of, principal_on
from supervisor.features.subagents.prompts import message_text
from supervisor.features.subagents.visibility import Visibility
from supervisor.gateway.turns.tools import ToolUse

MAX_WAIT_SECONDS = 600
_DEFAULT_TURNS = 5
_MOST_TURNS = 20


async def sessions_send(manager: SubagentManager, use: ToolUse, args: SessionsSend) -> dict[str, Any]:
    visibility = Visibility(manager.jobs, use.run)
    target = await _target(use, visibility, args)
    worker, text = _worker(use, visibility, target), message_text(visibility.own, args.message)
    job = SubagentJob(new_job_id(), "message", _next_hop(use), party_of(use.run), worker, text)
    reply = await manager.submit(job, min(args.timeout_seconds, MAX_WAIT_SECONDS))
    answer = {"runId": job.id, "sessionKey": target.key}
    if reply is None:
        return answer | {"status": "accepted", "note": "No reply yet. It will come as a message; do not send again."}
    return answer | {"status": job.status, "reply" if job.status == "ok" else "error": reply}


async def _target(use: ToolUse, visibility: Visibility, args: SessionsSend) -> SessionRef:
    if not (args.session_key or args.label or args.agent_id):
        raise UserError("Give sessionKey, label or agentId.")
    if args.label and not args.session_key:
        found = (await visibility.listing(ListSessions(limit=None, containing=args.label))).items()
        named = [each for each, info in found if visibility.label(each, info) == args.label]
        named = [each for each in named if args.agent_id.lower() in ("", each.agent_id)]
        if len(named) != 1:
            raise UserError(f"{len(named)} sessions within reach have that label; see sessions_list.")
        (target,) = named
    else:
        target = await visibility.find(args.session_key, args.agent_id)
    is_on_other_agent = target.agent_id != use.run.agent_id
    if is_on_other_agent and is_main_key(use.gateway.settings.config, *target):
        target = visibility.main_session(target.agent_id)
    if target.key == visibility.own.key:
        raise UserError("That is this session.")
    if target.agent_id not in use.gateway.settings.agents:
        raise UserError(f"There is no agent {target.agent_id!r}; see agents_list.")
    if subagent_depth(target.key) and target not in visibility.children:
        raise UserError("Only the session that started a subagent can write to it.", "denied")
    if is_on_other_agent and not visibility.is_own(target):
        raise UserError("That is somebody else's conversation. Give only agentId to ask that agent.", "denied")
    is_main = is_main_key(use.gateway.settings.config, *target) or target == visibility.main_session(target.agent_id)
    if not (is_main or target in visibility.children or await visibility.describe(target)):
        raise UserError(f"There is no session {target.key}; see sessions_list.")
    return target


def _next_hop(use: ToolUse) -> Chain:
    chain, turns = chain_of(use.run), use.gateway.settings.config.session.agent_to_agent.max_ping_pong_turns
    if chain.hops > min(_DEFAULT_TURNS if turns is None else turns, _MOST_TURNS):
        raise UserError("This exchange has reached session.agentToAgent.maxPingPongTurns. Send no more.", "denied")
    return msgspec.structs.replace(chain, hops=chain.hops + 1)


def _worker(use: ToolUse, visibility: Visibility, target: SessionRef) -> Participant:
    """The turn keeps the sender's space and role, and on the same agent gains no tool.

    Another agent uses its own tools, and no person's authority. In somebody else's conversation, whose history can
    steer it, an owner or member is a guest with an empty space.
    """
    run = use.run
    allowed = frozenset(run.decide(use.model_ref).allowed)
    if child := visibility.children.get(target):
        limit = allowed & (child.worker.options.tool_limit or frozenset())
        return Participant(target, run.origin, msgspec.structs.replace(child.worker.options, tool_limit=limit))
    principal, origin = principal_on(run, target.agent_id), run.origin
    is_same_agent, is_own = target.agent_id == run.agent_id, visibility.is_own(target)
    if not (is_same_agent and is_own):
        origin = Origin("agent", sender_id=run.agent_id, is_group=run.access.is_groups)
    if not is_own and principal.kind in ("owner", "member"):
        principal = msgspec.structs.replace(principal, kind="guest", key=f"{principal.key}-as-guest")
    tool_limit = allowed if is_same_agent else None
    return Participant(
        target, origin, TurnOptions(tool_limit=tool_limit, principal=principal, nested=True, background=True)
    )
