"""`tools.exec.notifyOnExit`: the end of a background command reaches its session as a report."""

from agentproc.protocol.frames import CallFailed, LinkClosed
from agentproc.protocol.reusable_event import ReusableEvent
from agentproc.protocol.sandbox import AwaitEnding, Ending
from supervisor.config.people.access import Access
from supervisor.features.approvals.rules import exec_config
from supervisor.features.subagents.jobs import SessionRef, SubagentJob
from supervisor.features.subagents.manager import SubagentManager, chain_of, new_job_id, party_of
from supervisor.features.subagents.prompts import ending_text
from supervisor.features.subagents.reports import is_single_call
from supervisor.gateway.feature import GatewayContext
from supervisor.gateway.turns.run import Run

MAX_FOLLOWED = 100  # for one agent


class BackgroundCommands:
    """Waits for the commands that turns have left running, and reports each to the person whose turn started it."""

    def __init__(self, gateway: GatewayContext, manager: SubagentManager) -> None:
        self._gateway = gateway
        self._manager = manager
        self._followed: set[SubagentJob] = set()
        self._run_ended = ReusableEvent()

    def follow(self, run: Run, launch_id: str) -> None:
        config = exec_config(self._gateway.settings.config, run.agent.config)
        # A subagent and a single call have only the one turn, so nobody would hear of another.
        if config.notify_on_exit is False or run.options.spawn_depth or is_single_call(run):
            raise CallFailed("this session is not woken for commands")
        if sum(job.worker.session.agent_id == run.agent_id for job in self._followed) >= MAX_FOLLOWED:
            raise CallFailed("too many commands are followed")
        job = SubagentJob(new_job_id(), "command", chain_of(run), party_of(run), party_of(run), launch_id[:80])
        self._manager.check_chain(job)
        self._followed.add(job)
        self._gateway.tasks.start_soon(self._report, job, bool(config.notify_on_exit_empty_success))

    def stop_following(self, session: SessionRef, by: Access) -> None:
        for job in self._followed:
            if job.requester.session == session and job.may_be_stopped(by):
                job.close("stopped")

    def run_ended(self) -> None:
        self._run_ended.notify()

    async def _report(self, job: SubagentJob, even_if_quiet: bool) -> None:
        try:
            ending = await self._ending(job)
        finally:
            self._followed.remove(job)
        if job.is_open and ending and (ending.output or even_if_quiet or not ending.succeeded):
            job.close("ok" if ending.succeeded else "error")
            job.report = ending_text(job.text, ending)
            await self._manager.announce(job)

    async def _ending(self, job: SubagentJob) -> Ending | None:
        """A turn that is running may yet look at the command itself, so the agent is asked again after it."""
        agent_id, key = job.worker.session
        try:
            while ending := await self._gateway.agents[agent_id].call(AwaitEnding(key, job.text)):
                lane = self._gateway.turns.lanes.get(key)
                if not (lane and lane.run):
                    return ending
                await self._run_ended.wait()
        except LinkClosed:
            return Ending("", "killed when the agent's process was stopped", False, "")
        except CallFailed:
            pass  # The agent has left the config.
        return None
