"""One call of a chat tool: which chat and account it may use, and what it does there."""

from functools import cached_property

import msgspec

from supervisor.base.chat_events import File, MessageRef
from supervisor.base.errors import UserError
from supervisor.base.visible_text import Directives, visible
from supervisor.channels.access import may_send
from supervisor.channels.files import fetch_file, is_link
from supervisor.channels.io import ChannelIO
from supervisor.channels.mailbox.records import Destination, OutboundMessage, digest
from supervisor.channels.reply import ChatReply
from supervisor.channels.requests import Delete, EditText, Pin, React, ReadChat
from supervisor.channels.sending import MAX_TEXT_CHARS, destination_of, send
from supervisor.config.accounts.network import Ability
from supervisor.config.accounts.settings import AccountSettings, find_account, resolve_accounts
from supervisor.config.policy.messaging import ACTIONS, message_rules
from supervisor.config.routing import ids
from supervisor.config.routing.bindings import BindingIndex
from supervisor.gateway.turns.tools import ToolUse

_MAX_READ = 50
_READ_CHARS = 1000
# What each action needs of a network, and the keys of an account's `actions` that switch it off.
_NEEDS: dict[str, tuple[Ability | None, tuple[str, ...]]] = {
    "send": (None, ("sendMessage", "messages")),
    "react": ("react", ("reactions",)),
    "read": ("read", ("messages",)),
    "edit": ("edit", ("editMessage", "messages")),
    "delete": ("delete", ("deleteMessage", "messages")),
    "pin": ("pin", ("pins",)),
    "unpin": ("pin", ("pins",)),
}


class _Arguments(msgspec.Struct, rename="camel"):
    action: str = "send"
    message: str | None = None
    media: str | None = None
    target: str | int | None = None
    channel: str | None = None
    thread_id: str | int | None = None
    message_id: str | int | None = None
    emoji: str | None = None
    # Not offered, to keep the prompt short, but models that know OpenClaw's tool give them.
    to: str | int | None = None
    text: str | None = None
    content: str | None = None
    account_id: str | None = None
    reply_to: str | int | None = None
    remove: bool = False
    as_voice: bool = False
    silent: bool = False
    limit: int = 20

    def __post_init__(self) -> None:
        self.message = self.message or self.text or self.content


