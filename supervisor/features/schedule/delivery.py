"""Where the answer of a job or a heartbeat goes."""

from contextlib import suppress

from supervisor.base.errors import UserError
from supervisor.channels.access import may_send
from supervisor.channels.mailbox.records import Destination
from supervisor.channels.sending import destination_of
from supervisor.channels.service import ChannelService
from supervisor.config.accounts.settings import find_account
from supervisor.config.routing import ids
from supervisor.config.routing.keys import GLOBAL_KEY, group_of
from supervisor.config.schema.schedule import HeartbeatConfig
from supervisor.config.settings import Settings
from supervisor.features.schedule.jobs import Delivery


def named_chat(settings: Settings, delivery: Delivery, usual_channel: str | None = None) -> Destination:
    """The chat in `delivery.to`, or the account's `defaultTo`. Raises `UserError`."""
    target = str(delivery.to or "")
    account = find_account(
        settings, _channel(delivery) or ids.split_channel(target)[0] or usual_channel, delivery.account_id
    )
    if not (target := target or str(account.config.default_to or "")):
        raise UserError(f"no chat on {account.channel} is known to deliver to; name one with `to`")
    return destination_of(account, target, str(delivery.thread_id or "") or None)


def find_chat(channels: ChannelService, delivery: Delivery, session_key: str) -> Destination | None:
    """The chat that is named, else the one that the session last heard from, if it has heard from any."""
    if delivery.mode == "none":
        return None
    last = channels.last_route(session_key) or _first_guess(channels.gateway.settings, session_key)
    if delivery.to or _channel(delivery) not in (None, last and last.channel):
        return named_chat(channels.gateway.settings, delivery, last.channel if last else None)
    return last


def if_sending_allowed(settings: Settings, session_key: str, chat: Destination | None) -> Destination | None:
    kind = "group" if group_of(session_key) else "direct"
    return chat if chat and may_send(settings.config.session.send_policy, session_key, chat.channel, kind) else None


def owner_chat(settings: Settings) -> Destination | None:
    """That of the first `channel:id` in `commands.ownerAllowFrom`."""
    return _first_chat(settings, [str(owner) for owner in settings.config.commands.owner_allow_from or ()])


def _first_guess(settings: Settings, session_key: str) -> Destination | None:
    """For a session that has had no message here, as after a move from OpenClaw: its group, or the first owner."""
    if group := group_of(session_key):
        return _first_chat(settings, [":".join(group)])
    is_main = session_key == GLOBAL_KEY or session_key.split(":")[2:] == ["main"]
    return owner_chat(settings) if is_main else None


def _first_chat(settings: Settings, targets: list[str]) -> Destination | None:
    for target in targets:
        with suppress(UserError):
            if ids.split_channel(target)[0] and not target.endswith(ids.ANY):
                return named_chat(settings, Delivery(mode="announce", to=target))
    return None


def _channel(delivery: Delivery) -> str | None:
    name = (delivery.channel or "").strip().lower()
    return None if name in ("", "last") else name


def heartbeat_delivery(heartbeat: HeartbeatConfig, usual_target: str) -> Delivery:
    if (target := heartbeat.target or usual_target) == "none":
        return Delivery(mode="none")
    return Delivery(mode="announce", channel=target, to=heartbeat.to, account_id=heartbeat.account_id)
