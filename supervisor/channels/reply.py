"""Sends the progress and the outcome of a run to the chat that its message came from."""

import logging

import trio

from agentproc.protocol.frames import CallFailed
from agentproc.protocol.turns import CUT_OFF, MessageEnded, Notice, TextDelta, ToolStarted, TurnEvent, TurnResult
from supervisor.base.chat_events import File
from supervisor.base.envelope import Outcome
from supervisor.base.visible_text import Directives, visible
from supervisor.channels.files import fetch_file, is_link
from supervisor.channels.io import ChannelIO
from supervisor.channels.mailbox.records import InboundMessage, OutboundMessage, digest
from supervisor.channels.presence import keep_typing, withdraw_acknowledgement
from supervisor.channels.streaming import ReplyStream, ReplyWriter, stream_for
from supervisor.gateway.turns.plan import is_verbose
from supervisor.gateway.turns.run import Reply, Run

log = logging.getLogger("mailbox")

MAX_FILES = 10
_SUMMARY_CHARS = 200


class ChatReply(Reply):
    """The `Reply` to one inbound message: typing, streamed text, files and the answer.

    The answer enters the outbox in the commit that marks the message done, so a crash neither loses nor repeats it.
    """

    def __init__(self, channels: ChannelIO, inbound: InboundMessage) -> None:
        self.inbound = inbound
        self._channels = channels
        self._run: Run | None = None
        self._writer: ReplyWriter | None = None
        self._stream: ReplyStream | None = None
        self._typing = trio.CancelScope()

    def started(self, run: Run) -> None:
        inbound, self._run = self.inbound, run
        inbound.progress.starts += 1
        if inbound.command_text:  # It has been carried out, and left this text. A second `/new` would lose the run.
            inbound.command_text, inbound.input.text = None, run.lead.input.text
        self._channels.inbox.update(inbound)
        self._stop_streaming()
        if inbound.destination and (account := self._channels.host(inbound.destination.account).account):
            self._writer = self._writer or ReplyWriter(
                self._channels, account, inbound, inbound.destination, Directives()
            )
            # A resumed run does not tell again of what it said before, so only its result has all in order.
            streams = inbound.progress.starts == 1 and not inbound.progress.posted and not self._wants_tool_only
            self._stream = stream_for(self._writer) if streams else None
            self._start_typing(self._writer)
        self.live = bool(self._stream and self._stream.live)

    def event(self, event: TurnEvent) -> None:
        if isinstance(event, TextDelta) and self._stream:
            self._stream.delta(event.text)
        elif isinstance(event, MessageEnded) and self._stream:
            self._stream.message_ended(event.text)
        elif isinstance(event, Notice):
            self.post_notice(event.text)
        elif isinstance(event, ToolStarted) and self._is_verbose:
            summary = " ".join(event.summary.removeprefix(event.name).replace("`", "'").split())[:_SUMMARY_CHARS]
            self.post_notice(f"🛠️ {event.name[:80]}" + (f" `{summary}`" if summary else ""))

    def post_notice(self, text: str) -> None:
        """Say something that is not the model's word."""
        self.flush_stream()
        if self.inbound.destination and not self._channels.outbox.is_full(
            outbound := OutboundMessage(self.inbound.destination, text)
        ):
            self._channels.outbox.post(outbound)

    def flush_stream(self) -> None:
        if self._stream:
            self._stream.flush()

    async def finish(self, outcome: Outcome) -> None:
        inbound = self.inbound
        self._stop_streaming()
        if outcome.kind == "postponed":
            inbound.progress.starts -= bool(self._run)
            self._channels.inbox.update(inbound)
        elif inbound.input.id in self._channels.inbox.unfinished:
            if outcome.result:
                await self._answer(outcome.result)
            settled = self._settled_by(outcome)
            if outcome.text and inbound.destination and (outcome.kind == "command" or not inbound.options.overheard):
                self._channels.outbox.post(OutboundMessage(inbound.destination, self._explained(outcome, len(settled))))
            for each in settled:
                self._channels.inbox.finish(each)
                withdraw_acknowledgement(self._channels, each)
        await self._channels.database.synced()

    def _settled_by(self, outcome: Outcome) -> list[InboundMessage]:
        """This message and those that shared its turn, which after a restart may not have reached their lane yet."""
        inbound, unfinished = self.inbound, self._channels.inbox.unfinished
        ids = [inbound.input.id, *(outcome.result.input_ids if outcome.result else ())]
        ids += [submission.input.id for submission in self._run.submissions] if self._run else []
        known = (unfinished[each] for each in dict.fromkeys(ids) if each in unfinished)
        return [each for each in known if (each.origin, each.destination) == (inbound.origin, inbound.destination)]

    async def _answer(self, result: TurnResult) -> None:
        if not (destination := self.inbound.destination) or self.speaks_by_tool:
            return
        directives = self._writer.directives if self._writer else Directives()
        requested = Directives()
        for text in result.texts:
            visible(text, requested)
        files = [await self._fetched(path, requested.as_voice) for path in requested.media[:MAX_FILES]]
        # No `await` from here on: all of the answer is stored together.
        unsaid, regenerated = self._unsaid(result.texts)
        shown = (visible(text, directives) for text in unsaid)
        if text := "\n\n".join(each for each in shown if each and digest(each) not in self.inbound.progress.told):
            if self._writer:
                self._writer.say(text, regenerated=regenerated)
            else:
                self._post_answer(OutboundMessage(destination, text, regenerated=regenerated))
        for file in files:
            if isinstance(file, File):
                self._post_answer(OutboundMessage(destination, file_name=file.name), file)
            else:
                self.post_notice(file)
        if result.cut_short:
            self.post_notice(f"⚠️ {CUT_OFF}")
        elif not result.texts and not self.inbound.progress.told and self.inbound.source:
            self.post_notice("⚠️ The model gave no answer. Please try again.")

    def _post_answer(self, outbound: OutboundMessage, file: File | None = None) -> None:
        self._channels.outbox.post(outbound, file)

    def _unsaid(self, texts: list[str]) -> tuple[list[str], bool]:
        """The messages that are not in the outbox, and whether the chat has text that the transcript lost."""
        posted, unsaid = list(self.inbound.progress.posted), []
        for text in texts:
            if digest(text) in posted:
                posted.remove(digest(text))
            else:
                unsaid.append(text)
        return unsaid, self.inbound.progress.partial or bool(posted)

    async def _fetched(self, path: str, as_voice: bool) -> File | str:
        """The file, or what to say in its place."""
        assert self._run and self.inbound.destination
        if is_link(path):
            return path
        try:
            limit = self._channels.host(self.inbound.destination.account).media_bytes
            return await fetch_file(self._run, path, limit, as_voice=as_voice)
        except CallFailed as error:
            return f"⚠️ A file could not be attached: {error}"

    def _explained(self, outcome: Outcome, count: int) -> str:
        if outcome.kind == "command" or (self.inbound.command_text and outcome.kind == "failed"):
            return outcome.text
        if outcome.cause == "ceiling":
            return outcome.text
        what, was = (f"{count} of your messages", "were") if count > 1 else ("Your message", "was")
        if outcome.cause == "crashed":
            return f"⚠️ {what} {was} set aside unanswered: {outcome.text}. Some of the work may have been done."
        return f"⚠️ {what} could not be answered: {outcome.text}"

    def _stop_streaming(self) -> None:
        self._typing.cancel()
        if self._stream:
            self._stream.close()
            self._stream = None

    def _start_typing(self, writer: ReplyWriter) -> None:
        config = writer.account.root
        if (
            self.inbound.origin.sender_id
            and not self.inbound.options.overheard
            and (config.session.typing_mode or config.agents.defaults.typing_mode) != "never"
        ):
            self._typing = trio.CancelScope()
            host = self._channels.host(writer.account.name)
            self._channels.gateway.tasks.start_soon(keep_typing, host, writer.destination.to, self._typing)

    @property
    def _is_verbose(self) -> bool:
        gateway = self._channels.gateway
        agent = gateway.settings.agents.get(self.inbound.agent_id)
        return bool(agent and is_verbose(gateway, agent, self.inbound.session_key))

    @property
    def _wants_tool_only(self) -> bool:
        if self.inbound.options.overheard:
            return True
        messages = self._channels.gateway.settings.config.messages
        in_groups = messages.group_chat.visible_replies if self.inbound.origin.is_group else None
        return (messages.visible_replies if in_groups is None else in_groups) in ("message_tool", False)

    @property
    def speaks_by_tool(self) -> bool:
        """`visibleReplies: "message_tool"` gives way if the agent could then not answer when it is asked."""
        if self.inbound.options.overheard:
            return True
        turn = self._run and self._run.turn
        return bool(self._wants_tool_only and self.inbound.source and turn and "message" in turn.choices[0].tools)
