"""Starts jobs as the limits allow, ends them, and knows who waits for whom."""

import contextlib
import secrets
from collections.abc import Iterator
from pathlib import Path

import msgspec
import trio

from agentproc.protocol.reusable_event import ReusableEvent
from agentproc.protocol.turns import Notice, TurnEvent, UserInput
from supervisor.base.envelope import Outcome, Principal
from supervisor.base.errors import UserError
from supervisor.base.shares import admit_by_agent
from supervisor.channels.feature import Channels
from supervisor.channels.mailbox.records import Destination
from supervisor.config.people.access import Access
from supervisor.features.subagents.jobs import Chain, Participant, SessionRef, SubagentJob, SubagentJobs
from supervisor.features.subagents.prompts import reply_of, report_text
from supervisor.features.subagents.reports import PASSED_UP, JobsReply, ReportReply, Reports
from supervisor.features.terminal.feature import Terminal
from supervisor.gateway.feature import GatewayContext
from supervisor.gateway.turns.background_commands import stop_commands
from supervisor.gateway.turns.run import Run, Submission

MAX_JOBS_IN_CHAIN = 50
MAX_STARTS = 3
_DEFAULT_CONCURRENT = 8


def session_of(run: Run) -> SessionRef:
    return SessionRef(run.agent_id, run.session_key)


def chain_of(run: Run) -> Chain:
    return Chain.of_input(run.lead.input.id) or Chain(run.id)


def party_of(run: Run) -> Participant:
    """The run as a requester. Outside an owner's run, reports go to the chat that asked, not to a job's recipient."""
    from supervisor.channels.reply import ChatReply

    destination = run.lead.reply.inbound.destination if isinstance(run.lead.reply, ChatReply) else None
    if destination and not run.access.is_owners:
        destination = Destination.of(run.origin) or destination
    return Participant(session_of(run), run.origin, run.options, destination, run.access.principal)


def principal_on(run: Run, agent_id: str) -> Principal:
    """The run's principal, for work that it passes to an agent."""
    principal = run.access.principal
    if agent_id == run.agent_id or principal.first_agent:
        return principal
    return msgspec.structs.replace(principal, first_agent=run.agent_id)


def new_job_id() -> str:
    return secrets.token_hex(8)