class ChatAction:
    def __init__(self, channels: ChannelIO, use: ToolUse, channel: str | None) -> None:
        try:
            self._given = given = msgspec.convert(use.arguments, _Arguments, strict=False)
        except msgspec.ValidationError as error:
            raise UserError(f"Bad arguments: {error}") from None
        self._run, self._settings = use.run, use.gateway.settings
        self._channels = channels
        self._reply = use.run.lead.reply if isinstance(use.run.lead.reply, ChatReply) else None
        self._rules = message_rules(self._settings.config, use.run.agent)
        self._target = str(given.target or given.to or "").strip()
        self._channel = channel or (given.channel or "").strip().lower() or ids.split_channel(self._target)[0]

    async def perform(self) -> str:
        self._check()
        given, host, at = self._given, self._channels.host(self._account.name), self._destination.to
        if given.action == "send":
            return await self._send()
        if given.action == "read":
            before = str(given.message_id) if given.message_id else None
            past = await host.call(ReadChat(at, max(1, min(given.limit, _MAX_READ)), before))
            rows = ({"id": each.id, "from": each.sender, "text": each.text[:_READ_CHARS]} for each in past)
            return msgspec.json.Encoder().encode_lines(rows).decode() or "No messages."
        if given.action == "react":
            await host.call(React(at, self._message, _required(given.emoji, "emoji"), given.remove))
        elif given.action == "edit":
            text = _required(visible((given.message or "")[:MAX_TEXT_CHARS]), "message")
            if (await host.call(EditText(at, self._message.id, text))).more:
                return "Edited, but only the part that fits in one message."
        elif given.action == "delete":
            await host.call(Delete(at, self._message))
        else:
            await host.call(Pin(at, self._message, remove=given.action == "unpin"))
        return "Done."

    async def send_file(self, file: File, said: str) -> str:
        """Send a file that says `said`, which the run's answer then does not repeat."""
        self._check()
        return await self._post(OutboundMessage(self._destination), [file], said)

    def allowed_destination(self) -> Destination:
        """The chat that the arguments name, or `UserError` if this run may not act there."""
        self._check()
        return self._destination

    def _check(self) -> None:
        action, rules, current = self._given.action, self._rules, self._current
        if action not in ACTIONS:
            raise UserError(f"`action` is one of {', '.join(ACTIONS)}.")
        if rules.actions and action not in rules.actions:
            raise UserError(f"tools.message.actions.allow does not include `{action}`.", "denied")
        if not self._is_current and (current or rules.current_chat_only):
            within = current is not None and current.channel == self._account.channel
            if not (rules.within_provider if within else rules.across_providers):
                key = f"tools.message.crossContext.allow{'WithinProvider' if within else 'AcrossProviders'}"
                raise UserError(f"That is not the current chat, and {key} is false.", "denied")
        ability, switches = _NEEDS[action]
        if ability and ability not in self._account.network.abilities:
            raise UserError(f"{self._account.network.title} has no `{action}`.")
        if off := next((key for key in switches if (self._account.config.actions or {}).get(key) is False), None):
            raise UserError(f"{self._account.key_of('actions')}.{off} is false.", "denied")
        if action == "react" and (level := self._account.config.reaction_level) in ("off", "ack"):
            raise UserError(f"{self._account.key_of('reactionLevel')} is {level}.", "denied")
        origin, policy = self._run.origin, self._settings.config.session.send_policy
        if not may_send(
            policy, self._run.session_key, self._account.channel, origin.chat.kind if origin.chat else None
        ):
            raise UserError("session.sendPolicy lets this session send nothing.", "denied")

    async def _send(self) -> str:
        given, directives = self._given, Directives()
        said = visible(given.message or "", directives)
        paths = [*filter(None, [given.media]), *directives.media]
        limit, as_voice = self._account.media_bytes, given.as_voice or directives.as_voice
        files = [await fetch_file(self._run, path, limit, as_voice=as_voice) for path in paths if not is_link(path)]
        outbound = OutboundMessage(
            self._destination, "\n".join([said, *filter(is_link, paths)]).strip(), silent=given.silent
        )
        if quoted := given.reply_to or given.message_id:
            outbound.reply_to = self._channels.message(self._destination, str(quoted))
        return await self._post(outbound, files, said)

    async def _post(self, outbound: OutboundMessage, files: list[File], said: str) -> str:
        if reply := self._reply if self._is_current else None:
            reply.flush_stream()
            reply.inbound.progress.told.append(digest(said))
            self._channels.inbox.update(reply.inbound)
        try:
            receipt = await send(self._channels, outbound, files)
        except UserError:
            if reply:  # The same words may now come as the answer, and are then no repeat.
                reply.inbound.progress.told.remove(digest(said))
                self._channels.inbox.update(reply.inbound)
            raise
        if (
            not (reply and reply.inbound.source)
            and self._channels.last_route(self._run.session_key) != self._destination
        ):
            self._channels.inbox.add_unasked(self._destination, said)
        return "Queued: it goes out when the network is back." if receipt.queued else f"Sent as {receipt.message_id}."

    @cached_property
    def _current(self) -> Destination | None:
        origin = self._run.origin
        if self._reply and self._reply.inbound.destination:
            return self._reply.inbound.destination
        if origin.chat and origin.account_id:
            return Destination(origin.channel, origin.account_id, origin.chat.address)
        return None

    @property
    def _is_current(self) -> bool:
        current, chosen = self._current, self._destination
        if not current or (current.account, current.to.chat_id) != (chosen.account, chosen.to.chat_id):
            return False
        # A topic can have other readers, and another agent, than the one beside it.
        return current.to.thread_id in (None, chosen.to.thread_id)

    @cached_property
    def _destination(self) -> Destination:
        account, current, origin = self._account, self._current, self._run.origin
        thread_id = str(self._given.thread_id) if self._given.thread_id else None
        here = current if current and current.account == account.name else None
        if not (target := self._target or (here and here.to.chat_id) or str(account.config.default_to or "")):
            raise UserError("`target` is needed: this conversation has no chat on that channel.")
        chosen = destination_of(account, target, thread_id)
        to_sender = not origin.is_group and ids.names_person([target], account.channel, origin.sender_id or "")
        if here and (to_sender or chosen.to.chat_id == here.to.chat_id):
            address = msgspec.structs.replace(here.to, thread_id=chosen.to.thread_id or here.to.thread_id)
            return Destination(here.channel, here.account_id, address)
        return chosen

    @cached_property
    def _account(self) -> AccountSettings:
        """The one that the conversation is on, else one bound to the agent, else one that is bound to no other."""
        current, agent_id, named = self._current, self._run.agent_id, self._given.account_id
        usual = find_account(self._settings, self._channel or (current.channel if current else None))
        accounts = resolve_accounts(self._settings.config, self._settings.environ).values()
        rules = [rule for rule in BindingIndex(self._settings.config.bindings).rules if rule.channel == usual.channel]
        own = {rule.account for rule in rules if rule.agent_id == agent_id}
        taken = {rule.account for rule in rules if rule.slot[0] == "account"} - own
        in_use = current.account_id if current and current.channel == usual.channel else None
        usable = [
            each
            for each in accounts
            if each.channel == usual.channel and each.enabled and (each.id == in_use or each.id not in taken)
            if not named or each.id == ids.account_id(named)
        ]
        if not usable:
            raise UserError(f"Agent {agent_id} has no such {usual.network.title} account; bind one to it.", "denied")
        return min(usable, key=lambda each: (each.id != in_use, each.id not in own, each.id != usual.id))

    @property
    def _message(self) -> MessageRef:
        source = self._reply.inbound.source if self._reply and self._is_current else None
        if source and not self._given.message_id and self._given.action == "react":
            return source
        return self._channels.message(self._destination, _required(str(self._given.message_id or ""), "messageId"))


def _required(value: str | None, name: str) -> str:
    if not value:
        raise UserError(f"`{name}` is needed for this action.")
    return value
