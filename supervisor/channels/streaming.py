"""Turns the model's text into outbound messages: whole, in blocks as it is written, or as a growing preview."""

from collections.abc import Callable
from dataclasses import dataclass

import trio

from supervisor.base.tasks import Tasks
from supervisor.base.visible_text import Directives, VisibleText, visible
from supervisor.channels.io import ChannelIO
from supervisor.channels.mailbox.outbox import PendingDelivery
from supervisor.channels.mailbox.records import Destination, InboundMessage, OutboundMessage, digest
from supervisor.channels.text.breaks import units
from supervisor.channels.text.chunker import Chunker
from supervisor.config.accounts.settings import AccountSettings
from supervisor.config.schema.agents import BlockCoalesce

_JOINERS = {"paragraph": "\n\n", "newline": "\n", "sentence": " "}
# A message that is finished sooner needs no preview, and its notification then shows all of it.
_FIRST_PREVIEW_SECONDS = 1


@dataclass
class ReplyWriter:
    """How one message's answer is put into its chat."""

    channels: ChannelIO
    account: AccountSettings
    inbound: InboundMessage
    destination: Destination
    directives: Directives
    has_spoken: bool = False

    def outbound(self, text: str) -> OutboundMessage:
        mode, directives = self.account.config.reply_to_mode or "off", self.directives
        quotes = mode == "all" or directives.quotes or (mode != "off" and not self.has_spoken)
        quoted = self.channels.message(self.destination, directives.quoted_id) if directives.quoted_id else None
        outbound = OutboundMessage(self.destination, text, reply_with_all=mode == "all")
        outbound.reply_to = (quoted or self.inbound.source) if quotes else None
        directives.quotes, directives.quoted_id, self.has_spoken = False, None, True
        return outbound

    def prefixed(self, text: str) -> str:
        prefix = self.account.config.response_prefix
        prefix = self.account.root.messages.response_prefix if prefix is None else prefix
        prefix = "auto" if prefix is None and self.inbound.from_self else prefix
        if not prefix or not text or self.has_spoken:
            return text
        agent = self.channels.gateway.settings.agents.get(self.inbound.agent_id)
        name = (agent and agent.config.identity.name) or self.inbound.agent_id
        prefix = (f"[{name}]" if prefix == "auto" else prefix).replace("{identity.name}", name)
        return f"{prefix}{' ' if text[0].isalpha() else chr(10)}{text}"

    def say(self, text: str, *, regenerated: bool = False) -> None:
        outbound = self.outbound(self.prefixed(text))
        outbound.regenerated = regenerated
        self.channels.outbox.post(outbound)

    def record(self, finished: list[str], *, partial: bool) -> None:
        """In the same commit as the outbound messages that it speaks of."""
        self.inbound.progress.posted += map(digest, finished)
        self.inbound.progress.partial = partial
        self.channels.inbox.update(self.inbound)

    def was_told(self, text: str) -> bool:
        return digest(text) in self.inbound.progress.told


class ReplyStream:
    """Says nothing before the turn has ended."""

    live = False

    def __init__(self, writer: ReplyWriter) -> None:
        self._writer = writer

    def delta(self, text: str) -> None:
        pass

    def message_ended(self, text: str) -> None:
        pass

    def flush(self) -> None:
        """Something else is about to be said, and must come after all that is finished."""

    def close(self) -> None:
        """The run is over, or was cut off. What is unfinished is dropped."""


