"""The tools that start subagents, wait for them and list them."""

import uuid
from typing import Any, cast, get_args

from agentproc.protocol.messages import Text, now_ms
from agentproc.protocol.models import ThinkingLevel
from agentproc.protocol.tools import ToolResult
from agentproc.protocol.turns import YIELDED
from supervisor.base.envelope import TurnOptions
from supervisor.base.errors import UserError
from supervisor.config.models.choice import choose_model
from supervisor.config.policy.overlay import overlay
from supervisor.config.policy.sandbox import is_sandboxed
from supervisor.config.routing.keys import subagent_depth
from supervisor.config.schema.agents import ModelChain
from supervisor.config.schema.agents import SubagentsConfig as Rules
from supervisor.config.settings import AgentSettings
from supervisor.features.subagents.arguments import AgentsList, SessionsSpawn, SessionsYield, SubagentsList
from supervisor.features.subagents.jobs import Participant, SessionRef, SubagentJob
from supervisor.features.subagents.manager import (
    SubagentManager,
    chain_of,
    new_job_id,
    party_of,
    principal_on,
    session_of,
)
from supervisor.features.subagents.prompts import task_text, title_of
from supervisor.features.subagents.reports import is_single_call
from supervisor.features.subagents.visibility import Visibility, agent_matches, in_sandbox
from supervisor.gateway.turns.tools import ToolUse

_DEFAULT_CHILDREN = 5
_MUST_WAIT = "This caller gets no later message, so call sessions_yield before you answer."


async def sessions_spawn(manager: SubagentManager, use: ToolUse, args: SessionsSpawn) -> dict[str, Any]:
    """Start a subagent with the run's space and role, and no tool that the run lacks."""
    run = use.run
    _check_limits(manager, use, args)
    target = use.gateway.settings.agent(args.agent_id or run.agent_id)
    lineage = run.session_key.partition(":subagent:")[2]
    key = ":subagent:".join(filter(None, (f"agent:{target.id}", lineage, str(uuid.uuid4()))))
    if refusal := _refusal(use, target, key, needs_sandbox=args.sandbox == "require"):
        raise UserError(f"Agent {target.id} cannot be this session's subagent: {refusal}.", "denied")
    model, warning = _model(use, target, args.model)
    options = TurnOptions(
        model=model,
        thinking=args.thinking or _thinking(use, target),
        audience="subagent",
        timeout_seconds=_rules(use, run.agent).run_timeout_seconds or None,
        tool_limit=frozenset(run.decide(use.model_ref).allowed),
        spawn_depth=subagent_depth(key),
        principal=principal_on(run, target.id),
        nested=True,  # Subagents have a limit of their own, and the parent may hold the agent's last slot.
        background=True,
    )
    worker = Participant(SessionRef(target.id, key), run.origin, options)
    label = args.label or args.task_name or None
    job = SubagentJob(new_job_id(), "subagent", chain_of(run), party_of(run), worker, task_text(args.task), label)
    await manager.submit(job)
    notes = {"warning": warning, "note": _MUST_WAIT if is_single_call(run) else None}
    accepted = {"status": "accepted", "runId": job.id, "childSessionKey": key}
    return accepted | {name: note for name, note in notes.items() if note}


async def sessions_yield(manager: SubagentManager, use: ToolUse, args: SessionsYield) -> ToolResult:
    """In a chat the turn ends, and each report starts another. Any other caller has only this turn, so it waits."""
    session = session_of(use.run)
    if party_of(use.run).destination and any(job.is_open for job in manager.jobs.given_by(session)):
        return ToolResult([Text(f"Yielded. {args.message}".strip())], details=YIELDED)
    await manager.await_reports(session)
    return ToolResult.of_text("Nothing more to wait for. Any reports follow.")


