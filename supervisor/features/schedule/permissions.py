"""A job has no more rights than the run that made it, and loses those that the config has since taken away."""

from agentproc.protocol.frames import CallFailed
from supervisor.base.chat_events import Person
from supervisor.base.envelope import Origin
from supervisor.base.errors import UserError
from supervisor.channels.mailbox.records import Destination
from supervisor.config.accounts.people import is_named
from supervisor.config.accounts.settings import find_account
from supervisor.config.policy import catalog
from supervisor.config.policy.messaging import message_rules
from supervisor.config.policy.sandbox import is_sandboxed
from supervisor.config.routing.keys import main_key
from supervisor.config.settings import AgentSettings, Settings
from supervisor.features.schedule.jobs import Job


def home_session(settings: Settings, agent: AgentSettings, job: Job) -> str:
    """The conversation that the job belongs to."""
    return full_key(settings, agent, job.session_key or "main")


def running_session(settings: Settings, agent: AgentSettings, job: Job) -> str:
    if job.session_target == "isolated":
        return f"agent:{agent.id}:{'hook' if job.from_hook else 'cron'}:{job.id.lower()}"
    kind, _, name = job.session_target.partition(":")
    return full_key(settings, agent, name) if kind == "session" else home_session(settings, agent, job)


def full_key(settings: Settings, agent: AgentSettings, key: str) -> str:
    if key in ("main", "global"):
        return main_key(settings.config, agent.id)
    if not key.startswith("agent:"):
        return f"agent:{agent.id}:{key.lower()}"
    if not key.startswith(f"agent:{agent.id}:"):
        raise UserError(f"session {key} does not belong to agent {agent.id}")
    return key


def chat_of(origin: Origin) -> Destination | None:
    return (
        Destination(origin.channel, origin.account_id, origin.chat.address)
        if origin.chat and origin.account_id
        else None
    )


def check_rights(settings: Settings, agent: AgentSettings, job: Job) -> None:
    """Raise `CallFailed` if the job would now do what its maker could not."""
    rights = job.rights
    if rights.origin.is_owner and rights.origin.chat and not _is_owner(settings, rights.origin):
        raise CallFailed("whoever made this job is no longer in commands.ownerAllowFrom", "denied")
    was_made_by_run = rights.tools is not None
    held = rights.sandboxed or (was_made_by_run and is_sandboxed(settings, agent, home_session(settings, agent, job)))
    if held and not is_sandboxed(settings, agent, running_session(settings, agent, job)):
        raise CallFailed("this job was made in a sandbox, and would now run on the host; make it again", "denied")
    here, there = chat_of(rights.origin), rights.destination
    if here and there and here != there:
        rules = message_rules(settings.config, agent)
        if not (rules.within_provider if here.channel == there.channel else rules.across_providers):
            raise CallFailed("tools.message.crossContext no longer lets this job write to another chat", "denied")


def tool_limit(job: Job) -> frozenset[str] | None:
    """The maker's tools, narrowed by the job's own `toolsAllow`. Policy comes after."""
    wanted = job.payload.tools_allow
    if wanted is None:
        return job.rights.tools
    names = catalog.tool_names(wanted)
    candidates = catalog.BUILT_IN | set(names) if job.rights.tools is None else job.rights.tools
    return frozenset(tool for tool in candidates if catalog.covers(names, tool))


def _is_owner(settings: Settings, origin: Origin) -> bool:
    owners = find_account(settings, origin.channel, origin.account_id).people(settings.config.commands.owner_allow_from)
    return is_named(owners, origin.channel, Person(origin.sender_id or "", phone=origin.sender_phone))
