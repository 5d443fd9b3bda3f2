"""Where every message from a network arrives, live or from its backlog. It is stored here, or turned away."""

import logging
from collections import deque

import msgspec
import trio

from supervisor.base.chat_events import Incoming
from supervisor.base.errors import UserError
from supervisor.channels import inbound_builder as letters
from supervisor.channels.access import UNPAIRED, InboundContext
from supervisor.channels.errors import TryLater
from supervisor.channels.inbound_queue import InboundQueue
from supervisor.channels.io import ChannelIO
from supervisor.channels.mailbox.records import InboundMessage, OutboundMessage
from supervisor.config.accounts.pairing import Pairing
from supervisor.config.accounts.settings import AccountSettings
from supervisor.config.routing.router import Route
from supervisor.config.schema.agents import AgentConfig

log = logging.getLogger("routing")

MAX_UNFINISHED = 5000
# Two bots that answer each other would otherwise never stop.
BOT_MESSAGES_A_MINUTE = 20
_ALBUM_SECONDS = 1


class InboundHandler:
    def __init__(self, channel_service: ChannelIO, queue: InboundQueue) -> None:
        self._queue = queue
        self._channels = channel_service
        self._gateway = channel_service.gateway
        self._one_at_a_time = trio.StrictFIFOLock()
        self._from_bots: deque[float] = deque(maxlen=BOT_MESSAGES_A_MINUTE)

    async def receive(self, account: AccountSettings, message: Incoming) -> None:
        """Returns once the network may forget the message."""
        visit = InboundContext(account, self._channels.people, message)
        if (refusal := visit.refusal()) == UNPAIRED and not message.backlog and not message.sender.is_bot:
            await self._offer_pairing(visit)
        elif refusal:
            _passed_over(visit, refusal)
        elif len(self._channels.inbox.unfinished) >= MAX_UNFINISHED:
            raise TryLater("the mailbox is full")
        else:
            # Each must find the one before it on disk: it may be the same message, or its history.
            async with self._one_at_a_time:
                if not self._channels.inbox.knows(letters.input_id(visit)):
                    self._admit(visit)
                await self._channels.database.synced()

    def _admit(self, visit: InboundContext) -> None:
        message, settings = visit.message, self._gateway.settings
        route = _route(visit, message)
        agent = settings.agent(route.agent_id).config
        activation = self._gateway.preferences.get(route.session_key, "activation")
        always_on = activation == "always" if activation else not visit.requires_mention
        mentioned = not visit.is_direct and visit.mentions(agent)
        self._channels.inbox.note(letters.input_id(visit), message.sender.id)
        typed = message.text if settings.config.commands.text or not message.is_message else None
        if self._gateway.turns.parse_command(typed):
            self._command(visit, route, always_on)
        elif not (message.text.strip() or message.media):
            _passed_over(visit, "it is empty")
        elif (
            visit.is_direct
            or mentioned
            or self._album_of(visit)
            or (always_on and not (message.mentions_others and visit.setting("ignore_other_mentions")))
        ):
            self._address(visit, route, agent, always_on, mentioned)
        elif limit := self._history_limit(visit, agent):
            self._channels.inbox.add_history(letters.chat_of(visit), letters.history_line(message), limit)

    def _command(self, visit: InboundContext, route: Route, always_on: bool) -> None:
        letter = letters.compose(visit, route, [], always_on=always_on)
        if visit.may_command:
            letter.command_text = visit.message.text
            self._queue.accept(letter)
            return
        _passed_over(visit, "they may not use commands (commands.allowFrom)")
        if letter.destination and (visit.is_direct or visit.message.mentions_me):
            self._channels.outbox.post(OutboundMessage(letter.destination, "You may not use commands here."))

    def _address(
        self, visit: InboundContext, route: Route, agent: AgentConfig, always_on: bool, mentioned: bool
    ) -> None:
        if visit.message.sender.is_bot and self._bots_are_looping():
            _passed_over(visit, f"bots sent more than {BOT_MESSAGES_A_MINUTE} messages in a minute")
            return
        inbox = self._channels.inbox
        history = [] if visit.is_direct else inbox.take_history(letters.chat_of(visit))
        letter = letters.compose(visit, route, history, always_on=always_on)
        letter.media = letter.media or letters.quoted_media(visit)
        if visit.message.text.startswith("/") and visit.account.root.commands.text and visit.may_command:
            letter.command_text = visit.message.text  # It may name a skill.
        else:
            letters.recall(letter, inbox.take_unasked(letters.chat_of(visit)))
        unmentioned = agent.group_chat.unmentioned_inbound or visit.account.root.messages.group_chat.unmentioned_inbound
        if unmentioned == "room_event" and always_on and not visit.is_direct:
            album = self._album_of(visit)
            letters.quieten(letter, album.options.overheard if album else not (mentioned or letter.command_text))
        letter.ack = letters.ack_emoji(visit, agent, mentioned=mentioned)
        if not self._gateway.preferences.get(route.session_key, "model"):
            letter.options = msgspec.structs.replace(letter.options, model=letters.pinned_model(visit))
        if letter.destination:
            inbox.set_route(route.session_key, letter.destination)
        self._queue.accept(letter, self._hold_seconds(visit))

    def _album_of(self, visit: InboundContext) -> InboundMessage | None:
        """Only the first picture of an album has the caption that mentions the agent."""
        message = visit.message
        return self._queue.held(letters.chat_of(visit), message.sender.id) if message.in_album else None

    def _hold_seconds(self, visit: InboundContext) -> float:
        inbound, own = visit.account.root.messages.inbound, visit.account.config.debounce_ms
        debounce = (inbound.by_channel.get(visit.account.channel, inbound.debounce_ms) if own is None else own) / 1000
        return max(debounce, _ALBUM_SECONDS) if visit.message.in_album else debounce

    def _history_limit(self, visit: InboundContext, agent: AgentConfig) -> int:
        account = visit.account
        shared = (agent.group_chat.history_limit, account.root.messages.group_chat.history_limit)
        limits = (account.config.history_limit, *shared, account.network.history_limit)
        return next(n for n in limits if n is not None) if account.network.keeps_history(account.config) else 0

    def _bots_are_looping(self) -> bool:
        now = trio.current_time()
        looping = len(self._from_bots) == BOT_MESSAGES_A_MINUTE and now - self._from_bots[0] < 60
        if not looping:
            self._from_bots.append(now)
        return looping

    async def _offer_pairing(self, visit: InboundContext) -> None:
        account, sender = visit.account, visit.message.sender
        _passed_over(visit, f"{UNPAIRED}; see `clawherd pairing list`")
        pairing = Pairing(self._gateway.settings.paths, account.channel)
        try:
            code = await trio.to_thread.run_sync(pairing.request, account.id, sender)
        except (UserError, OSError) as error:
            log.error("no pairing code could be made: %s", error)
            return
        if code:
            text = (
                f"This assistant is private. Your id is `{sender.id}`.\n\nPairing code: `{code}`\n\n"
                f"Its owner can let you in within an hour, with:\n\n`clawherd pairing approve {account.channel} {code}`"
            )
            self._channels.outbox.post(OutboundMessage(letters.chat_of(visit), text, is_notice=True))
            await self._channels.database.synced()


def _route(visit: InboundContext, message: Incoming) -> Route:
    """A renumbered chat keeps its agent and its session, until a binding names its new id."""
    account, chat = visit.account, message.chat
    route = visit.people.router.route(account.network.inbound(account.config, account.id, message))
    if not chat.former_id or route.matched_by in ("binding.peer", "binding.peer.parent"):
        return route
    former = msgspec.structs.replace(chat, id=chat.former_id, former_id=None)
    return _route(visit, msgspec.structs.replace(message, chat=former))


def _passed_over(visit: InboundContext, why: str) -> None:
    sender, chat = visit.message.sender, visit.message.chat
    place = f"{chat.id} ({chat.title[:60]!r})" if chat.title else chat.id
    log.info("%s passed over a message from %s in %s: %s", visit.account.name, sender.id, place, why)