async def subagents(manager: SubagentManager, use: ToolUse, args: SubagentsList) -> dict[str, Any]:
    given = manager.jobs.given_by(session_of(use.run), use.run.access.principal.key)
    jobs = [job for job in given if job.is_subagent]
    since = now_ms() - args.recent_minutes * 60_000
    return {
        "active": [_row(job) for job in jobs if job.is_open],
        "recent": [_row(job) for job in jobs if job.ended_ms and job.ended_ms >= since],
    }


async def agents_list(manager: SubagentManager, use: ToolUse, _args: AgentsList) -> dict[str, Any]:
    visibility, rows = Visibility(manager.jobs, use.run), []
    for agent in use.gateway.settings.agents.values():
        can_spawn = not _refusal(use, agent, f"agent:{agent.id}:subagent:any")
        can_send = not visibility.refusal(visibility.main_session(agent.id))
        if can_spawn or can_send:
            facts = {"name": agent.config.name or agent.config.identity.name, "description": agent.config.description}
            known = {name: value for name, value in facts.items() if value}
            rows.append({"id": agent.id, **known, "spawn": can_spawn, "send": can_send})
    return {"requester": use.run.agent_id, "agents": rows}


def _rules(use: ToolUse, agent: AgentSettings) -> Rules:
    return overlay(use.gateway.settings.config.agents.defaults.subagents, agent.config.subagents)


def _check_limits(manager: SubagentManager, use: ToolUse, args: SessionsSpawn) -> None:
    rules, jobs = _rules(use, use.run.agent), manager.jobs
    if subagent_depth(use.run.session_key) >= (depth := rules.max_spawn_depth or 1):
        raise UserError(f"subagents.maxSpawnDepth is {depth}, so this subagent can start no other.", "denied")
    running = sum(job.is_open and job.is_subagent for job in jobs.given_by(session_of(use.run)))
    if running >= (rules.max_children_per_agent or _DEFAULT_CHILDREN):
        raise UserError(f"{running} subagents are at work, which is subagents.maxChildrenPerAgent.", "denied")
    if rules.require_agent_id and not args.agent_id:
        raise UserError("subagents.requireAgentId is on; give an agentId from agents_list.")


def _refusal(use: ToolUse, target: AgentSettings, key: str, *, needs_sandbox: bool = False) -> str | None:
    run = use.run
    if target.id != run.agent_id and not agent_matches(_rules(use, run.agent).allow_agents or (), target.id):
        return "subagents.allowAgents does not name it"
    if (needs_sandbox or in_sandbox(run)) and not is_sandboxed(use.gateway.settings, target, key):
        return "it would run outside a sandbox"
    if run.agent.spec.confinement and not target.spec.confinement:
        return "it is not confined"
    return None


def _model(use: ToolUse, target: AgentSettings, asked: str) -> tuple[str | None, str | None]:
    """None is the agent's own, with its fallbacks. A model that cannot be used is skipped, with a warning."""
    run, configured, warning = use.run, _rules(use, target).model, None
    chosen = run.options.model or use.gateway.preferences.get(run.session_key, "model")
    configured = configured.primary if isinstance(configured, ModelChain) else configured
    for ref in filter(None, (asked, configured, chosen if target.id == run.agent_id else None)):
        try:
            choose_model(use.gateway.settings, target, ref)
        except UserError as error:
            warning = warning or f"Another model is used: {error}"
        else:
            return ref, warning
    return None, warning


def _thinking(use: ToolUse, target: AgentSettings) -> ThinkingLevel | None:
    if (configured := _rules(use, target).thinking) in get_args(ThinkingLevel):
        return cast(ThinkingLevel, configured)
    return use.run.turn.sampling.thinking if use.run.turn else None


def _row(job: SubagentJob) -> dict[str, Any]:
    return {
        "runId": job.id,
        "sessionKey": job.worker.session.key,
        "task": title_of(job),
        "status": job.status,
        "seconds": ((job.ended_ms or now_ms()) - job.created_ms) // 1000,
    }
