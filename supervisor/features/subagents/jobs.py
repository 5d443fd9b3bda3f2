"""Work that one session has given another: a subagent's task, or a message. The record of it outlives the gateway."""

import logging
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, NamedTuple

import msgspec
import trio

from agentproc.protocol.messages import now_ms
from agentproc.shared.disk import replace_file
from agentproc.shared.threads import run_in_thread
from supervisor.base.envelope import Origin, Principal, TurnOptions
from supervisor.base.shares import Share
from supervisor.base.stored import Versioned, load_stored
from supervisor.channels.mailbox.records import Destination
from supervisor.config.people.access import Access

log = logging.getLogger("routing")

_VERSION = 1
_KEPT = 300
_KEPT_TEXT_CHARS = 200
_RELAYED = "relay"


class SessionRef(NamedTuple):
    agent_id: str
    key: str


class Participant(msgspec.Struct, omit_defaults=True):
    """A session, and the rights with which a job's turns run there."""

    session: SessionRef
    origin: Origin
    options: TurnOptions
    destination: Destination | None = None  # of its answers
    principal: Principal | None = None  # of a requester, when it asked


class Chain(msgspec.Struct, frozen=True):
    """All the jobs that follow from one outside message. It travels in the ids of their inputs."""

    id: str
    hops: int = 0  # messages between sessions, on the way here
    depth: int = 0  # jobs of any kind on the way here, which a busy record may have forgotten

    def input_id(self, name: str) -> str:
        return f"{_RELAYED}:{self.id}:{self.hops}:{self.depth}:{name}"

    @classmethod
    def of_input(cls, input_id: str) -> "Chain | None":
        """For the jobs that this input leads to."""
        match input_id.split(":"):
            case [kind, chain_id, hops, depth, _] if kind == _RELAYED and hops.isdecimal() and depth.isdecimal():
                return cls(chain_id, int(hops), int(depth) + 1)
        return None


class SubagentJob(msgspec.Struct, omit_defaults=True, eq=False):
    """A subagent's task, a message to another session, or a background command. Its result is the `report`."""

    id: str
    kind: Literal["subagent", "message", "command"]
    chain: Chain
    requester: Participant
    worker: Participant
    text: str
    label: str | None = None
    status: Literal["queued", "running", "ok", "error", "timeout", "stopped"] = "queued"
    starts: int = 0
    created_ms: int = msgspec.field(default_factory=now_ms)
    ended_ms: int | None = None
    report: str | None = None  # until the requester has it
    unheard: str | None = None  # the answer to its report, if that had no chat to go to, until a caller is told it

    @property
    def share(self) -> Share:
        """It counts against whoever asked, on whichever agent it runs."""
        principal = self.requester.principal
        return Share(self.requester.session.agent_id, principal.key if principal else None)

    @property
    def is_subagent(self) -> bool:
        return self.kind == "subagent"

    @property
    def is_open(self) -> bool:
        return self.ended_ms is None

    def is_for(self, holder: str) -> bool:
        """A job that is stored without a principal is for whoever is in its session."""
        return not self.requester.principal or self.requester.principal.key == holder

    def may_be_stopped(self, by: Access) -> bool:
        return not self.requester.principal or by.may_stop(self.requester.principal)

    def close(self, status: Literal["ok", "error", "timeout", "stopped"]) -> None:
        self.status, self.ended_ms, self.text = status, now_ms(), self.text[:_KEPT_TEXT_CHARS]


class _Stored(Versioned):
    jobs: list[SubagentJob] = []


class SubagentJobs:
    """The stored jobs, oldest first. Only the newest are kept, and all of a chain that is still going."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._saving = trio.Lock()
        self._stored = load_stored(path, _Stored(_VERSION))

    def __iter__(self) -> Iterator[SubagentJob]:
        return iter(self._stored.jobs)

    def add(self, job: SubagentJob) -> None:
        jobs = [*self, job]
        live = {each.chain.id for each in jobs if each.is_open or each.report}
        older, newest = jobs[:-_KEPT], jobs[-_KEPT:]
        self._stored.jobs = [each for each in older if each.chain.id in live] + newest

    def given_by(self, session: SessionRef, holder: str | None = None) -> list[SubagentJob]:
        """With `holder`, only that person's or group's, since `dmScope: "main"` puts several people in a session."""
        given = [job for job in self if job.requester.session == session]
        return [job for job in given if holder is None or job.is_for(holder)]

    def task_of(self, session: SessionRef) -> SubagentJob | None:
        """The job for which a subagent's session was made."""
        return next((job for job in self if job.is_subagent and job.worker.session == session), None)

    def descendants(self, session: SessionRef, holder: str | None = None) -> Iterator[SubagentJob]:
        """The session's subagents, and theirs. `holder` is as for `given_by`."""
        for job in self.given_by(session, holder):
            if job.is_subagent:
                yield job
                yield from self.descendants(job.worker.session)

    async def save(self) -> None:
        async with self._saving:
            try:
                await run_in_thread(replace_file, self._path, msgspec.json.encode(self._stored))
            except OSError as error:
                log.error("subagents will not survive a restart, since %s cannot be written: %s", self._path, error)
