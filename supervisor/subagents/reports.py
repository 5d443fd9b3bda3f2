"""Takes a job's report to the session that asked. Its input id never changes, so a repeat is recognised."""

from typing import TYPE_CHECKING

from agentproc.protocol.messages import now_ms
from agentproc.protocol.turns import Notice, UserInput
from supervisor.channels.feature import Channels
from supervisor.mailbox.records import Letter, Parcel
from supervisor.subagents.jobs import Job, Jobs, Party
from supervisor.turns.envelope import Outcome
from supervisor.turns.submission import Reply, Submission

if TYPE_CHECKING:
    from supervisor.gateway.gateway import Gateway

# For a report that came as its subagent was ending: it goes to that subagent's own requester.
PASSED_UP = Outcome("dropped", cause="passed-up")


class Reports:
    def __init__(self, gateway: "Gateway", jobs: Jobs) -> None:
        self._gateway = gateway
        self._jobs = jobs

    async def deliver(self, job: Job) -> None:
        """It joins the requester's running turn if that has the same rights, and else gets a turn of its own."""
        if not job.report:
            return
        if not (to := self._recipient(job)):
            await self.settle(job)
            return
        given = UserInput(job.chain.input_id(f"{job.id}-report"), job.report, job.ended_ms or now_ms())
        if to.destination:
            letter = Letter(*to.session, given, to.origin, to.destination, to.options, queue_mode="steer")
            await self._gateway.feature(Channels).office.submit(letter)
            await self.settle(job)
        else:
            reply = ReportReply(self, job)
            self._gateway.turns.submit(
                Submission(*to.session, given, to.origin, reply, to.options, queue_mode="steer", resumes=2)
            )

    async def settle(self, job: Job) -> None:
        job.report = None
        await self._jobs.save()

    def relay(self, job: Job, notice: Notice) -> None:
        """Show the person who set the work going such things as a request for approval."""
        while above := self._jobs.task_of(job.requester.session):
            job = above
        if destination := job.requester.destination:
            outbox, parcel = self._gateway.feature(Channels).office.outbox, Parcel(destination, notice.text)
            if not outbox.is_full(parcel):
                outbox.post(parcel)
            return
        run = lane.run if (lane := self._gateway.turns.lanes.get(job.requester.session.key)) else None
        if run and run.origin == job.requester.origin and not isinstance(run.lead.reply, JobsReply):
            run.emit(notice)

    def _recipient(self, job: Job) -> Party | None:
        """The requester, or if that is a subagent that has ended, the nearest above it."""
        while (above := self._jobs.task_of(job.requester.session)) and not above.is_open:
            if above.status == "stopped":
                return None
            job = above
        return job.requester


class JobsReply(Reply):
    """The reply of a turn that no person waits for."""


class ReportReply(JobsReply):
    def __init__(self, reports: Reports, job: Job) -> None:
        self._reports = reports
        self._job = job

    async def finish(self, outcome: Outcome) -> None:
        if outcome is PASSED_UP:
            await self._reports.deliver(self._job)
        elif outcome.kind != "postponed":
            await self._reports.settle(self._job)
