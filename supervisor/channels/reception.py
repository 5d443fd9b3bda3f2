"""Where every message from a network arrives, live or from its backlog. It is stored here, or turned away."""

import logging
from collections import deque
from typing import TYPE_CHECKING

import msgspec
import trio

from supervisor.channels import letters
from supervisor.channels.access import UNPAIRED, Visit
from supervisor.channels.accounts import AccountSettings
from supervisor.channels.errors import TryLater
from supervisor.channels.events import Incoming
from supervisor.channels.pairing import Pairing
from supervisor.commands._base import parse_command
from supervisor.config.schema.agents import AgentConfig
from supervisor.errors import UserError
from supervisor.mailbox.records import Letter, Parcel
from supervisor.routing.router import Route

if TYPE_CHECKING:
    from supervisor.channels.office import PostOffice

log = logging.getLogger("routing")

MAX_UNFINISHED = 5000
# Two bots that answer each other would otherwise never stop.
BOT_MESSAGES_A_MINUTE = 20
_ALBUM_SECONDS = 1


class Reception:
    def __init__(self, office: "PostOffice") -> None:
        self._office = office
        self._gateway = office.gateway
        self._one_at_a_time = trio.StrictFIFOLock()
        self._from_bots: deque[float] = deque(maxlen=BOT_MESSAGES_A_MINUTE)

    async def receive(self, account: AccountSettings, message: Incoming) -> None:
        """Returns once the network may forget the message."""
        visit = Visit(account, self._office.people, message)
        if (refusal := visit.refusal()) == UNPAIRED and not message.backlog and not message.sender.is_bot:
            await self._offer_pairing(visit)
        elif refusal:
            _passed_over(visit, refusal)
        elif len(self._office.inbox.unfinished) >= MAX_UNFINISHED:
            raise TryLater("the mailbox is full")
        else:
            # Each must find the one before it on disk: it may be the same message, or its history.
            async with self._one_at_a_time:
                if not self._office.inbox.knows(letters.input_id(visit)):
                    self._admit(visit)
                await self._office.database.synced()

    def _admit(self, visit: Visit) -> None:
        message, settings = visit.message, self._gateway.settings
        route = _route(visit, message)
        agent = settings.agent(route.agent_id).config
        activation = self._gateway.preferences.get(route.session_key, "activation")
        always_on = activation == "always" if activation else not visit.requires_mention
        mentioned = not visit.is_direct and visit.mentions(agent)
        self._office.inbox.note(letters.input_id(visit), message.sender.id)
        typed = message.text if settings.config.commands.text or not message.is_message else None
        if parse_command(typed, settings.config.session.reset_triggers or ()):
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
            self._office.inbox.add_history(letters.chat_of(visit), letters.history_line(message), limit)

    def _command(self, visit: Visit, route: Route, always_on: bool) -> None:
        letter = letters.compose(visit, route, [], always_on=always_on)
        if visit.may_command:
            letter.command_text = visit.message.text
            self._office.intake.accept(letter)
            return
        _passed_over(visit, "they may not use commands (commands.allowFrom)")
        if letter.destination and (visit.is_direct or visit.message.mentions_me):
            self._office.outbox.post(Parcel(letter.destination, "You may not use commands here."))

    def _address(self, visit: Visit, route: Route, agent: AgentConfig, always_on: bool, mentioned: bool) -> None:
        if visit.message.sender.is_bot and self._bots_are_looping():
            _passed_over(visit, f"bots sent more than {BOT_MESSAGES_A_MINUTE} messages in a minute")
            return
        inbox = self._office.inbox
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
        self._office.intake.accept(letter, self._hold_seconds(visit))

    def _album_of(self, visit: Visit) -> Letter | None:
        """Only the first picture of an album has the caption that mentions the agent."""
        message = visit.message
        return self._office.intake.held(letters.chat_of(visit), message.sender.id) if message.in_album else None

    def _hold_seconds(self, visit: Visit) -> float:
        inbound, own = visit.account.root.messages.inbound, visit.account.config.debounce_ms
        debounce = (inbound.by_channel.get(visit.account.channel, inbound.debounce_ms) if own is None else own) / 1000
        return max(debounce, _ALBUM_SECONDS) if visit.message.in_album else debounce

    def _history_limit(self, visit: Visit, agent: AgentConfig) -> int:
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

    async def _offer_pairing(self, visit: Visit) -> None:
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
            self._office.outbox.post(Parcel(letters.chat_of(visit), text, is_notice=True))
            await self._office.database.synced()


def _route(visit: Visit, message: Incoming) -> Route:
    """A renumbered chat keeps its agent and its session, until a binding names its new id."""
    account, chat = visit.account, message.chat
    route = visit.people.router.route(account.network.inbound(account.config, account.id, message))
    if not chat.former_id or route.matched_by in ("binding.peer", "binding.peer.parent"):
        return route
    former = msgspec.structs.replace(chat, id=chat.former_id, former_id=None)
    return _route(visit, msgspec.structs.replace(message, chat=former))


def _passed_over(visit: Visit, why: str) -> None:
    sender, chat = visit.message.sender, visit.message.chat
    place = f"{chat.id} ({chat.title[:60]!r})" if chat.title else chat.id
    log.info("%s passed over a message from %s in %s: %s", visit.account.name, sender.id, place, why)
