"""Which sessions a run may see and write to: `tools.sessions.visibility`, `tools.agentToAgent` and guardians."""

import re
from contextlib import suppress
from fnmatch import fnmatchcase

import msgspec
import trio

from agentproc.protocol.frames import CallFailed
from agentproc.protocol.sessions import DescribeSession, ListSessions, SessionInfo
from supervisor.base.errors import UserError
from supervisor.config.people.conversations import holder_of, own_session
from supervisor.config.people.household import HouseholdMember
from supervisor.config.policy.sandbox import is_sandboxed
from supervisor.config.routing.keys import GLOBAL_KEY, PeerKind, main_key
from supervisor.features.subagents.jobs import SessionRef, SubagentJobs
from supervisor.features.subagents.manager import session_of
from supervisor.gateway.turns.run import Run
from supervisor.gateway.turns.session_keys import MAX_KEY_CHARS

_TIMEOUT_SECONDS = 5  # for an agent that is hung or restarting
_SESSION_ID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")


def agent_matches(patterns: tuple[str, ...], agent_id: str) -> bool:
    return any(fnmatchcase(agent_id, pattern.strip().lower()) for pattern in patterns)


def in_sandbox(run: Run) -> bool:
    return bool(run.turn and run.turn.sandbox) or is_sandboxed(run.gateway.settings, run.agent, run.session_key)


def _wards(run: Run) -> dict[str, HouseholdMember]:
    """By key, those whose guardian is speaking in a conversation of their own."""
    speaker, principal = run.access.speaker, run.access.principal
    if not (speaker and speaker.name) or (speaker.key, speaker.role) != (principal.key, principal.kind):
        return {}
    household = run.gateway.household
    guarded = (household.named(name) for name in run.gateway.settings.config.clawherd.people)
    name = speaker.name.lower()
    return {ward.key: ward for ward in guarded if ward and (ward.config.guardian or "").strip().lower() == name}