class SubagentManager:
    """Runs the jobs that sessions give each other. Each is stored before it is acknowledged, and reported once.

    A tool call never waits for a session that is waiting for its own, so sessions cannot deadlock.
    """

    def __init__(self, gateway: GatewayContext, channels: Channels, terminal: Terminal, path: Path) -> None:
        self.jobs = SubagentJobs(path)
        self.reports = Reports(gateway, channels, terminal, self.jobs)
        self.gateway = gateway
        self._submitted: dict[SubagentJob, Submission] = {}
        self._replies: dict[SubagentJob, str | None] = {}  # of the jobs that a tool call waits for
        self._yielding: set[SessionRef] = set()
        self._changed = ReusableEvent()

    async def resume(self) -> None:
        """Take up what the last gateway left. A transcript that holds the answer gives it without a model."""
        undelivered = [job for job in self.jobs if job.report]
        self._start_queued()
        for job in undelivered:
            await self.reports.deliver(job)

    async def submit(self, job: SubagentJob, wait_seconds: float = 0) -> str | None:
        """Store and start the job. Returns its reply if that comes in time; a later one becomes a report."""
        self.check_chain(job)
        self.jobs.add(job)
        if wait_seconds and not self._waits_for(job.worker.session, job.requester.session):
            self._replies[job] = None
        try:
            self._start_queued()
            await self.jobs.save()
            with trio.move_on_after(wait_seconds):
                while job in self._replies and job.is_open:
                    await self._changed.wait()
        finally:
            reply = self._replies.pop(job, None)
        return reply

    def check_chain(self, job: SubagentJob) -> None:
        """Raise `UserError` if the message that began the job's chain has led to too many jobs."""
        recorded = sum(each.chain.id == job.chain.id for each in self.jobs)
        if max(job.chain.depth, recorded) >= MAX_JOBS_IN_CHAIN:
            limit = f"{MAX_JOBS_IN_CHAIN} subagents and messages between sessions"
            raise UserError(f"One message can lead to at most {limit}. Tell the user where things stand.", "denied")

    async def announce(self, job: SubagentJob) -> None:
        """Deliver the report of a job that has ended elsewhere."""
        self.jobs.add(job)
        await self.jobs.save()
        if self.gateway.phase != "stopping":
            await self.reports.deliver(job)

    async def await_reports(self, session: SessionRef) -> None:
        """Until each of the session's jobs has ended, or could only end after this turn."""
        with self._yielded(session):
            while any(self._is_under_way(job) and not self._is_stuck(job) for job in self.jobs.given_by(session)):
                await self._changed.wait()

    async def stop(self, session: SessionRef, by: Access) -> int:
        """End those of the session's jobs that `by` may, and theirs, with no report. Returns how many."""
        given = [job for job in self.jobs.given_by(session) if job.may_be_stopped(by)]
        was_owed = any(job.report or job.unheard for job in given)
        if (stopped := self._stop_all(given)) or was_owed:
            self._start_queued()
            await self.jobs.save()
        return stopped

    async def ended(self, job: SubagentJob, outcome: Outcome) -> None:
        """Record how the worker's turn ended, and deliver the report. A postponed job is queued again."""
        if job.is_open and outcome.kind != "postponed":
            self._close(job, outcome)
        elif job.status == "running":
            job.status, job.starts = "queued", job.starts - 1
        try:
            await self.jobs.save()
            await self.reports.deliver(job)
        finally:
            del self._submitted[job]
            self._start_queued()

    def _close(self, job: SubagentJob, outcome: Outcome) -> None:
        reply = reply_of(outcome)
        if outcome.kind == "stopped":
            job.close("stopped")
        elif outcome.result:
            job.close("ok")
        else:
            job.close("timeout" if outcome.cause == "timeout" else "error")
        if job in self._replies:
            self._replies[job] = reply
        elif reply:
            job.report = report_text(job, reply)
        if job.is_subagent and (lane := self.gateway.turns.lanes.get(job.worker.session.key)):
            lane.dismiss_waiting(lambda waiting: isinstance(waiting.reply, ReportReply), PASSED_UP)

    def _stop_all(self, jobs: list[SubagentJob]) -> int:
        stopped = 0
        for job in jobs:
            if job.is_open:
                job.close("stopped")
                stopped += 1
                self._cancel(job)
                if job.is_subagent:
                    self.gateway.tasks.start_soon(stop_commands, self.gateway, *job.worker.session)
            job.report = job.unheard = None
            # What a message's recipient set going belongs to this job only if it is of the same chain.
            below = self.jobs.given_by(job.worker.session)
            if not job.is_subagent:
                below = [each for each in below if each.is_open and each.chain.id == job.chain.id]
            stopped += self._stop_all(below)
        return stopped

    def _cancel(self, job: SubagentJob) -> None:
        if lane := self.gateway.turns.lanes.get(job.worker.session.key):
            lane.stop(lambda each: job.is_subagent or each is self._submitted.get(job))

    def _start_queued(self) -> None:
        """Start what there is room for. A subagent that waits for others takes up none."""
        limit = self.gateway.settings.config.agents.defaults.subagents.max_concurrent or _DEFAULT_CONCURRENT
        waiting = self._yielding | {job.requester.session for job in self._replies}
        if self.gateway.phase != "stopping":
            running = [job.share for job in self._submitted if job.is_subagent and job.worker.session not in waiting]
            queued = [job for job in self.jobs if job.is_open and job not in self._submitted]
            admitted = admit_by_agent(limit, running, ((job.share, job) for job in queued if job.is_subagent))
            for job in queued:
                if not job.is_subagent or job in admitted:
                    self._start(job)
        self._changed.notify()

    def _start(self, job: SubagentJob) -> None:
        worker, reply = job.worker, WorkerReply(self, job)
        given = UserInput(job.chain.input_id(job.id), job.text, job.created_ms)
        submission = Submission(*worker.session, given, worker.origin, reply, worker.options, queue_mode="followup")
        self._submitted[job] = submission
        submission.resumes = MAX_STARTS - 1 - job.starts
        if job.starts < MAX_STARTS:
            self.gateway.turns.submit(submission)
        else:
            given_up = Outcome("failed", f"it was interrupted {MAX_STARTS} times", cause="crashed")
            self.gateway.tasks.start_soon(self.ended, job, given_up)

    def _is_under_way(self, job: SubagentJob) -> bool:
        return job.is_open or job in self._submitted

    def _is_stuck(self, job: SubagentJob) -> bool:
        """Whether its worker waits for its requester."""
        return self._waits_for(job.worker.session, job.requester.session)

    def _waits_for(self, session: SessionRef, other: SessionRef) -> bool:
        """Whether `session` waits for `other`, directly or through other sessions."""
        reached, ahead = set(), [session]
        while ahead:
            if (each := ahead.pop()) not in reached:
                reached.add(each)
                awaited = (job for job in self.jobs.given_by(each) if job in self._replies or each in self._yielding)
                ahead += (job.worker.session for job in awaited if job.is_open)
        return other in reached

    @contextlib.contextmanager
    def _yielded(self, session: SessionRef) -> Iterator[None]:
        self._yielding.add(session)
        try:
            self._start_queued()
            yield
        finally:
            self._yielding.discard(session)


class WorkerReply(JobsReply):
    """The reply of the turn that does a job."""

    def __init__(self, manager: SubagentManager, job: SubagentJob) -> None:
        self._manager = manager
        self._job = job

    def started(self, run: Run) -> None:
        if self._job.is_open:
            self._job.status = "running"
            self._job.starts += 1
            run.gateway.tasks.start_soon(self._manager.jobs.save)

    def event(self, event: TurnEvent) -> None:
        if isinstance(event, Notice):
            self._manager.reports.forward_notice(self._job, event)

    async def finish(self, outcome: Outcome) -> None:
        await self._manager.ended(self._job, outcome)