class BlockStream(ReplyStream):
    def __init__(self, writer: ReplyWriter) -> None:
        super().__init__(writer)
        account, defaults = writer.account, writer.account.root.agents.defaults
        chunk = defaults.block_streaming_chunk
        self.live = defaults.block_streaming_break == "text_end"
        self._high = min(chunk.max_chars or max(1200, chunk.min_chars or 0), account.text_limit)
        self._low = chunk.min_chars or min(800, self._high * 2 // 3)
        self._preference = chunk.break_preference or "paragraph"
        self._coalescer = _Coalescer(account, _JOINERS[self._preference], writer.channels.gateway.tasks, self._post)
        self._finished: list[str] = []  # messages whose last block is in the coalescer, or beyond
        self._begin()

    def delta(self, text: str) -> None:
        self._streamed = True
        self._take(self._chunker.feed(self._filter.feed(text)))

    def message_ended(self, text: str) -> None:
        if not self._has_blocks:  # What was streamed may have turned out to be reasoning.
            self._begin()
        rest = self._filter.feed("" if self._streamed else text) + self._filter.end()
        if self._has_blocks or not self._writer.was_told(visible(text)):
            self._take(self._chunker.feed(rest) + self._chunker.end())
        self._finished += [text] if text.strip() else []
        self._begin()
        if self._coalescer.is_empty:
            self._post("")

    def flush(self) -> None:
        self._coalescer.flush()

    def close(self) -> None:
        self.flush()

    def _begin(self) -> None:
        self._filter = VisibleText(self._writer.directives, trims_end=False)  # A blank line ends a block.
        self._chunker = Chunker(self._low, self._high, self._preference)
        self._streamed = self._has_blocks = False

    def _take(self, blocks: list[str]) -> None:
        for block in blocks:
            self._has_blocks = True
            self._coalescer.add(block)

    def _post(self, text: str) -> None:
        if text:
            self._writer.say(text)
        self._writer.record(self._finished, partial=self._has_blocks)
        self._finished = []


class _Coalescer:
    def __init__(self, account: AccountSettings, joiner: str, tasks: Tasks, post: Callable[[str], None]):
        shared = account.root.agents.defaults.block_streaming_coalesce
        own = account.streaming.block.coalesce or account.config.block_streaming_coalesce or BlockCoalesce()
        idle_ms = shared.idle_ms if own.idle_ms is None else own.idle_ms
        self._low = own.min_chars or shared.min_chars or account.network.coalesce_chars or 0
        self._high = min(own.max_chars or shared.max_chars or account.text_limit, account.text_limit)
        self._idle_seconds = (1000 * bool(self._low) if idle_ms is None else idle_ms) / 1000
        self._joiner, self._tasks, self._post = joiner, tasks, post
        self._text = ""
        self._timer = trio.CancelScope()

    @property
    def is_empty(self) -> bool:
        return not self._text

    def add(self, block: str) -> None:
        fenced = block.lstrip().startswith(("```", "~~~")) or self._text.endswith(("```", "~~~"))
        joiner = "\n" if fenced and self._joiner == " " else self._joiner
        if units(self._text + joiner + block) > self._high:
            self.flush()
        self._text += joiner + block if self._text else block
        self._timer.cancel()
        if units(self._text) >= min(self._low, self._high):
            if self._idle_seconds:
                self._timer = trio.CancelScope()
                self._tasks.start_soon(self._flush_when_quiet, self._timer)
            else:
                self.flush()

    def flush(self) -> None:
        self._timer.cancel()
        if text := self._text:
            self._text = ""
            self._post(text)

    async def _flush_when_quiet(self, timer: trio.CancelScope) -> None:
        with timer:
            await trio.sleep(self._idle_seconds)
        if not timer.cancel_called:
            self.flush()


class PreviewStream(ReplyStream):
    live = True
    _draft: PendingDelivery | None

    def __init__(self, writer: ReplyWriter) -> None:
        super().__init__(writer)
        self._begin()

    def delta(self, text: str) -> None:
        writer = self._writer
        if not (shown := self._filter.feed(text)):
            return
        if self._draft:
            if len(self._draft.outbound.text) <= writer.account.text_limit:
                writer.channels.outbox.revise(self._draft, self._draft.outbound.text + shown, final=False)
            return
        outbound = writer.outbound(text := writer.prefixed(shown))
        outbound.is_draft, self._prefix = True, text.removesuffix(shown)
        self._draft = writer.channels.outbox.post(outbound)
        self._draft.next_preview = trio.current_time() + _FIRST_PREVIEW_SECONDS
        writer.record([], partial=True)

    def message_ended(self, text: str) -> None:
        writer = self._writer
        shown = visible(text, writer.directives)
        shown = "" if writer.was_told(shown) else shown
        if self._draft:
            writer.channels.outbox.revise(self._draft, shown and self._prefix + shown, final=True)
        elif shown:
            writer.say(shown)
        writer.record([text] if text.strip() else [], partial=False)
        self._begin()

    def close(self) -> None:
        if self._draft:
            self._writer.channels.outbox.revise(self._draft, "", final=True)
        self._begin()

    def _begin(self) -> None:
        self._filter = VisibleText(self._writer.directives)
        self._draft = None
        self._prefix = ""


def stream_for(writer: ReplyWriter) -> ReplyStream:
    account = writer.account
    chosen = account.streaming.block.enabled
    chosen = account.config.block_streaming if chosen is None else chosen
    by_default = account.root.agents.defaults.block_streaming_default == "on" and account.network.follows_block_default
    if by_default if chosen is None else chosen:
        return BlockStream(writer)
    previews = (account.streaming.mode or account.network.preview) != "off" and "edit" in account.network.abilities
    return PreviewStream(writer) if previews else ReplyStream(writer)
