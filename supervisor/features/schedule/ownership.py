"""Whose a job or a heartbeat is, and so in which space and conversation it runs."""

import msgspec

from supervisor.base.envelope import Principal, TurnOptions
from supervisor.base.errors import UserError
from supervisor.config.people.access import group_of_run, has_been_removed, speaker_of
from supervisor.config.people.conversations import direct_session, holder_of, sole_user
from supervisor.config.people.household import FIRST_OWNER_KEY, Household, HouseholdMember
from supervisor.config.routing.keys import is_main_key, main_key
from supervisor.config.settings import AgentSettings, Settings
from supervisor.features.schedule.jobs import Job

_NOBODY = Principal("guest", "nobody", None)


class OwnedSession(msgspec.Struct, frozen=True):
    """A session, and the person or group for whom unattended work runs there."""

    agent_id: str
    key: str
    principal: Principal
    is_common: bool = False  # whether all who share the session may see what is in the principal's space


class JobContext(msgspec.Struct, frozen=True):
    """Where a job runs, under the config as it is now."""

    agent: AgentSettings
    principal: Principal
    session_key: str  # of its runs
    home: OwnedSession  # that it belongs to, and whose chat is its `last`


def full_key(settings: Settings, agent: AgentSettings, key: str) -> str:
    if key in ("main", "global"):
        return main_key(settings.config, agent.id)
    if not key.startswith("agent:"):
        return f"agent:{agent.id}:{key.lower()}"
    if not key.startswith(f"agent:{agent.id}:"):
        raise UserError(f"session {key} does not belong to agent {agent.id}")
    return key


def named_conversation(household: Household, agent: AgentSettings, name: str | None) -> OwnedSession:
    """The session that the owner names for a heartbeat, a webhook or a job.

    The default is the main one. On an agent that is dedicated to members, it is theirs, and runs with their rights.
    A session that members share while nobody is named as the owner gets an empty space, since any of them may read it.
    """
    key = full_key(household.settings, agent, name or "main")
    if key == main_key(household.settings.config, agent.id):
        user = sole_user(household, agent.id)
        if user and (theirs := direct_session(household, agent.id, user)):
            return OwnedSession(agent.id, theirs, user.principal)
        if members := members_sharing(household, agent.id, key):
            principal = members[0].principal if household.is_dedicated(agent.id) else _NOBODY
            return OwnedSession(agent.id, key, principal, is_common=True)
    return OwnedSession(agent.id, key, holder_of(household, agent.id, key))


def members_sharing(household: Household, agent_id: str, session_key: str) -> list[HouseholdMember]:
    """Those whose direct chats join this session, on an agent that no owner uses."""
    is_members = household.is_dedicated(agent_id) or household.lacks_owner
    reaching = household.people_reaching(agent_id) if is_members else []
    members = (person for person in reaching if person.role == "member")
    return [person for person in members if direct_session(household, agent_id, person) == session_key]


def keeper_of(household: Household, job: Job) -> Principal:
    """The person or group whose job it is. One from the command line is the first owner's, or its session's."""
    origin = job.rights.origin
    if stored := job.rights.principal:
        if stored.kind == "group" or not stored.id:
            return stored
        person = household.person(stored.id)  # Linking another id to them may have changed their key.
        return msgspec.structs.replace(stored, key=person.key) if person.role == stored.kind else stored
    if group := group_of_run(job.session_key or "", origin):
        return group
    if origin.chat and (maker := speaker_of(household, origin)):
        # A job from a chat that has no principal is from a time when only owners could make one.
        return msgspec.structs.replace(maker.principal, kind="owner")
    agent_id, key = job.agent_id or household.settings.default_agent, job.session_key or "main"
    if agent_id in household.settings.agents and not is_main_key(household.settings.config, agent_id, key):
        return holder_of(household, agent_id, key if key.startswith("agent:") else f"agent:{agent_id}:{key.lower()}")
    return household.first_owner.principal


def belongs_to(household: Household, job: Job, principal: Principal) -> bool:
    keeper = keeper_of(household, job)
    if keeper.kind == "group" or not keeper.id:
        return keeper.key == principal.key
    return household.person(keeper.id).key == principal.key


def keeper_label(household: Household, job: Job) -> str:
    """Whose job it is, for the owner's lists."""
    keeper = keeper_of(household, job)
    if keeper.kind == "group":
        return f"group {keeper.id}"
    return (household.person(keeper.id) if keeper.id else household.first_owner).label


def is_on_hold(household: Household, job: Job) -> bool:
    """Whether the person who made the job has been removed or given a lesser role. It then waits for their return."""
    origin, keeper = job.rights.origin, keeper_of(household, job)
    if has_been_removed(household, origin, TurnOptions(principal=keeper)):
        return True
    maker = speaker_of(household, origin) if keeper.kind == "group" else None
    return maker is not None and maker.role == "guest"


def resolve_job(household: Household, job: Job) -> JobContext:
    """Raises `UserError` if its agent has left the config, or it names another agent's session."""
    agent = household.settings.agent(job.agent_id)
    was_made_by_run = job.rights.principal is not None or job.rights.origin.chat is not None
    home = _makers_home(household, agent, job) if was_made_by_run else _named_home(household, agent, job)
    kind, _, name = job.session_target.partition(":")
    if kind == "isolated":
        key = f"agent:{agent.id}:{'hook' if job.from_hook else 'cron'}:{job.id.lower()}"
    else:
        key = full_key(household.settings, agent, name) if kind == "session" else home.key
    holder = holder_of(household, agent.id, key)
    runs_as_holder = kind == "session" and holder.key != FIRST_OWNER_KEY
    return JobContext(agent, holder if runs_as_holder else home.principal, key, home)


def _makers_home(household: Household, agent: AgentSettings, job: Job) -> OwnedSession:
    """A person's job follows them if the session in which they made it has become somebody else's."""
    keeper, key = keeper_of(household, job), full_key(household.settings, agent, job.session_key or "main")
    is_from_direct_chat = keeper.kind != "group" and job.rights.origin.chat is not None
    is_main = key == main_key(household.settings.config, agent.id)
    if is_from_direct_chat and is_main and keeper.id and holder_of(household, agent.id, key).key != keeper.key:
        key = direct_session(household, agent.id, household.person(keeper.id)) or key
    return OwnedSession(agent.id, key, keeper)


def _named_home(household: Household, agent: AgentSettings, job: Job) -> OwnedSession:
    """A job that needs neither its conversation's history nor its chat stays the owner's, whoever uses the agent."""
    needs_history = job.session_target in ("main", "current")
    needs_chat = job.delivery.mode == "announce" and not job.delivery.to
    if job.session_key or needs_history or needs_chat:
        return named_conversation(household, agent, job.session_key)
    return OwnedSession(agent.id, main_key(household.settings.config, agent.id), household.first_owner.principal)
