"""What the scheduler needs of the gateway: turns, news of their answers, and a way to reach a job's author."""

from contextlib import suppress

from agentproc.protocol.frames import CallFailed
from supervisor.channels.feature import Channels
from supervisor.features.schedule.jobs import Job, PendingRun, RunRecord
from supervisor.features.schedule.permissions import chat_of, home_session
from supervisor.features.schedule.screens import Screens
from supervisor.features.terminal.feature import Terminal
from supervisor.gateway.feature import GatewayContext


class JobRunner:
    """The scheduler's `Runner`. The channels are loaded only once a job runs."""

    def __init__(self, gateway: GatewayContext, channels: Channels, terminal: Terminal) -> None:
        self.screens = Screens(terminal)
        self._gateway = gateway
        self._channels = channels

    async def perform(self, job: Job, pending: PendingRun) -> RunRecord | None:
        from supervisor.features.schedule.job_run import JobRun

        return await JobRun(self._gateway, self._channels.service, self.screens, job, pending).perform()

    async def delivery_failure(self, record: RunRecord) -> str | None:
        return await self._channels.service.outbox.outcome(record.input_id)

    async def tell_author(self, job: Job, record: RunRecord) -> None:
        """In the chat where the job was made. For one made elsewhere, the owner is its author."""
        from supervisor.channels.mailbox.records import OutboundMessage
        from supervisor.features.schedule.delivery import if_sending_allowed, owner_chat

        settings, channels = self._gateway.settings, self._channels.service
        text = f"⚠️ The answer of the job “{job.name}” reached nobody: {record.error}"
        if record.summary:
            text += f"\n\nIt said: {record.summary}"
        with suppress(CallFailed):  # Its agent has left the config, or the chat has too much waiting.
            home = home_session(settings, settings.agent(job.agent_id), job)
            self.screens.tell(home, text)
            chat = chat_of(job.rights.origin) or owner_chat(settings) or channels.last_route(home)
            if chat := if_sending_allowed(settings, home, chat):
                channels.inbox.add_unasked(chat, text)
                await channels.send(OutboundMessage(chat, text, is_notice=True))
