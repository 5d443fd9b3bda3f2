"""A turn that no person asked for. Its chat sees only what the scheduler decides to send, once it has ended."""

import msgspec

from agentproc.protocol.turns import Notice, TurnEvent, TurnResult
from supervisor.base.chat_events import File
from supervisor.base.envelope import Outcome
from supervisor.base.visible_text import visible
from supervisor.channels.mailbox.records import InboundMessage, OutboundMessage, digest
from supervisor.channels.reply import ChatReply
from supervisor.channels.service import ChannelService
from supervisor.gateway.turns.run import AwaitedReply, Run, Submission

_RESUMES = 2


class UnattendedTurn(ChatReply):
    """Being a `ChatReply`, it gives the `message` tool its current chat, and can attach files."""

    def __init__(self, channels: ChannelService, inbound: InboundMessage) -> None:
        super().__init__(channels, inbound)
        self._ended = AwaitedReply()

    async def ask(self) -> Outcome:
        """Asked again, the agent goes on from its transcript, and repeats no tool call."""
        self._run = None
        # Whoever stops the turn ahead of this one does not know that this one waits.
        while (outcome := await self._submit()).kind == "stopped" and not self._run:
            pass
        return outcome

    async def deliver(self, result: TurnResult) -> None:
        """Store the answer in the outbox, whose `outcome` then reports on it under the input's id."""
        if not (chat := self.inbound.destination):
            return
        outbox = self._channels.outbox
        for delivery in outbox.waiting(chat.account):  # What the `message` tool has queued is part of the answer.
            outbound = delivery.outbound
            if outbound.destination == chat and digest(outbound.text) in self.inbound.progress.told:
                outbox.track(delivery, self.inbound.input.id)
        await self._answer(msgspec.structs.replace(result, texts=[result.closing]))
        # Also from the chat's own session: the day's first message resets that, and may be an answer to this.
        self._channels.inbox.add_unasked(chat, visible(result.closing))
        await self._done()

    async def report(self, text: str) -> None:
        """Tell the chat that the turn failed."""
        self._channels.outbox.note_failure(self.inbound.input.id, text)
        if self.inbound.destination:
            self._channels.outbox.post(OutboundMessage(self.inbound.destination, f"⚠️ {text}"))
        await self._done()

    def started(self, run: Run) -> None:
        self._run = run

    def event(self, event: TurnEvent) -> None:
        if isinstance(event, Notice):  # such as a request for approval
            self.post_notice(event.text)

    async def finish(self, outcome: Outcome) -> None:
        await self._ended.finish(outcome)

    def _post_answer(self, outbound: OutboundMessage, file: File | None = None) -> None:
        outbound.tracking_id = self.inbound.input.id
        super()._post_answer(outbound, file)

    async def _submit(self) -> Outcome:
        inbound, self._ended = self.inbound, AwaitedReply()
        submission = Submission(
            inbound.agent_id, inbound.session_key, inbound.input, inbound.origin, self, inbound.options
        )
        submission.queue_mode, submission.resumes = "followup", _RESUMES
        with self._channels.gateway.turns.awaiting(submission):
            return await self._ended.outcome()

    async def _done(self) -> None:
        """In the commit that stores the answer, so that a crash cannot have it sent twice."""
        self._channels.inbox.note(self.inbound.input.id, None)
        await self._channels.database.synced()