class Visibility:
    """The sessions that one run's tools can reach. A guardian can also read, but not write to, their wards'."""

    def __init__(self, jobs: SubagentJobs, run: Run) -> None:
        self._gateway, self._config = run.gateway, run.gateway.settings.config
        self.own = session_of(run)
        self._jobs, self._principal = jobs, run.access.principal
        self._wards = _wards(run)
        self.children = {job.worker.session: job for job in jobs.descendants(self.own, self._principal.key)}
        self.level = self._config.tools.sessions.visibility or "tree"
        self.cause = f'tools.sessions.visibility is "{self.level}"'
        layers = (run.agent.config.sandbox, self._config.agents.defaults.sandbox)
        for_sandboxes = next(filter(None, (layer.session_tools_visibility for layer in layers)), "spawned")
        if self.level in ("agent", "all") and for_sandboxes == "spawned" and in_sandbox(run):
            self.level, self.cause = "tree", 'this session is sandboxed, and sessionToolsVisibility is "spawned"'

    def refusal(self, session: SessionRef) -> str | None:
        """The setting that keeps the run from writing to the session, if any does."""
        if session == self.own or (self.level != "self" and session in self.children):
            return None
        return self._agent_refusal(session.agent_id)

    @property
    def has_wards(self) -> bool:
        return bool(self._wards)

    def ward_of(self, session: SessionRef) -> HouseholdMember | None:
        """The speaker's ward whose session it is."""
        return self._wards.get(self._holder(session)) if self._wards else None

    def is_own(self, session: SessionRef) -> bool:
        """Whether it is a conversation of the person or group whose run this is."""
        return session == self.own or session in self.children or self._holder(session) == self._principal.key

    def main_session(self, agent_id: str) -> SessionRef:
        """What `main` means to this run: its person's or group's own conversation with the agent."""
        is_in_main = self.own.key == main_key(self._config, self.own.agent_id)
        if agent_id == self.own.agent_id and (is_in_main or self._principal.kind == "group"):
            return self.own
        group_kind: PeerKind = "channel" if ":channel:" in self.own.key else "group"
        return SessionRef(agent_id, own_session(self._gateway.household, agent_id, self._principal, group_kind))

    async def find(self, written: str | None, agent_id: str | None = None, *, to_read: bool = False) -> SessionRef:
        """The session with this key or id, which need not exist yet. Raises `UserError` if it is out of reach."""
        written = (written or "").strip()
        if _SESSION_ID.fullmatch(written):
            for session, info in (await self.listing(ListSessions(limit=None, containing=written))).items():
                if info.session_id == written:
                    return self._checked(session, to_read)
        return self._checked(self._named(written, agent_id), to_read)

    def _checked(self, session: SessionRef, to_read: bool) -> SessionRef:
        if to_read and session.agent_id in self._gateway.settings.agents and self.ward_of(session):
            return session
        if refusal := self.refusal(session):
            raise UserError(f"Session {session.key} is out of reach: {refusal}.", "denied")
        return session

    async def describe(self, session: SessionRef) -> SessionInfo | None:
        with trio.move_on_after(_TIMEOUT_SECONDS), suppress(CallFailed):
            return await self._gateway.agents[session.agent_id].call(DescribeSession(session.key))
        return None

    async def listing(self, query: ListSessions) -> dict[SessionRef, SessionInfo]:
        """Newest first. `query` bounds what each agent sends, and an agent that does not answer is left out."""
        found: dict[SessionRef, SessionInfo] = {}

        async def list_agent(agent_id: str) -> None:
            sees_all = agent_id in agents
            # A limit could fill up with sessions that are then left out.
            asked = query if sees_all else msgspec.structs.replace(query, limit=None)
            with trio.move_on_after(_TIMEOUT_SECONDS), suppress(CallFailed):
                for info in (await self._gateway.agents[agent_id].call(asked)).sessions:
                    session = SessionRef(agent_id, info.key)
                    if info.key.startswith((f"agent:{agent_id}:", GLOBAL_KEY)) and (sees_all or self.ward_of(session)):
                        found[session] = info

        async def add(session: SessionRef) -> None:
            if info := await self.describe(session):
                found[session] = info

        agents = [agent_id for agent_id in self._gateway.settings.agents if not self._agent_refusal(agent_id)]
        async with trio.open_nursery() as nursery:
            for agent_id in self._gateway.settings.agents if self._wards else agents:
                nursery.start_soon(list_agent, agent_id)
            for session in (self.own, *self.children):
                # Only we know a subagent's label, so its agent cannot search by that.
                if (query.containing or session.agent_id not in agents) and not self.refusal(session):
                    nursery.start_soon(add, session)
        return dict(sorted(found.items(), key=lambda item: (-item[1].updated_at, item[0])))

    def label(self, session: SessionRef, info: SessionInfo) -> str | None:
        return self.children[session].label if session in self.children else info.label

    def _holder(self, session: SessionRef) -> str:
        """The key of the person or group whose session it is. Empty for a job's, whose key does not say."""
        task = self._jobs.task_of(session)
        if task and task.requester.principal:
            return task.requester.principal.key
        if session.key.startswith((f"agent:{session.agent_id}:cron:", f"agent:{session.agent_id}:subagent:")):
            return ""
        return holder_of(self._gateway.household, *session).key

    def _agent_refusal(self, agent_id: str) -> str | None:
        """Why not all of an agent's sessions are within reach."""
        if self.level in ("self", "tree") or (self.level == "agent" and agent_id != self.own.agent_id):
            return self.cause
        if agent_id == self.own.agent_id:
            return None
        rules = self._config.tools.agent_to_agent
        if not rules.enabled:
            return "tools.agentToAgent.enabled is not true"
        if rules.allow and not all(agent_matches(rules.allow, each) for each in (agent_id, self.own.agent_id)):
            return "tools.agentToAgent.allow does not name both agents"
        return None

    def _named(self, written: str, agent_id: str | None) -> SessionRef:
        if len(written) > MAX_KEY_CHARS or not written.isprintable():
            raise UserError(f"A session key is at most {MAX_KEY_CHARS} printable characters.")
        if written in ("", "current") and not agent_id:
            return self.own
        parts = written.split(":", 2)
        is_full_key = len(parts) == 3 and parts[0].lower() == "agent"
        if is_full_key:
            agent_id, written = parts[1:]
        agent_id = (agent_id or self.own.agent_id).strip().lower()[:80]
        if written.lower() in ("", "main") and not is_full_key:
            return self.main_session(agent_id)
        if written.lower() in ("", "main", GLOBAL_KEY):
            return SessionRef(agent_id, main_key(self._config, agent_id))
        return SessionRef(agent_id, f"agent:{agent_id}:{written}")
